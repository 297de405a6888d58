#include "core/data/layout.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "fmt/format.h"

namespace orrery {

Index StateLayout::points() const {
  return std::accumulate(shape.begin(), shape.end(), Index{1},
                         std::multiplies<>());
}

Index StateLayout::size() const {
  return (points() - std::ssize(masked)) * (complex ? 2 : 1);
}

Index StateLayout::PointOf(Index value) const {
  const Index unmasked = complex ? value / 2 : value;
  // masked[i] has masked[i] - i unmasked points before it.
  const auto next =
      std::ranges::partition_point(masked, [&](const Index& point) {
        return point - (&point - masked.data()) <= unmasked;
      });
  return unmasked + (next - masked.begin());
}

std::vector<StateLayout::Component> StateLayout::Components() const {
  std::vector<Component> all;
  Range own;
  for (size_t f = 0; mesh && f < fields.size(); ++f) {
    for (Index i = 0; i < fields[f].components; ++i) {
      own = {own.end, own.end + mesh->Sites(fields[f].on_cells).rows()};
      all.push_back({&fields[f], i, own});
    }
  }
  return all;
}

StateLayout StateLayout::OnMesh(std::shared_ptr<const Mesh> mesh,
                                std::vector<MeshField> fields) {
  StateLayout layout;
  layout.mesh = std::move(mesh);
  layout.fields = std::move(fields);
  const std::vector<Component> all = layout.Components();
  for (const Component& one : all) {
    if (one.index == 0) layout.variables.push_back(one.field->name);
    if (one.field->on_cells == all[0].field->on_cells)
      layout.names.push_back(one.name());
  }
  layout.shape = {std::ssize(all), all[0].points.size()};
  if (layout.names.size() < all.size()) {
    layout.names.clear();
    layout.shape = {all.back().points.end};
  }
  return layout;
}

std::vector<StateLayout::Group> StateLayout::Groups() const {
  const bool flat = names.empty() && variable_points.size() == variables.size();
  std::vector<std::string> listed = flat ? variables : names;
  std::vector<Index> lengths = variable_points;
  if (!flat && !names.empty())
    lengths.assign(names.size(), points() / std::ssize(names));
  if (mesh) {
    listed.clear();
    lengths.clear();
    for (const MeshField& field : fields) {
      listed.push_back(field.name);
      lengths.push_back(field.components * mesh->Sites(field.on_cells).rows());
    }
  }
  std::vector<Group> groups;
  Index point = 0;
  Index begin = 0;
  for (size_t i = 0; i < listed.size(); ++i) {
    point += lengths[i];
    const Index before =
        std::ranges::lower_bound(masked, point) - masked.begin();
    const Index end = (point - before) * (complex ? 2 : 1);
    if (end > begin) groups.push_back({listed[i], {begin, end}});
    begin = end;
  }
  return begin == size() ? groups : std::vector<Group>();
}

std::vector<Range> StateLayout::UnmaskedColumns() const {
  const Index parts = complex ? 2 : 1;
  std::vector<Range> stretches;
  Index begin = 0;
  for (size_t i = 0; i <= masked.size(); ++i) {
    const Index end = i < masked.size() ? masked[i] : points();
    if (end > begin) stretches.push_back({begin * parts, end * parts});
    begin = end + 1;
  }
  return stretches;
}

Matrix StateLayout::Unmask(ConstMatrixRef states) const {
  if (masked.empty()) return states;
  Matrix whole =
      Matrix::Constant(states.rows(), points() * (complex ? 2 : 1), NAN);
  Index value = 0;
  for (const Range columns : UnmaskedColumns()) {
    whole.middleCols(columns.begin, columns.size()) =
        states.middleCols(value, columns.size());
    value += columns.size();
  }
  return whole;
}

StateLayout StateLayout::Stacked(const std::vector<std::string>& parts) const {
  StateLayout stacked = *this;
  stacked.names.clear();
  stacked.masked.clear();
  stacked.units.clear();
  stacked.angles.clear();
  stacked.fields.clear();
  for (Index p = 0; p < std::ssize(parts); ++p) {
    const std::string suffix = parts[p].empty() ? "" : "_" + parts[p];
    for (const MeshField& field : fields)
      stacked.fields.emplace_back(field).name += suffix;
    for (const Index point : masked)
      stacked.masked.push_back(p * points() + point);
    if (names.empty())
      stacked.names.push_back(quantity.empty() ? parts[p] : quantity + suffix);
    for (const std::string& name : names) {
      stacked.names.push_back(name + suffix);
      if (units.contains(name))
        stacked.units[stacked.names.back()] = units.at(name);
    }
  }
  if (names.empty() || shape.empty())
    stacked.shape.insert(stacked.shape.begin(), 1);
  stacked.shape[0] = std::ssize(stacked.names);
  return stacked;
}

std::vector<Index> StateLayout::PositionOf(Index point) const {
  std::vector<Index> position(shape.size());
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    position[axis] = point % shape[axis];
    point /= shape[axis];
  }
  return position;
}

std::string StateLayout::DescribeValue(Index value) const {
  return DescribePoint(PointOf(value));
}

std::string StateLayout::DescribePoint(Index point) const {
  for (const Component& one : Components()) {
    if (point >= one.points.end) continue;
    const Index site = point - one.points.begin;
    const auto place = mesh->Sites(one.field->on_cells).row(site);
    return fmt::format("{}@{:.6g}:{:.6g}:{:.6g}", one.name(), place[0],
                       place[1], place[2]);
  }
  if (shape.size() > 1) {
    return fmt::format("column {} (point {})", point,
                       fmt::join(PositionOf(point), ", "));
  }
  return names.empty() ? fmt::format("column {}", point)
                       : fmt::format("column '{}'", names[point]);
}

}  // namespace orrery
