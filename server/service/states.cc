#include "server/service/states.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/data/stitch.h"
#include "proto/wire/tensor.h"

namespace orrery {

absl::StatusOr<Snapshots> ReadStates(const v1::Tensor& states,
                                     const StateLayout& wanted,
                                     const std::string& owner) {
  ASSIGN_OR_RETURN(Matrix fields, ToMatrix(states));
  if (fields.size() == 0 || states.shape().empty()) {
    return InvalidArgument("the request's tensor holds no states");
  }
  StateLayout given;
  given.shape.assign(states.shape().begin(), states.shape().end());
  // No list of states has the shape of one, be it whole or flattened.
  if (given.shape == wanted.shape ||
      given.shape == std::vector{wanted.points()}) {
    fields.resize(1, fields.size());  // Keeps the values.
  } else {
    given.shape.erase(given.shape.begin());
  }
  given.complex = states.type() == v1::Tensor::COMPLEX128;
  ASSIGN_OR_RETURN(const Snapshots whole,
                   Snapshots::Create(given, {{MakeSource(std::move(fields))}}));
  StateLayout layout = wanted;
  layout.masked.clear();
  ASSIGN_OR_RETURN(const Snapshots unmasked, Conform(whole, layout, owner));
  Stitcher values;
  for (const Range columns : wanted.UnmaskedColumns()) {
    values.Add(unmasked.trajectories().front().source, columns);
  }
  layout.masked = wanted.masked;
  layout.dt.reset();
  return Snapshots::Create(std::move(layout), {{std::move(values).Finish()}});
}

v1::Tensor WriteStates(ConstMatrixRef values, const StateLayout& layout) {
  v1::Tensor states = layout.masked.empty() ? ToTensor(values)
                                            : ToTensor(layout.Unmask(values));
  states.mutable_shape()->Truncate(1);
  states.mutable_shape()->Add(layout.shape.begin(), layout.shape.end());
  if (layout.complex) states.set_type(v1::Tensor::COMPLEX128);
  return states;
}

bool SameSource(const Trajectory& given, const v1::Trajectory& trained) {
  return !given.name.empty() && !given.name.ends_with(']') &&
         given.name == trained.source();
}

absl::Status CheckSameStep(const Snapshots& data, const ServedModel& served) {
  if (data.layout().dt && served.layout.dt) {
    return CheckSameStep(data, served.layout, served.name);
  }
  const Trajectory& given = data.trajectories().front();
  if (given.source->rows() < 2) return absl::OkStatus();
  for (const v1::Trajectory& trained : served.training) {
    if (!SameSource(given, trained) || trained.snapshots() < 2) continue;
    const Index step = std::max<Index>(1, trained.row_step());
    if (step == given.row_step) break;
    return InvalidArgument(
        "{} was fitted to {} with a step of {} in --rows, but here the step is "
        "{}. Pass the same, as in --rows ::{}",
        served.name, given.name, step, given.row_step, step);
  }
  return absl::OkStatus();
}

Index BlockRows(const StateLayout& layout) {
  // About 2 MB stay in the cache. Wide states get a few rows all the same, to
  // share each pass over the model, as long as they stay under 64 MB.
  const Index points = layout.points();
  const Index fewest = std::clamp<Index>((1 << 23) / points, 1, 16);
  return std::clamp<Index>((1 << 18) / points, fewest, 4096);
}

}  // namespace orrery
