#include "proto/convert/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "core/base/check_range.h"
#include "core/base/pages.h"
#include "core/base/status.h"
#include "core/data/select.h"
#include "core/formats/conform.h"
#include "core/formats/open.h"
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
  const auto size = static_cast<Index>(tensor.data().size() / sizeof(T));
  std::vector<T> values = LargeVector<T>(size);
  values.resize(size);
  tensor.data().copy(reinterpret_cast<char*>(values.data()),
                     tensor.data().size());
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

absl::StatusOr<std::shared_ptr<const Mesh>> UnpackMesh(
    const std::string& bytes) {
  v1::Mesh message;
  if (!message.ParseFromString(bytes))
    return InvalidArgument("`mesh` is no serialized Mesh");
  NamedArrays arrays;
  for (auto& [name, tensor] : *message.mutable_arrays()) {
    if (!name.starts_with(kMeshPrefix)) continue;
    ASSIGN_OR_RETURN(arrays[name], FromProto(std::exchange(tensor, {})));
  }
  return Mesh::Take(std::move(arrays));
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
  for (const Index points : layout.variable_points) {
    RETURN_IF_ERROR(
        CheckRange<Index>("a variable's points", points, 1, layout.points()));
  }
  for (const auto& [name, turn] : layout.angles) {
    if (turn.low < turn.high && std::isfinite(turn.high - turn.low)) continue;
    return InvalidArgument(
        "the range of the angle '{:.60}' must be finite and rise", name);
  }
  Index held = 0;
  for (const MeshField& field : layout.fields) {
    RETURN_IF_ERROR(
        CheckRange<Index>("a field's components", field.components, 1, 1024));
    held += layout.mesh
                ? field.components * layout.mesh->Sites(field.on_cells).rows()
                : 0;
    if (layout.mesh && field.on_cells && layout.mesh->cells() == 0)
      return InvalidArgument(
          "the field '{:.60}' is on cells, but its mesh has none", field.name);
  }
  if (layout.mesh && held != layout.points())
    return InvalidArgument(
        "a state has {} points, but its fields on its mesh have {}",
        layout.points(), held);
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
  for (const std::string& name : layout.variables)
    message.add_variables(ToUtf8(name));
  message.mutable_variable_points()->Assign(layout.variable_points.begin(),
                                            layout.variable_points.end());
  for (const auto& [name, turn] : layout.angles) {
    v1::Angle& angle = *message.add_angles();
    angle.set_name(ToUtf8(name));
    angle.set_low(turn.low);
    angle.set_high(turn.high);
  }
  for (const auto& [name, components, on_cells] : layout.fields) {
    v1::MeshField& field = *message.add_fields();
    field.set_name(ToUtf8(name));
    field.set_components(components);
    field.set_on_cells(on_cells);
  }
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
  layout.variables.assign(message.variables().begin(),
                          message.variables().end());
  for (int i = 0; i < std::min(message.names_size(), message.units_size()); ++i)
    layout.units[message.names(i)] = message.units(i);
  layout.variable_points.assign(message.variable_points().begin(),
                                message.variable_points().end());
  for (const v1::Angle& angle : message.angles())
    layout.angles[angle.name()] = {angle.low(), angle.high()};
  for (const v1::Axis& axis : message.axes()) {
    layout.axes.push_back(
        {axis.name(),
         axis.unit(),
         {axis.coordinates().begin(), axis.coordinates().end()}});
  }
  for (const v1::MeshField& field : message.fields())
    layout.fields.push_back(
        {field.name(), field.components(), field.on_cells()});
  if (!message.mesh().empty()) {
    ASSIGN_OR_RETURN(layout.mesh, UnpackMesh(message.mesh()));
  }
  RETURN_IF_ERROR(CheckLayout(layout));
  return layout;
}

std::string PackMesh(const Mesh& mesh) {
  v1::Mesh message;
  for (const auto& [name, array] : mesh.arrays())
    (*message.mutable_arrays())[name] = ToProto(array);
  return message.SerializeAsString();
}

v1::Clock ToProto(const RowClock& clock) {
  v1::Clock message;
  message.set_start(clock.start);
  message.set_step(clock.step);
  message.set_unit(ToUtf8(clock.unit));
  if (clock.calendar)
    message.set_calendar(std::string(ToString(*clock.calendar)));
  message.set_epoch(clock.epoch);
  message.set_months(clock.months);
  message.set_month_share(clock.month_share);
  return message;
}

absl::StatusOr<RowClock> FromProto(const v1::Clock& message) {
  const RowClock clock = {
      message.start(),      message.step(),
      message.unit(),       ParseCalendar(message.calendar()),
      message.epoch(),      message.months(),
      message.month_share()};
  if (!message.calendar().empty() &&
      !(clock.calendar && SecondsIn(clock.unit))) {
    return InvalidArgument(
        "dates need a calendar of the CF conventions and a unit of time, but "
        "have '{:.40}' and '{:.40}'",
        message.calendar(), message.unit());
  }
  if (std::isfinite(clock.start + clock.step + clock.epoch) &&
      clock.step >= 0 && clock.months >= 0 && clock.months <= 1 << 30 &&
      clock.month_share >= 0 && clock.month_share <= 1) {
    return clock;
  }
  return InvalidArgument(
      "a clock must be finite, with no negative step or months, and a "
      "month_share from 0 to 1");
}

TrajectoryList DescribeTrajectories(const Snapshots& snapshots) {
  TrajectoryList list;
  for (const Trajectory& trajectory : snapshots.trajectories()) {
    v1::Trajectory& message = *list.Add();
    message.set_snapshots(trajectory.source->rows());
    message.set_source(ToUtf8(trajectory.name));
    message.set_first_row(trajectory.first_row);
    message.set_row_step(trajectory.row_step);
    if (trajectory.clock) *message.mutable_clock() = ToProto(*trajectory.clock);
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
    if (trajectory.has_clock()) {
      ASSIGN_OR_RETURN(trajectories.back().clock,
                       FromProto(trajectory.clock()));
    }
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

absl::StatusOr<Snapshots> Select(const Snapshots& data,
                                 const v1::Selection& selection) {
  Slice slice;
  if (!selection.rows().empty()) {
    ASSIGN_OR_RETURN(slice, ParseSlice(selection.rows()));
  }
  StateLayout layout = data.layout();
  if (selection.has_dt()) layout.dt = selection.dt();
  const bool overruled = !SameStep(layout, data.layout());
  if (layout.dt) *layout.dt *= static_cast<double>(slice.step);
  RETURN_IF_ERROR(CheckLayout(layout));
  std::vector<Trajectory> trajectories;
  for (const Trajectory& whole : data.trajectories()) {
    trajectories.push_back(
        SelectRows(whole, slice.Within(whole.source->rows()), slice.step));
    if (overruled) trajectories.back().clock.reset();
  }
  ASSIGN_OR_RETURN(Snapshots rows, Snapshots::Create(std::move(layout),
                                                     std::move(trajectories)));
  if (selection.columns().empty()) return rows;
  ASSIGN_OR_RETURN(const std::vector<Index> columns,
                   FindColumns(rows.layout(), {selection.columns().begin(),
                                               selection.columns().end()}));
  return KeepColumns(rows, columns);
}

}  // namespace orrery
