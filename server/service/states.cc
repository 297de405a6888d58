#include "server/service/states.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/data/stitch.h"
#include "proto/convert/convert.h"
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

absl::Status SendStates(std::initializer_list<NamedStates> results,
                        const StateLayout& layout, const TensorSink& sink) {
  const Index rows = results.begin()->values.rows();
  const Index row_bytes = layout.points() * (layout.complex ? 16 : 8);
  const Index piece = std::max<Index>(1, kPartBytes / row_bytes);
  // A result without rows still has a shape.
  for (Index row = 0; row == 0 || row < rows; row += piece) {
    for (const auto& [name, values] : results) {
      RETURN_IF_ERROR(sink(
          name, WriteStates(values.middleRows(row, std::min(piece, rows - row)),
                            layout)));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSameStep(const Snapshots& data, const ServedModel& served) {
  const Trajectory& given =
      data.trajectories()[data.TrajectoryOf(data.Longest().begin)];
  if (data.layout().dt || given.name.empty() || given.source->rows() < 2 ||
      served.training.empty()) {
    return CheckSameStep(data, served.layout, served.name);
  }
  const Index step = RowStepOf(served.training);
  if (step == given.row_step) return absl::OkStatus();
  return InvalidArgument(
      "{} was fitted with a step of {} in --rows, but {} is read with a step "
      "of {} and has no dt. Pass the same step, as in --rows ::{}; or --dt "
      "{:g}, if that is the time between its rows",
      served.name, step, given.name, given.row_step, step,
      served.layout.step() / static_cast<double>(given.row_step));
}

absl::StatusOr<std::vector<Index>> ValuesAt(const StateLayout& layout,
                                            absl::Span<const Index> points) {
  std::vector<Index> values;
  const Index parts = layout.complex ? 2 : 1;
  for (const Index point : points) {
    if (point < 0 || point >= layout.points()) {
      return InvalidArgument(
          "point {} is not among the state's points, 0 to {}", point,
          layout.points() - 1);
    }
    const auto masked = std::ranges::lower_bound(layout.masked, point);
    if (masked != layout.masked.end() && *masked == point)
      return InvalidArgument("point {} is masked, so it has no value", point);
    for (Index part = 0; part < parts; ++part)
      values.push_back((point - (masked - layout.masked.begin())) * parts +
                       part);
  }
  return values;
}

absl::StatusOr<Excerpt> ExcerptOf(const StateLayout& whole,
                                  absl::Span<const Index> points) {
  if (points.empty()) return Excerpt{whole};
  if (std::ssize(points) > whole.points()) {
    return InvalidArgument("{} points are asked for, but a state has only {}",
                           std::ssize(points), whole.points());
  }
  Excerpt excerpt;
  excerpt.layout.shape = {std::ssize(points)};
  excerpt.layout.complex = whole.complex;
  ASSIGN_OR_RETURN(excerpt.values, ValuesAt(whole, points));
  return excerpt;
}

std::string NameOfPoint(const StateLayout& layout, Index point) {
  if (layout.mesh) return layout.DescribePoint(point);
  return layout.shape.size() == 1 && !layout.names.empty()
             ? layout.names[point]
             : fmt::format("point {}", point);
}

absl::StatusOr<double> ReadLevel(double level) {
  if (level > 0 && level < 1) return NormalSizeFor(level);
  return InvalidArgument(
      "level is {}, but must be between 0 and 1, such as 0.9", level);
}

absl::Status SendArrays(const NamedArrays& arrays, const TensorSink& sink) {
  for (const auto& [name, array] : arrays)
    RETURN_IF_ERROR(sink(name, ToProto(array)));
  return absl::OkStatus();
}

}  // namespace orrery
