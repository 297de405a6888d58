// A pass over snapshots as a value, so that threads and processes can share it
// out. core/linalg/passes.h has the passes themselves.

#ifndef ORRERY_CORE_DATA_PASS_H_
#define ORRERY_CORE_DATA_PASS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/base/progress.h"

namespace orrery {

class Snapshots;

// Some rows: a range, or a list that must outlive this. Rising order is the
// fastest to read.
class RowList {
 public:
  // NOLINTBEGIN(google-explicit-constructor): like std::span, it only views.
  RowList(Range range) : range_(range) {}
  RowList(std::span<const Index> list)
      : list_(list.data()), range_{0, std::ssize(list)} {}
  RowList(const std::vector<Index>& list) : RowList(std::span(list)) {}
  // NOLINTEND(google-explicit-constructor)

  Index size() const { return range_.size(); }
  bool is_range() const { return list_ == nullptr; }
  Index operator[](Index i) const {
    return list_ == nullptr ? range_.begin + i : list_[range_.begin + i];
  }
  // The entries at these positions.
  RowList Part(Range positions) const {
    RowList part = *this;
    part.range_ = {range_.begin + positions.begin,
                   range_.begin + positions.end};
    return part;
  }

 private:
  const Index* list_ = nullptr;
  Range range_;
};

// What a pass over n snapshots of N values takes. An array that it does not
// need is empty.
struct PassInput {
  RowList rows;            // (n)
  const Vector& center;    // (N), subtracted from each snapshot.
  const Matrix& by_row;    // (n, a)
  const Matrix& by_value;  // (b, N)
  double scale = 1;
  // Some columns. Those that lie outside the data are another block's.
  std::span<const Index> picks = {};
};

// What it gives. Every entry is a sum over the axes that its array lacks, so
// the outputs for blocks of the data combine in one way, whatever the pass:
// side by side along an axis that the array has, and added along the others.
struct PassOutput {
  Matrix by_row = {};              // (n, c)
  FloatMatrix floats_by_row = {};  // (n, d)
  Matrix by_value = {};            // (e, N)
  Matrix total = {};               // Any shape.
};

// Where a pass reports its progress.
struct PassStage {
  const Progress& progress;
  std::string_view name;
};

struct Pass {
  // Runs it on this process's threads.
  absl::StatusOr<PassOutput> (*run)(const Snapshots& data,
                                    const PassInput& input, PassStage stage);
  // Whether it relates rows to each other, so that only values can be split.
  bool couples_rows = false;
};

// A share of some work that needs no snapshots: see core/linalg/errand.h. It
// takes the packed job, and gives the packed results of the parts `first`,
// `first` + `step` and so on.
using Errand = absl::StatusOr<std::string> (*)(std::string job, Index first,
                                               Index step,
                                               const Progress& progress);

// Processes that each read a part of one recording, and run passes on it
// together. Safe to call from many threads.
class Team {
 public:
  virtual ~Team() = default;

  virtual Index size() const = 0;
  // Whether each has some values of every row, and not some rows.
  virtual bool splits_values() const = 0;

  // `input.rows` count through the whole recording. Its values are first
  // multiplied by `factors` (N), unless that is empty.
  virtual absl::StatusOr<PassOutput> Run(const Pass& pass,
                                         const PassInput& input,
                                         const Vector& factors,
                                         PassStage stage) = 0;
  // Returns the share of each process.
  virtual absl::StatusOr<std::vector<std::string>> Run(
      Errand errand, std::string job, const Progress& progress) = 0;
};

// Says that row i of a source is row first_row + i * row_step of a team's
// recording, times `factors` (N) unless that is null.
struct Placement {
  Team* team = nullptr;
  Index first_row = 0;
  Index row_step = 1;
  const Vector* factors = nullptr;
};

// The team that holds the data, or null.
Team* TeamOf(const Snapshots& data);

// Runs a pass on the team that holds the data, if one does, or else here.
absl::StatusOr<PassOutput> RunPass(const Pass& pass, const Snapshots& data,
                                   const PassInput& input, PassStage stage);

}  // namespace orrery

#endif  // ORRERY_CORE_DATA_PASS_H_
