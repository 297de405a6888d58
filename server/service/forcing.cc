#include "server/service/forcing.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/data/forcing.h"
#include "core/formats/common/names.h"
#include "core/formats/conform.h"
#include "proto/wire/tensor.h"
#include "server/service/states.h"

namespace orrery {
namespace {

// The other columns of the data, and those.
absl::StatusOr<std::pair<Snapshots, Snapshots>> SplitColumns(
    const Snapshots& data, const std::vector<Index>& columns) {
  std::vector<Index> rest(data.layout().shape.empty() ? 1
                                                      : data.layout().shape[0]);
  std::iota(rest.begin(), rest.end(), 0);
  std::erase_if(rest,
                [&](Index j) { return std::ranges::count(columns, j) > 0; });
  if (rest.empty())
    return InvalidArgument("all columns are inputs, which leaves no state");
  ASSIGN_OR_RETURN(Snapshots states, KeepColumns(data, rest));
  ASSIGN_OR_RETURN(Snapshots inputs, KeepColumns(data, columns));
  StateLayout layout = inputs.layout();
  layout.variables.clear();
  ASSIGN_OR_RETURN(inputs, Snapshots::Create(layout, inputs.trajectories()));
  return std::pair(std::move(states), std::move(inputs));
}

// Empty unless the layout has them all.
std::vector<Index> ColumnsNamed(const std::vector<Driver>& known,
                                const StateLayout& layout) {
  const NameIndex index(layout.names);
  std::vector<Index> columns;
  for (const Driver& input : known) {
    const std::optional<Index> found = index.Find(input.name);
    if (!found) return {};
    columns.push_back(*found);
  }
  return columns;
}

// A table without names has them where the training data did, or else last.
std::vector<Index> InputColumns(const StateLayout& given,
                                const ServedModel& served, Index states) {
  const std::vector<Driver>& known = served.signature().drivers.inputs;
  std::vector<Index> columns = ColumnsNamed(known, given);
  if (!columns.empty() ||
      given.shape != std::vector{states + std::ssize(known)} ||
      (!given.names.empty() && !served.layout.names.empty())) {
    return columns;
  }
  for (const Driver& input : known) {
    columns.push_back(states == served.layout.points() && input.column >= 0 &&
                              input.column < given.shape[0]
                          ? input.column
                          : states + std::ssize(columns));
  }
  return columns;
}

// By name if both have names, and otherwise by position.
absl::StatusOr<Snapshots> InModelOrder(const Snapshots& inputs,
                                       const ServedModel& served) {
  const std::vector<Driver>& known = served.signature().drivers.inputs;
  if (known.empty()) return NoInputs(served);
  const StateLayout& layout = inputs.layout();
  if (const auto columns = ColumnsNamed(known, layout); !columns.empty())
    return KeepColumns(inputs, columns);
  const bool named = !layout.names.empty() && !known[0].name.ends_with(']');
  if (!named && inputs.cols() == std::ssize(known)) return inputs;
  const std::string& file = inputs.trajectories()[0].name;
  return InvalidArgument("{} has {} input{} ({}), but {} has {}", served.name,
                         known.size(), known.size() == 1 ? "" : "s",
                         ListNames(NamesOf(known)),
                         file.empty() ? "the table of inputs" : file,
                         named ? ListNames(layout.names)
                               : fmt::format("{} in a row", inputs.cols()));
}

absl::StatusOr<Snapshots> TableOf(const v1::Tensor& tensor) {
  ASSIGN_OR_RETURN(Matrix values, ToMatrix(tensor));
  if (values.size() == 0 || tensor.shape().empty())
    return InvalidArgument("the request's tensor of inputs has no rows");
  StateLayout layout;
  layout.shape.assign(tensor.shape().begin() + 1, tensor.shape().end());
  layout.complex = tensor.type() == v1::Tensor::COMPLEX128;
  return Snapshots::Create(layout, {{MakeSource(std::move(values))}});
}

absl::StatusOr<Snapshots> JoinParameters(const Snapshots& data,
                                         const v1::FitRequest& request) {
  std::vector given(request.parameters().begin(), request.parameters().end());
  if (!request.cnm().parameters().empty())
    *given.emplace_back().mutable_values() = request.cnm().parameters();
  if (given.empty()) return data;
  std::vector<std::string> names;
  Matrix values(given[0].values_size(), given.size());
  for (const v1::ParameterValues& one : given) {
    if (one.values_size() != values.rows() ||
        (one.name().empty() && given.size() > 1)) {
      return InvalidArgument(
          "each of several parameters needs a name, and a value for each "
          "trajectory");
    }
    std::ranges::copy(one.values(), values.col(std::ssize(names)).begin());
    names.push_back(one.name().empty() ? kUsualParameterName : one.name());
  }
  return WithParameters(data, names, values);
}

}  // namespace

absl::Status NoInputs(const ServedModel& served) {
  return InvalidArgument(
      "inputs are given, but {} has none: fit an atlas or a koopman model with "
      "`inputs`",
      served.name);
}

absl::StatusOr<std::optional<Snapshots>> TakeInputs(
    const v1::Tensor* given,
    const google::protobuf::RepeatedPtrField<std::string>& names,
    const std::string& rows, Datasets& datasets) {
  if (names.empty()) {
    if (given == nullptr) return std::nullopt;
    return TableOf(*given);
  }
  v1::Selection selection;
  selection.set_rows(rows);
  ASSIGN_OR_RETURN(Snapshots inputs,
                   datasets.Take({names.begin(), names.end()}, selection));
  if (given == nullptr) return inputs;
  return InvalidArgument("give inputs either inline or in data sets");
}

absl::StatusOr<Snapshots> DriveTrainingData(
    Snapshots data, const std::optional<Snapshots>& inputs,
    const v1::FitRequest& request) {
  if (inputs && !request.inputs().empty())
    return InvalidArgument("give either `inputs` or `inputs_from`");
  if (inputs) {
    ASSIGN_OR_RETURN(data, WithInputs(data, *inputs));
  } else if (!request.inputs().empty()) {
    const auto columns = FindColumns(
        data.layout(), {request.inputs().begin(), request.inputs().end()});
    RETURN_IF_ERROR(Within("`inputs`", columns.status()));
    ASSIGN_OR_RETURN(const auto parts, SplitColumns(data, *columns));
    ASSIGN_OR_RETURN(data, WithInputs(parts.first, parts.second, *columns));
  }
  return JoinParameters(data, request);
}

absl::StatusOr<Snapshots> JoinInputs(Snapshots states,
                                     const std::optional<Snapshots>& inputs,
                                     const ServedModel& served) {
  // Beside a model that has inputs, one that has none passes them over.
  if (!inputs || served.signature().drivers.inputs.empty()) return states;
  ASSIGN_OR_RETURN(const Snapshots ordered, InModelOrder(*inputs, served));
  return WithInputs(states, ordered);
}

absl::StatusOr<std::pair<Snapshots, std::optional<Snapshots>>> SeparateInputs(
    const Snapshots& table, std::optional<Snapshots> given,
    const ServedModel& served, Index others) {
  const std::vector<Index> columns =
      InputColumns(table.layout(), served, others);
  if (columns.empty()) return std::pair(table, std::move(given));
  ASSIGN_OR_RETURN(const auto parts, SplitColumns(table, columns));
  return std::pair(parts.first, std::optional(given.value_or(parts.second)));
}

absl::StatusOr<Snapshots> ConformWithInputs(const Snapshots& data,
                                            std::optional<Snapshots> inputs,
                                            const ServedModel& served) {
  ASSIGN_OR_RETURN(
      const auto parts,
      SeparateInputs(data, std::move(inputs), served, served.layout.points()));
  ASSIGN_OR_RETURN(Snapshots states,
                   Conform(parts.first, served.layout, served.name));
  return JoinInputs(std::move(states), parts.second, served);
}

absl::StatusOr<Snapshots> ConformWithInputs(const v1::Tensor& states,
                                            std::optional<Snapshots> inputs,
                                            const ServedModel& served) {
  const Index m = std::ssize(served.signature().drivers.inputs);
  if (m > 0 && states.shape_size() == 2 &&
      states.shape(1) == served.layout.points() + m) {
    ASSIGN_OR_RETURN(const Snapshots table, TableOf(states));
    return ConformWithInputs(table, std::move(inputs), served);
  }
  ASSIGN_OR_RETURN(Snapshots own,
                   ReadStates(states, served.layout, served.name));
  return JoinInputs(std::move(own), inputs, served);
}

absl::StatusOr<std::vector<Trajectory>> ReadFutureInputs(
    const std::optional<Snapshots>& inputs, const ServedModel& served,
    bool ensemble) {
  if (!inputs) return std::vector<Trajectory>();
  const Snapshots& given = *inputs;
  const Index m = std::ssize(served.signature().drivers.inputs);
  const StateLayout& layout = given.layout();
  if (layout.complex)
    return InvalidArgument("the inputs are complex, but must be real");
  RETURN_IF_ERROR(CheckSameStep(given, served.layout, served.name));
  const bool by_member =
      ensemble && m > 0 && layout.names.empty() && layout.masked.empty() &&
      (layout.shape.size() == 2 ? layout.shape[1] == m
                                : m == 1 && given.cols() > 1);
  std::vector<Trajectory> series;
  for (Index i = 0; by_member && i < given.rows(); ++i) {
    ASSIGN_OR_RETURN(Matrix own, given.Read({i, i + 1}));
    own.resize(given.cols() / m, m);  // Keeps the values.
    series.push_back({MakeSource(std::move(own)),
                      fmt::format("the future inputs of member {}", i)});
  }
  if (by_member) return series;
  ASSIGN_OR_RETURN(const Snapshots ordered, InModelOrder(given, served));
  series = ordered.trajectories();
  for (Trajectory& one : series) {
    if (one.name.empty()) one.name = "the future inputs";
  }
  return series;
}

absl::StatusOr<std::vector<Vector>> ReadParameters(
    const std::vector<v1::ParameterValue>& given,
    const std::vector<const ServedModel*>& models) {
  std::vector<Vector> all;
  std::vector<std::string> offered;
  std::vector<bool> used(given.size());
  for (const ServedModel* served : models) {
    const auto names = NamesOf(served->signature().drivers.parameters);
    std::ranges::copy(names, back_inserter(offered));
    Vector& values = all.emplace_back(Vector::Constant(std::ssize(names), NAN));
    const NameIndex index(names);
    for (size_t i = 0; i < given.size() && !names.empty(); ++i) {
      // A lone parameter answers to no name, and one without a name to any.
      const bool lone = names.size() == 1 && (given[i].name().empty() ||
                                              names[0] == kUsualParameterName);
      const std::optional<Index> j = lone ? 0 : index.Find(given[i].name());
      if (!j) continue;
      if (!std::isnan(values[*j]))
        return InvalidArgument("the parameter '{}' is given twice", names[*j]);
      values[*j] = given[i].value();
      used[i] = true;
    }
  }
  const auto spare = std::ranges::find(used, false) - used.begin();
  if (spare == std::ssize(given)) return all;
  if (!offered.empty()) {
    return InvalidArgument(
        "`parameter` has {}, but must be given by name, as NAME=P, for: {}",
        given[spare].name().empty()
            ? "no name"
            : "'" + Printable(given[spare].name()) + "'",
        ListNames(offered));
  }
  return InvalidArgument(
      "parameter (--parameter) is {}, but {}: it is for a model that was "
      "fitted "
      "with --parameters",
      given[spare].value(),
      models.size() > 1 ? "none of the models has one"
                        : models[0]->name + " has none");
}

}  // namespace orrery
