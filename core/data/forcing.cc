#include "core/data/forcing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/check_range.h"
#include "core/data/stitch.h"

namespace orrery {
namespace {

absl::Status CheckSameRows(const Snapshots& states, const Snapshots& inputs) {
  const bool paired = inputs.extents().size() == states.extents().size();
  for (size_t t = 0; t < (paired ? states.extents().size() : 1); ++t) {
    const Index given = paired ? inputs.extents()[t].size() : inputs.rows();
    const Index needed = paired ? states.extents()[t].size() : states.rows();
    if (given == needed) continue;
    const std::string& name = states.trajectories()[t].name;
    return InvalidArgument(
        "there are {} rows of inputs, but {} snapshots{}: give one row for "
        "each",
        given, needed, paired && !name.empty() ? " in " + name : "");
  }
  return absl::OkStatus();
}

std::string NameOfInput(const StateLayout& layout, Index value) {
  const auto& names = layout.names.empty() ? layout.variables : layout.names;
  if (names.empty() || !layout.variable_points.empty())
    return fmt::format("input[{}]", value);
  const Index each = layout.points() / std::ssize(names);
  const Index point = layout.PointOf(value);
  const std::string& name = names[point / each];
  return each == 1 ? name : fmt::format("{}[{}]", name, point % each);
}

}  // namespace

absl::StatusOr<Snapshots> WithInputs(const Snapshots& states,
                                     const Snapshots& inputs,
                                     const std::vector<Index>& columns) {
  if (inputs.layout().complex)
    return InvalidArgument("the inputs are complex, but must be real");
  RETURN_IF_ERROR(
      CheckRange<Index>("the number of inputs", inputs.cols(), 1, kMostInputs));
  RETURN_IF_ERROR(CheckSameRows(states, inputs));
  ASSIGN_OR_RETURN(Matrix values, inputs.Read({0, inputs.rows()}));
  RETURN_IF_ERROR(inputs.CheckUnchanged());
  StateLayout layout = states.layout();
  layout.drivers.inputs.clear();
  for (Index j = 0; j < values.cols(); ++j) {
    const std::string name = NameOfInput(inputs.layout(), j);
    layout.drivers.inputs.push_back(
        {name, values.col(j).minCoeff(), values.col(j).maxCoeff(),
         std::ssize(columns) == values.cols() ? columns[j] : -1,
         inputs.layout().UnitOf(name)});
  }
  const SourcePtr all = MakeSource(std::move(values));
  std::vector<Trajectory> trajectories = states.trajectories();
  for (size_t t = 0; t < trajectories.size(); ++t)
    trajectories[t].inputs = SliceRows(all, states.extents()[t]);
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

absl::StatusOr<Snapshots> WithParameters(const Snapshots& states,
                                         const std::vector<std::string>& names,
                                         const Matrix& values) {
  RETURN_IF_ERROR(CheckRange<Index>("the number of parameters",
                                    std::ssize(names), 1, kMostParameters));
  std::vector<Trajectory> trajectories = states.trajectories();
  if (values.rows() != std::ssize(trajectories) || values.rows() < 2 ||
      values.cols() != std::ssize(names)) {
    return InvalidArgument(
        "the number of parameters is {} and that of trajectories is {}: give "
        "two trajectories or more, and one value for each",
        values.rows(), trajectories.size());
  }
  if (std::set(names.begin(), names.end()).size() < names.size())
    return InvalidArgument("each parameter needs a name of its own");
  for (const double value : values.reshaped()) {
    if (std::isfinite(value)) continue;
    return InvalidArgument("parameters holds {}, but must be finite", value);
  }
  StateLayout layout = states.layout();
  layout.drivers.parameters.clear();
  for (Index j = 0; j < values.cols(); ++j) {
    layout.drivers.parameters.push_back(
        {names[j], values.col(j).minCoeff(), values.col(j).maxCoeff()});
  }
  for (Index t = 0; t < values.rows(); ++t)
    trajectories[t].parameters = values.row(t);
  return Snapshots::Create(std::move(layout), std::move(trajectories));
}

Snapshots InputsOf(const Snapshots& data) {
  StateLayout layout;
  layout.names = NamesOf(data.layout().drivers.inputs);
  layout.shape = {std::ssize(layout.names)};
  std::vector<Trajectory> trajectories = data.trajectories();
  for (Trajectory& one : trajectories)
    one.source = std::exchange(one.inputs, nullptr);
  return *Snapshots::Create(std::move(layout), std::move(trajectories));
}

Matrix ParametersOf(const Snapshots& data) {
  const std::vector<Trajectory>& all = data.trajectories();
  Matrix values(all.size(), all[0].parameters.size());
  for (Index t = 0; t < values.rows(); ++t) values.row(t) = all[t].parameters;
  return values;
}

}  // namespace orrery
