#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/data/stitch.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"

namespace orrery {

absl::StatusOr<std::vector<Index>> FindColumns(
    const StateLayout& layout, const std::vector<std::string>& columns) {
  const Index count = layout.shape.empty() ? 1 : layout.shape[0];
  const NameIndex names(layout.names);
  std::vector<Index> found;
  std::vector<bool> taken(count);
  for (const std::string& column : columns) {
    Index index = names.Find(column).value_or(-1);
    if (index < 0 &&
        !(absl::SimpleAtoi(column, &index) && index >= 0 && index < count)) {
      return InvalidArgument(
          "there is no column '{}', only {}", Printable(column),
          layout.names.empty() ? fmt::format("0 to {}", count - 1)
                               : ListNames(layout.names));
    }
    if (taken[index]) {
      return InvalidArgument("the column '{}' is named twice", column);
    }
    taken[index] = true;
    found.push_back(index);
  }
  return found;
}

absl::StatusOr<Snapshots> KeepColumns(const Snapshots& data,
                                      const std::vector<Index>& columns) {
  const StateLayout& whole = data.layout();
  if (whole.shape.empty()) return data;

  StateLayout layout = whole;
  layout.shape[0] = std::ssize(columns);
  layout.names.clear();
  layout.masked.clear();
  if (whole.axes.size() == whole.shape.size() &&
      std::ssize(whole.axes[0].coordinates) == whole.shape[0]) {
    layout.axes[0].coordinates.clear();
    for (const Index column : columns)
      layout.axes[0].coordinates.push_back(whole.axes[0].coordinates[column]);
  }
  const Index points = whole.points() / whole.shape[0];  // In one column.
  const Index parts = whole.complex ? 2 : 1;
  const auto masked_before = [&](Index point) -> Index {
    return std::ranges::lower_bound(whole.masked, point) - whole.masked.begin();
  };
  std::vector<Range> stretches;
  for (const Index column : columns) {
    const Index first = column * points;
    const Range masked = {masked_before(first), masked_before(first + points)};
    for (Index i = masked.begin; i < masked.end; ++i) {
      layout.masked.push_back(whole.masked[i] - first +
                              std::ssize(stretches) * points);
    }
    if (!whole.names.empty()) layout.names.push_back(whole.names[column]);
    stretches.push_back({(first - masked.begin) * parts,
                         (first + points - masked.end) * parts});
  }
  layout.variable_points.clear();
  // The components that are kept become scalars.
  layout.fields.clear();
  if (whole.names.empty()) layout.mesh.reset();
  for (size_t i = 0; layout.mesh && i < layout.names.size(); ++i)
    layout.fields.push_back({layout.names[i], 1, whole.fields[0].on_cells});
  layout.angles.clear();
  layout.units.clear();
  for (const std::string& name : layout.names) {
    if (whole.units.contains(name)) layout.units[name] = whole.units.at(name);
    if (whole.angles.contains(name))
      layout.angles[name] = whole.angles.at(name);
  }
  std::vector<Trajectory> trajectories = data.trajectories();
  for (Trajectory& trajectory : trajectories) {
    Stitcher stitcher;
    for (const Range stretch : stretches)
      stitcher.Add(trajectory.source, stretch);
    trajectory.source = std::move(stitcher).Finish();
  }
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

}  // namespace orrery
