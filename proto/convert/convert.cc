#include "proto/convert/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/base/status.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "proto/wire/tensor.h"

namespace orrery {
namespace {

constexpr size_t kMaxStateAxes = 16;

// In the order of the alternatives of Array::values.
constexpr std::array kTypes = {v1::Tensor::FLOAT64, v1::Tensor::INT64,
                               v1::Tensor::COMPLEX128, v1::Tensor::UINT8};

template <typename T>
Array Unpack(const v1::Tensor& tensor) {
  std::vector<T> values(tensor.data().size() / sizeof(T));
  std::ranges::copy(tensor.data(), reinterpret_cast<char*>(values.data()));
  return {{tensor.shape().begin(), tensor.shape().end()}, std::move(values)};
}

absl::Status CheckShape(const std::vector<Index>& shape) {
  if (shape.size() > kMaxStateAxes) {
    return InvalidArgument("a state has {} axes, but the limit is {}",
                           shape.size(), kMaxStateAxes);
  }
  Index points = 1;
  for (const Index length : shape) {
    if (length < 1 || length > kMaxStatePoints / points) {
      return InvalidArgument(
          "a state has shape ({}), but must have from 1 to {} points",
          fmt::join(shape, ", "), kMaxStatePoints);
    }
    points *= length;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckLayout(const StateLayout& layout) {
  RETURN_IF_ERROR(CheckShape(layout.shape));
  const Index columns = layout.shape.empty() ? 1 : layout.shape[0];
  if (!layout.names.empty() && std::ssize(layout.names) != columns) {
    return InvalidArgument("a state has {} names for {} columns",
                           layout.names.size(), columns);
  }
  const std::vector<Index>& masked = layout.masked;
  if (!masked.empty() &&
      (masked.front() < 0 || masked.back() >= layout.points() ||
       layout.size() <= 0 ||
       std::ranges::adjacent_find(masked, std::greater_equal()) !=
           masked.end())) {
    return InvalidArgument(
        "masked points must be rising indices below {} that leave a point "
        "unmasked",
        layout.points());
  }
  if (layout.axes.size() > layout.shape.size()) {
    return InvalidArgument("a state describes {} axes, but has only {}",
                           layout.axes.size(), layout.shape.size());
  }
  if (!(layout.step() > 0) || !std::isfinite(layout.step())) {
    return InvalidArgument("dt is {}, but must be positive and finite",
                           layout.step());
  }
  return absl::OkStatus();
}

std::string ToUtf8(std::string_view text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                     json::error_handler_t::replace));
}

v1::Tensor ToProto(const Array& array) {
  v1::Tensor tensor;
  tensor.mutable_shape()->Assign(array.shape.begin(), array.shape.end());
  tensor.set_type(kTypes.at(array.values.index()));
  std::visit(
      [&](const auto& values) {
        tensor.set_data(values.data(), std::span(values).size_bytes());
      },
      array.values);
  return tensor;
}

absl::StatusOr<Array> FromProto(const v1::Tensor& tensor) {
  RETURN_IF_ERROR(CheckTensor(tensor));
  switch (tensor.type()) {
    case v1::Tensor::INT64:
      return Unpack<int64_t>(tensor);
    case v1::Tensor::COMPLEX128:
      return Unpack<std::complex<double>>(tensor);
    case v1::Tensor::UINT8:
      return Unpack<uint8_t>(tensor);
    default:
      return Unpack<double>(tensor);
  }
}

v1::Layout ToProto(const StateLayout& layout) {
  v1::Layout message;
  message.mutable_shape()->Assign(layout.shape.begin(), layout.shape.end());
  for (const std::string& name : layout.names) message.add_names(ToUtf8(name));
  message.mutable_masked()->Assign(layout.masked.begin(), layout.masked.end());
  message.set_complex(layout.complex);
  if (layout.dt) message.set_dt(*layout.dt);
  message.set_time_unit(ToUtf8(layout.time_unit));
  message.set_quantity(ToUtf8(layout.quantity));
  message.set_unit(ToUtf8(layout.unit));
  if (!layout.units.empty()) {
    for (const std::string& name : layout.names)
      message.add_units(ToUtf8(layout.UnitOf(name)));
  }
  for (const StateAxis& axis : layout.axes) {
    v1::Axis& added = *message.add_axes();
    added.set_name(ToUtf8(axis.name));
    added.set_unit(ToUtf8(axis.unit));
    if (std::ssize(axis.coordinates) > kMostCoordinates) continue;
    added.mutable_coordinates()->Assign(axis.coordinates.begin(),
                                        axis.coordinates.end());
  }
  return message;
}

absl::StatusOr<StateLayout> FromProto(const v1::Layout& message) {
  StateLayout layout;
  layout.shape.assign(message.shape().begin(), message.shape().end());
  layout.names.assign(message.names().begin(), message.names().end());
  layout.masked.assign(message.masked().begin(), message.masked().end());
  layout.complex = message.complex();
  if (message.has_dt()) layout.dt = message.dt();
  layout.time_unit = message.time_unit();
  layout.quantity = message.quantity();
  layout.unit = message.unit();
  for (int i = 0; i < std::min(message.names_size(), message.units_size()); ++i)
    layout.units[message.names(i)] = message.units(i);
  for (const v1::Axis& axis : message.axes()) {
    layout.axes.push_back(
        {axis.name(),
         axis.unit(),
         {axis.coordinates().begin(), axis.coordinates().end()}});
  }
  RETURN_IF_ERROR(CheckLayout(layout));
  return layout;
}

TrajectoryList DescribeTrajectories(const Snapshots& snapshots) {
  TrajectoryList list;
  for (const Trajectory& trajectory : snapshots.trajectories()) {
    v1::Trajectory& message = *list.Add();
    message.set_snapshots(trajectory.source->rows());
    message.set_source(ToUtf8(trajectory.name));
    message.set_first_row(trajectory.first_row);
    message.set_row_step(trajectory.row_step);
  }
  return list;
}

v1::Dataset DescribeDataset(const Snapshots& snapshots) {
  v1::Dataset dataset;
  dataset.set_snapshots(snapshots.rows());
  dataset.set_state_size(snapshots.cols());
  *dataset.mutable_layout() = ToProto(snapshots.layout());
  *dataset.mutable_trajectories() = DescribeTrajectories(snapshots);
  return dataset;
}

absl::StatusOr<Snapshots> FromProto(
    const v1::Dataset& dataset,
    const std::function<std::shared_ptr<const Source>(Range)>& source_of) {
  ASSIGN_OR_RETURN(StateLayout layout, FromProto(dataset.layout()));
  std::vector<Trajectory> trajectories;
  Range rows;
  for (const v1::Trajectory& trajectory : dataset.trajectories()) {
    if (trajectory.snapshots() < 1 ||
        trajectory.snapshots() > dataset.snapshots() - rows.end) {
      return InvalidArgument("the trajectories are not those of {} snapshots",
                             dataset.snapshots());
    }
    rows = {rows.end, rows.end + trajectory.snapshots()};
    trajectories.push_back({source_of(rows), trajectory.source(),
                            trajectory.first_row(),
                            std::max<Index>(1, trajectory.row_step())});
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

}  // namespace orrery
