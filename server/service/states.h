// Between the user's states and a model's N values, for every family.

#ifndef ORRERY_SERVER_SERVICE_STATES_H_
#define ORRERY_SERVER_SERVICE_STATES_H_

#include <initializer_list>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/data/snapshots.h"
#include "core/formats/conform.h"
#include "proto/wire/tensor.h"
#include "server/service/models.h"

namespace orrery {

// A request's inline states as the values of `wanted`.
absl::StatusOr<Snapshots> ReadStates(const v1::Tensor& states,
                                     const StateLayout& wanted,
                                     const std::string& owner);

// A model's values (rows, N) as states: (rows, shape...), NaN where masked.
v1::Tensor WriteStates(ConstMatrixRef values, const StateLayout& layout);

struct NamedStates {
  const char* name;
  const Matrix& values;  // (rows, N)
};

// Sends results of equally many rows, a few rows of each in turn. Pieces that
// fit in one message stay in the cache all the way to the caller.
absl::Status SendStates(std::initializer_list<NamedStates> results,
                        const StateLayout& layout, const TensorSink& sink);

// Fails unless the rows of `data` are as far apart as those of the model's
// training data. A file without a dt is taken to be sampled as the training
// file was, so it must be read with the same step of --rows.
absl::Status CheckSameStep(const Snapshots& data, const ServedModel& served);

// Which of the N values those flat `points` hold: two for each if they are
// complex.
absl::StatusOr<std::vector<Index>> ValuesAt(const StateLayout& layout,
                                            absl::Span<const Index> points);

// What a result holds of each state.
struct Excerpt {
  StateLayout layout;
  // Which of the N values those are; empty for all of them.
  std::vector<Index> values = {};

  Matrix Of(Matrix states) const {
    if (values.empty()) return states;
    return states(Eigen::all, values);
  }
};

// The whole state if no points are listed.
absl::StatusOr<Excerpt> ExcerptOf(const StateLayout& whole,
                                  absl::Span<const Index> points);

// A table's name for the point, its place on a mesh, or "point 17".
std::string NameOfPoint(const StateLayout& layout, Index point);

// The size of a normal error that an interval with that chance reaches to.
absl::StatusOr<double> ReadLevel(double level);

// How many states to work on at a time.
inline Index BlockRows(const StateLayout& layout) {
  return BlockRows(layout.points());
}

absl::Status SendArrays(const NamedArrays& arrays, const TensorSink& sink);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_STATES_H_
