// Maps whose state is a window of readings, fitted to single steps by least
// squares: ARX and polynomial NARX models, DMD with control (Proctor, Brunton
// and Kutz, 2016), and parametric operator inference.

#ifndef ORRERY_CORE_DRIVEN_REGRESSION_H_
#define ORRERY_CORE_DRIVEN_REGRESSION_H_

#include <optional>
#include <vector>

#include "core/driven/series.h"
#include "core/linalg/least_squares.h"

namespace orrery::driven {

// Which functions of the parameters multiply the terms.
enum Schedule : Index { kLinear, kReciprocal, kQuadratic, kBoth };

// The terms of a map. All are whole numbers, so that one search can vary each.
struct Structure {
  Index rank = 1;
  // The rows of coordinates, and of each input after its dead time, that act
  // linearly. Unset, the inputs have one more than the coordinates.
  Index delays = 1;
  Index input_delays = 0;
  // Of the monomials, which take the first `components` coordinates and the
  // inputs at the newest `reach` of those rows.
  Index degree = 1;
  Index components = 1;
  Index reach = 1;
  Index schedule = kLinear;
  // Whether the parameters multiply the monomials too, and the inputs the
  // coordinates.
  Index schedule_all = 0;
  Index bilinear = 0;
  Index continuous = 0;
  // (m): the newest rows of each input that have no effect yet. May be empty.
  std::vector<Index> dead_times = {};

  Index InputRows() const {
    return input_delays > 0 ? input_delays : delays + 1;
  }
  // At least as many as it has, without listing them.
  double CountTerms(const Series& series) const;

  auto operator<=>(const Structure&) const = default;
};

// A map with those terms and `latent` further coordinates, and no coefficients.
// With any of those, they alone are its state.
StepMap Outline(const Structure& structure, const Series& series,
                Index latent = 0);

// One factorization for each chart, which serves every penalty.
class Regression {
 public:
  // On at most `most` of the steps that end in `ranges`. The series must
  // outlive it.
  Regression(const Series& series, const std::vector<Range>& ranges,
             const Structure& structure, const Matrix& centroids, Index most);

  Index rows() const { return std::ssize(rows_); }
  // The penalties of the terms of degree 1, and of the higher ones.
  std::optional<StepMap> Solve(double linear, double higher) const;

 private:
  Matrix Tile(std::span<const Index> rows) const;
  Index ChooseSubsteps(const StepMap& map) const;

  const Series& series_;
  StepMap outline_;
  bool continuous_;
  std::vector<Index> rows_;  // Where each step ends.
  std::vector<LeastSquares> charts_;
};

// (m): for how many rows each input has no effect. Empty if all act at once.
std::vector<Index> FindDeadTimes(const Series& series,
                                 const std::vector<Range>& ranges);

// At most `most` of the rows in `ranges` that have `before` others before them
// in their trajectory.
std::vector<Index> SampleRows(const Series& series,
                              const std::vector<Range>& ranges, Index before,
                              Index most);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_REGRESSION_H_
