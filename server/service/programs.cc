#include "server/service/programs.h"

#include <algorithm>
#include <utility>

#include "core/export/derivatives.h"
#include "core/export/program.h"
#include "core/flat/recipe.h"
#include "server/export/files.h"
#include "server/families/messages.h"
#include "server/service/runs.h"

namespace orrery {
namespace {

// With NaN for those that are not given.
template <typename Request>
absl::StatusOr<RunOptions> ReadDrivers(const ServedModel& served,
                                       const Request& request,
                                       std::vector<Trajectory> future_inputs) {
  RETURN_IF_ERROR(CheckDynamics(served));
  // Before any complaint about the start.
  RETURN_IF_ERROR(Within(served.name, served.model.rom().Lower().status()));
  ASSIGN_OR_RETURN(const std::vector<Vector> parameters,
                   ReadParameters(GivenParameters(request), {&served}));
  return RunOptions{.parameters = parameters[0],
                    .future_inputs = std::move(future_inputs)};
}

// The end of the training data, at any parameters that are given.
absl::StatusOr<Bookmark> EndAt(const ServedModel& served, const Vector& given,
                               std::vector<std::string>& warnings) {
  Bookmark end = served.model.record().end;
  if (end.empty()) {
    warnings.push_back(fmt::format(
        "{} has not kept the end of its training data, so it starts at rest at "
        "the mean of that. Give data to start from",
        served.name));
  }
  end.parameters.conservativeResizeLike(given);
  end.parameters = given.array().isNaN().select(end.parameters, given);
  ASSIGN_OR_RETURN(
      const std::vector<std::string> outside,
      CheckParameters(served.signature().drivers.parameters, end.parameters));
  std::ranges::copy(outside, back_inserter(warnings));
  return end;
}

// The first rows of a series that CheckInputs has passed, if there is one.
absl::StatusOr<Matrix> FirstInputs(const std::vector<Trajectory>& series,
                                   Index rows) {
  Matrix inputs(rows, series.empty() ? 0 : series[0].source->cols());
  if (!series.empty())
    RETURN_IF_ERROR(
        series[0].source->Read({0, rows}, {0, inputs.cols()}, inputs));
  return inputs;
}

v1::DerivativeSummary SummarizeDerivative(
    const ServedModel& served, const std::vector<std::string>& warnings) {
  v1::DerivativeSummary summary;
  summary.set_model(served.name);
  summary.set_dt(served.step());
  CopyValues(warnings, summary.mutable_warnings());
  return summary;
}

// All the rows of a table that a request gives as `name`. They must be finite.
absl::StatusOr<Matrix> ReadWhole(const std::string& name,
                                 const absl::StatusOr<Snapshots>& table) {
  RETURN_IF_ERROR(Within(name, table.status()));
  RETURN_IF_ERROR(Within(name, table->CheckFinite({0, table->rows()})));
  return table->Read({0, table->rows()});
}

// Zeros shaped as `like`, if the request has no such tensor.
absl::StatusOr<Matrix> ReadChange(const std::string& name,
                                  const v1::Tensor& tensor,
                                  const Matrix& like) {
  if (tensor.shape().empty() && tensor.data().empty())
    return Matrix(Matrix::Zero(like.rows(), like.cols()));
  ASSIGN_OR_RETURN(const Matrix given, ToMatrix(tensor));
  if (given.size() != like.size() || !given.allFinite() ||
      (tensor.shape_size() > 1 && given.rows() != like.rows())) {
    return InvalidArgument("{} must be {} rows of {} finite values", name,
                           like.rows(), like.cols());
  }
  return Matrix(Matrix::Map(given.data(), like.rows(), like.cols()));
}

absl::StatusOr<Causes> ReadChanges(const ServedModel& served,
                                   const v1::DifferentiateRequest& request,
                                   const Causes& like) {
  Causes change = {
      Matrix::Zero(like.states.rows(), like.states.cols()), {}, {}, {}};
  if (request.has_initial_change()) {
    ASSIGN_OR_RETURN(
        const Matrix given,
        ReadWhole("initial_change", ReadStates(request.initial_change(),
                                               served.layout, served.name)));
    // Rows are counted back from the start, as those of `initial` are.
    const Index rows = std::min(given.rows(), like.states.rows());
    change.states.bottomRows(rows) = given.bottomRows(rows);
  }
  ASSIGN_OR_RETURN(
      change.inputs,
      ReadChange("inputs_change", request.inputs_change(), like.inputs));
  ASSIGN_OR_RETURN(
      change.future_inputs,
      ReadChange("future_inputs_change", request.future_inputs_change(),
                 like.future_inputs));
  ASSIGN_OR_RETURN(change.parameters,
                   ReadChange("parameters_change", request.parameters_change(),
                              like.parameters));
  return change;
}

// Checks the start as a forecast would, and adds its warnings.
absl::StatusOr<ForecastPath> ReadPath(const ServedModel& served,
                                      const Snapshots& start,
                                      const RunOptions& options,
                                      Schedule schedule,
                                      std::vector<std::string>& warnings) {
  const Range rows = {0, start.rows()};
  const Index steps = schedule.rows * schedule.every;
  ASSIGN_OR_RETURN(const Bookmark mark,
                   served.model.Mark(start, rows.end - 1, options, warnings));
  ForecastPath path = {{{}, Matrix(rows.size(), 0), {}, mark.parameters},
                       mark.time,
                       schedule.every};
  ASSIGN_OR_RETURN(path.causes.states, start.Read(rows));
  const std::vector<Driver>& known = served.signature().drivers.inputs;
  ASSIGN_OR_RETURN(const std::vector<std::string> unlike,
                   CheckInputs(known, options.future_inputs, steps));
  std::ranges::copy(unlike, back_inserter(warnings));
  ASSIGN_OR_RETURN(path.causes.future_inputs,
                   FirstInputs(options.future_inputs, steps));
  if (!known.empty()) {
    ASSIGN_OR_RETURN(path.causes.inputs,
                     PastInputs(known, start, rows, options.future_inputs));
  }
  return path;
}

}  // namespace

absl::StatusOr<v1::ExportSummary> RunExportProgram(
    const ServedModel& served, const std::optional<Snapshots>& data,
    const v1::ExportProgramRequest& request,
    const Sink<std::string_view>& sink) {
  ASSIGN_OR_RETURN(const auto write,
                   Choose<decltype(&WriteFmu)>("format", request.format(),
                                               {{"fmu", WriteFmu},
                                                {"c", WriteSource},
                                                {"h", WriteHeader},
                                                {"program", WriteProgram}}));
  ASSIGN_OR_RETURN(RunOptions options, ReadDrivers(served, request, {}));
  ASSIGN_OR_RETURN(const Excerpt excerpt,
                   ExcerptOf(served.layout, request.points()));
  ProgramOptions wanted = {.values = excerpt.values,
                           .encodes = write != WriteFmu};
  std::vector<std::string> warnings;
  if (data) {
    ASSIGN_OR_RETURN(const Snapshots start,
                     ReadStart(served, *data, request, options));
    ASSIGN_OR_RETURN(wanted.start, served.model.Mark(start, start.rows() - 1,
                                                     options, warnings));
  } else if (request.has_row() || request.has_inputs() ||
             !request.input_datasets().empty()) {
    return InvalidArgument(
        "`row` and `inputs_from` need the data to start from");
  } else {
    ASSIGN_OR_RETURN(wanted.start, EndAt(served, options.parameters, warnings));
  }
  ASSIGN_OR_RETURN(flat::Program program, LowerModel(served.model, wanted));
  const std::string name = request.name().empty()
                               ? served.name.substr(0, served.name.find('@'))
                               : request.name();
  RETURN_IF_ERROR(
      write({std::move(program), served.name, ToIdentifier(name), served.layout,
             served.signature().drivers, excerpt.values, served.step()},
            sink));
  v1::ExportSummary summary;
  summary.set_model(served.name);
  CopyValues(warnings, summary.mutable_warnings());
  return summary;
}

absl::StatusOr<v1::DerivativeSummary> RunLinearize(
    const ServedModel& served, const Snapshots& data,
    const v1::LinearizeRequest& request, std::vector<Trajectory> future_inputs,
    const AdmitResult& admit, const Progress& progress,
    const TensorSink& sink) {
  ASSIGN_OR_RETURN(RunOptions options,
                   ReadDrivers(served, request, std::move(future_inputs)));
  ASSIGN_OR_RETURN(const Excerpt excerpt,
                   ExcerptOf(served.layout, request.points()));
  ASSIGN_OR_RETURN(const Snapshots start,
                   ReadStart(served, data, request, options));
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(
      const Bookmark mark,
      served.model.Mark(start, start.rows() - 1, options, warnings));
  Vector inputs = mark.inputs;
  if (const auto& series = options.future_inputs;
      !series.empty() && series[0].source->rows() > 0) {
    RETURN_IF_ERROR(
        CheckInputs(served.signature().drivers.inputs, series, 1).status());
    ASSIGN_OR_RETURN(inputs, FirstInputs(series, 1));
  }
  ASSIGN_OR_RETURN(
      const flat::Program program,
      LowerModel(served.model, {excerpt.values, mark, /*encodes=*/false}));
  RETURN_IF_ERROR(
      admit(8 * static_cast<double>(program[kOrreryOrder] *
                                    (program[kOrreryOrder] + inputs.size() +
                                     program[kOrreryOutputs]))));
  ASSIGN_OR_RETURN(const Linearization found,
                   Linearize(program, inputs, progress));
  RETURN_IF_ERROR(SendArrays({{"A", ToArray(found.a)},
                              {"B", ToArray(found.b)},
                              {"C", ToArray(found.c)},
                              {"state", ToArray(found.state)},
                              {"outputs", ToArray(found.outputs)}},
                             sink));
  return SummarizeDerivative(served, warnings);
}

absl::StatusOr<v1::DerivativeSummary> RunDifferentiate(
    const ServedModel& served, const Snapshots& data,
    const v1::DifferentiateRequest& request,
    std::vector<Trajectory> future_inputs,
    const std::optional<Snapshots>& weights, const Limits& limits,
    const AdmitResult& admit, const Progress& progress,
    const TensorSink& sink) {
  ASSIGN_OR_RETURN(RunOptions options,
                   ReadDrivers(served, request, std::move(future_inputs)));
  const bool forward =
      request.has_initial_change() || request.has_inputs_change() ||
      request.has_future_inputs_change() || request.has_parameters_change();
  if ((forward ? 1 : 0) + (request.has_weights() ? 1 : 0) + (weights ? 1 : 0) !=
      1)
    return InvalidArgument(
        "give either `weights`, or changes such as `initial_change`");
  ASSIGN_OR_RETURN(const Excerpt excerpt,
                   ExcerptOf(served.layout, request.points()));
  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(served, request, 1, limits));
  ASSIGN_OR_RETURN(const Snapshots start,
                   ReadStart(served, data, request, options));
  const Index m = std::ssize(served.signature().drivers.inputs);
  const double values =
      static_cast<double>(schedule.rows) *
          static_cast<double>(excerpt.layout.size()) +
      static_cast<double>(request.steps()) * static_cast<double>(m);
  if (values > kMostValuesDifferentiated) {
    return InvalidArgument(
        "the forecast and its inputs would have {:.0f} values, but may have {} "
        "to be "
        "differentiated: ask for less with `steps`, `every` or `points`",
        values, kMostValuesDifferentiated);
  }
  RETURN_IF_ERROR(admit(8 * values));
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const ForecastPath path,
                   ReadPath(served, start, options, schedule, warnings));
  ASSIGN_OR_RETURN(const flat::Program program,
                   LowerModel(served.model, {excerpt.values}));
  // The first future inputs then stand in for those of the past.
  const bool borrowed = m > 0 && start.layout().drivers.inputs.empty();
  if (forward) {
    ASSIGN_OR_RETURN(Causes change, ReadChanges(served, request, path.causes));
    if (borrowed) change.inputs.rowwise() += change.future_inputs.row(0);
    ASSIGN_OR_RETURN(const Matrix states,
                     ApplyJacobian(program, path, change, progress));
    RETURN_IF_ERROR(sink("states", WriteStates(states, excerpt.layout)));
    return SummarizeDerivative(served, warnings);
  }
  const std::string owner = "the forecast";
  ASSIGN_OR_RETURN(
      const Matrix each,
      ReadWhole("`weights`", weights ? Conform(*weights, excerpt.layout, owner)
                                     : ReadStates(request.weights(),
                                                  excerpt.layout, owner)));
  ASSIGN_OR_RETURN(Causes slopes, Gradient(program, path, each, progress));
  RETURN_IF_ERROR(sink("initial", WriteStates(slopes.states, served.layout)));
  if (borrowed) slopes.future_inputs.row(0) += slopes.inputs.colwise().sum();
  NamedArrays arrays;
  if (m > 0 && !borrowed) arrays["inputs"] = ToArray(slopes.inputs);
  if (m > 0) arrays["future_inputs"] = ToArray(slopes.future_inputs);
  if (slopes.parameters.size() > 0)
    arrays["parameters"] = ToArray(slopes.parameters);
  RETURN_IF_ERROR(SendArrays(arrays, sink));
  return SummarizeDerivative(served, warnings);
}

}  // namespace orrery
