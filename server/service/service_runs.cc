// The service's calls that run a model. Each takes its data, waits for its
// share of memory, and hands over to its verb.

#include <utility>

#include "core/base/status.h"
#include "core/evaluate/partition.h"
#include "proto/convert/convert.h"
#include "server/service/forcing.h"
#include "server/service/replies.h"
#include "server/service/service.h"
#include "server/service/states.h"
#include "server/service/throttled_progress.h"
#include "server/service/verbs.h"
#include "server/store/errors.h"

namespace orrery {
namespace {

absl::Status CheckModelCount(Index count, const Limits& limits) {
  if (count >= 1 && count <= limits.evaluated_models) return absl::OkStatus();
  return InvalidArgument("name from 1 to {} models (--max-evaluated-models)",
                         limits.evaluated_models);
}

// Gives each subject's data the parameters that its model takes.
absl::Status SetParameters(const std::vector<v1::ParameterValue>& given,
                           std::vector<Subject>& subjects) {
  std::vector<const ServedModel*> models(subjects.size());
  std::ranges::transform(subjects, models.begin(),
                         [](const Subject& one) { return one.served.get(); });
  ASSIGN_OR_RETURN(const std::vector<Vector> values,
                   ReadParameters(given, models));
  for (size_t i = 0; i < subjects.size(); ++i) {
    Snapshots& data = subjects[i].data;
    std::vector<Trajectory> trajectories = data.trajectories();
    for (Trajectory& one : trajectories) one.parameters = values[i];
    ASSIGN_OR_RETURN(data,
                     Snapshots::Create(data.layout(), std::move(trajectories)));
  }
  return absl::OkStatus();
}

template <typename Request>
absl::StatusOr<std::optional<Snapshots>> TakeFutureInputs(
    const Request& request, Datasets& datasets) {
  return TakeInputs(
      request.has_future_inputs() ? &request.future_inputs() : nullptr,
      request.future_input_datasets(), "", datasets);
}

// For work that sends nothing until it is done. `caller` must outlive it.
Progress WhileWanted(const Caller& caller) {
  return Throttled(
      [&caller](std::string_view, double) { return caller.check().ok(); });
}

}  // namespace

template <typename Request>
absl::StatusOr<std::vector<Subject>> Service::Prepare(const Request& request) {
  std::vector<std::string> models;
  if constexpr (requires { request.models(); }) {
    models.assign(request.models().begin(), request.models().end());
  } else {
    models = {request.model()};
  }
  const v1::Tensor* states = nullptr;
  if constexpr (requires { request.initial(); }) {
    if (request.has_initial()) states = &request.initial();
  } else if (request.has_states()) {
    states = &request.states();
  }
  // First, so that temporary data sets are used up whatever fails.
  const absl::StatusOr<Snapshots> taken =
      datasets_.Take({request.datasets().begin(), request.datasets().end()},
                     request.selection());
  std::optional<Snapshots> inputs;
  if constexpr (requires { request.inputs(); }) {
    ASSIGN_OR_RETURN(
        inputs, TakeInputs(request.has_inputs() ? &request.inputs() : nullptr,
                           request.input_datasets(), request.selection().rows(),
                           datasets_));
  }
  RETURN_IF_ERROR(CheckModelCount(std::ssize(models), options_.limits));
  std::vector<Subject> subjects;
  for (const std::string& model : models) {
    ASSIGN_OR_RETURN(auto served, cache_.Get(model));
    if ((states == nullptr) == request.datasets().empty()) {
      return InvalidArgument("give either inline states or data sets");
    }
    if (states == nullptr) RETURN_IF_ERROR(taken.status());
    ASSIGN_OR_RETURN(Snapshots data,
                     states != nullptr
                         ? ConformWithInputs(*states, inputs, *served)
                         : ConformWithInputs(*taken, inputs, *served));
    subjects.push_back({std::move(served), std::move(data)});
  }
  if (inputs && std::ranges::all_of(subjects, [](const Subject& subject) {
        return subject.served->signature().drivers.inputs.empty();
      })) {
    return NoInputs(*subjects[0].served);
  }
  if constexpr (requires { request.models(); })
    RETURN_IF_ERROR(SetParameters(GivenParameters(request), subjects));
  return subjects;
}

template <typename Request>
absl::StatusOr<Service::Start> Service::PrepareStart(const Request& request,
                                                     bool needed) {
  if (needed || request.has_initial() || !request.datasets().empty()) {
    ASSIGN_OR_RETURN(const auto subjects, Prepare(request));
    return Start{subjects[0].served, subjects[0].data};
  }
  ASSIGN_OR_RETURN(auto served, cache_.Get(request.model()));
  return Start{std::move(served)};
}

absl::Status Service::Project(const v1::ProjectRequest& request,
                              const Sink<v1::ProjectResponse>& sink,
                              const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto subjects, Prepare(request));
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(ProjectBytes(subjects[0]), caller));
    return SendSummary(RunProject(*subjects[0].served, subjects[0].data,
                                  request, ArraysTo(sink)),
                       sink, &subjects[0].data);
  });
}

absl::Status Service::Forecast(const v1::ForecastRequest& request,
                               const Sink<v1::ForecastResponse>& sink,
                               const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    const auto future = TakeFutureInputs(request, datasets_);
    const bool resumes = !request.resume().empty();
    ASSIGN_OR_RETURN(const Start start, PrepareStart(request, !resumes));
    const auto& [served, data] = start;
    RETURN_IF_ERROR(future.status());
    if (resumes && (data || request.has_row() || request.has_inputs() ||
                    !request.input_datasets().empty())) {
      return InvalidArgument(
          "a forecast goes on from `resume`, so it takes no states, and its "
          "inputs "
          "are `future_inputs`");
    }
    ASSIGN_OR_RETURN(auto series,
                     ReadFutureInputs(*future, *served, /*ensemble=*/false));
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(ForecastBytes(*served, request), caller));
    const TensorSink arrays = WithinReply(request, caller, ArraysTo(sink));
    return SendSummary(RunForecast(*served, data, request, std::move(series),
                                   options_.limits, arrays),
                       sink, data ? &*data : nullptr);
  });
}

absl::Status Service::Reconstruct(const v1::ReconstructRequest& request,
                                  const Sink<v1::ReconstructResponse>& sink,
                                  const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto served, cache_.Get(request.model()));
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(ReconstructBytes(*served, request), caller));
    return SendSummary(RunReconstruct(*served, request, ArraysTo(sink)), sink);
  });
}

absl::Status Service::Propagate(const v1::PropagateRequest& request,
                                const Sink<v1::PropagateResponse>& sink,
                                const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    const auto future = TakeFutureInputs(request, datasets_);
    ASSIGN_OR_RETURN(const Start start,
                     PrepareStart(request, /*needed=*/false));
    const auto& [served, data] = start;
    RETURN_IF_ERROR(future.status());
    ASSIGN_OR_RETURN(auto series,
                     ReadFutureInputs(*future, *served, /*ensemble=*/true));
    RETURN_IF_ERROR(
        CheckReply(*served, data, request, std::ssize(series), caller));
    ASSIGN_OR_RETURN(
        const auto share,
        runs_.Admit(PropagateBytes(*served, data, request, std::ssize(series)),
                    caller));
    return SendSummary(RunPropagate(*served, data, request, std::move(series),
                                    options_.limits, ArraysTo(sink)),
                       sink, data ? &*data : nullptr);
  });
}

absl::Status Service::Estimate(const v1::EstimateRequest& request,
                               const Sink<v1::EstimateResponse>& sink,
                               const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    // First, so that temporary data sets are used up whatever fails.
    const auto future = TakeFutureInputs(request, datasets_);
    const auto inputs = TakeInputs(
        request.has_inputs() ? &request.inputs() : nullptr,
        request.input_datasets(), request.selection().rows(), datasets_);
    EstimateData data;
    if (!request.datasets().empty()) {
      ASSIGN_OR_RETURN(
          data.readings,
          datasets_.Take({request.datasets().begin(), request.datasets().end()},
                         request.selection()));
      if (request.has_readings())
        return InvalidArgument("give either inline readings or data sets");
    }
    ASSIGN_OR_RETURN(const auto served, cache_.Get(request.model()));
    ASSIGN_OR_RETURN(data.inputs, inputs);
    RETURN_IF_ERROR(future.status());
    ASSIGN_OR_RETURN(data.future_inputs,
                     ReadFutureInputs(*future, *served, /*ensemble=*/false));
    RunBudget::Share share;
    const auto admit = [&](Index rows, Index sensors,
                           Index members) -> absl::Status {
      RETURN_IF_ERROR(CheckReply(*served, request, rows, caller));
      ASSIGN_OR_RETURN(share, runs_.Admit(EstimateBytes(*served, request, rows,
                                                        sensors, members),
                                          caller));
      return absl::OkStatus();
    };
    return SendSummary(RunEstimate(*served, data, request, options_.limits,
                                   admit, ArraysTo(sink)),
                       sink, data.readings ? &*data.readings : nullptr);
  });
}

absl::Status Service::Sensors(const v1::SensorsRequest& request,
                              const Sink<v1::SensorsResponse>& sink,
                              const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto served, cache_.Get(request.model()));
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(SensorsBytes(*served), caller));
    return SendSummary(RunSensors(*served, request, ProgressTo(sink)), sink);
  });
}

AdmitResult Service::AdmitInto(RunBudget::Share& share,
                               const ServedModel& served, Index steps,
                               const Caller& caller) {
  return [&, steps](double bytes) -> absl::Status {
    RETURN_IF_ERROR(CheckReplyBytes(bytes, caller));
    share.reset();
    ASSIGN_OR_RETURN(share,
                     runs_.Admit(ProgramBytes(served, bytes, steps), caller));
    return absl::OkStatus();
  };
}

absl::Status Service::ExportProgram(const v1::ExportProgramRequest& request,
                                    const Sink<v1::ExportProgramResponse>& sink,
                                    const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Start start,
                     PrepareStart(request, /*needed=*/false));
    const auto& [served, data] = start;
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(ProgramBytes(*served), caller));
    return SendSummary(RunExportProgram(*served, data, request, DataTo(sink)),
                       sink, data ? &*data : nullptr);
  });
}

absl::Status Service::Linearize(const v1::LinearizeRequest& request,
                                const Sink<v1::LinearizeResponse>& sink,
                                const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    const auto future = TakeFutureInputs(request, datasets_);
    ASSIGN_OR_RETURN(const auto subjects, Prepare(request));
    const auto& [served, data] = subjects[0];
    RETURN_IF_ERROR(future.status());
    ASSIGN_OR_RETURN(auto series,
                     ReadFutureInputs(*future, *served, /*ensemble=*/false));
    ASSIGN_OR_RETURN(auto share, runs_.Admit(ProgramBytes(*served), caller));
    return SendSummary(RunLinearize(*served, data, request, std::move(series),
                                    AdmitInto(share, *served, 0, caller),
                                    WhileWanted(caller), ArraysTo(sink)),
                       sink, &data);
  });
}

absl::Status Service::Differentiate(const v1::DifferentiateRequest& request,
                                    const Sink<v1::DifferentiateResponse>& sink,
                                    const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    const auto future = TakeFutureInputs(request, datasets_);
    const auto weights =
        TakeInputs(nullptr, request.weight_datasets(), "", datasets_);
    ASSIGN_OR_RETURN(const auto subjects, Prepare(request));
    const auto& [served, data] = subjects[0];
    RETURN_IF_ERROR(future.status());
    RETURN_IF_ERROR(weights.status());
    ASSIGN_OR_RETURN(auto series,
                     ReadFutureInputs(*future, *served, /*ensemble=*/false));
    RunBudget::Share share;
    return SendSummary(
        RunDifferentiate(*served, data, request, std::move(series), *weights,
                         options_.limits,
                         AdmitInto(share, *served, request.steps(), caller),
                         WhileWanted(caller), ArraysTo(sink)),
        sink, &data);
  });
}

absl::Status Service::Evaluate(const v1::EvaluateRequest& request,
                               const Sink<v1::EvaluateResponse>& sink,
                               const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto subjects, Prepare(request));
    ASSIGN_OR_RETURN(const auto share,
                     runs_.Admit(EvaluateBytes(subjects), caller));
    return SendSummary(RunEvaluate(subjects, request, ProgressTo(sink)), sink,
                       &subjects[0].data);
  });
}

absl::StatusOr<v1::PartitionComparison> Service::ComparePartitions(
    const v1::ComparePartitionsRequest& request) {
  return Guarded([&]() -> absl::StatusOr<v1::PartitionComparison> {
    ASSIGN_OR_RETURN(const auto model, cache_.Get(request.model()));
    ASSIGN_OR_RETURN(const auto other, cache_.Get(request.other()));
    for (const ServedModel* served : {model.get(), other.get()}) {
      if (served->signature().labels.empty())
        return InvalidArgument("{} has no clusters to compare", served->name);
    }
    ASSIGN_OR_RETURN(const double index,
                     AdjustedRandIndex(model->signature().labels,
                                       other->signature().labels));
    v1::PartitionComparison comparison;
    comparison.set_model(model->name);
    comparison.set_other(other->name);
    comparison.set_adjusted_rand_index(index);
    return comparison;
  });
}

absl::Status Service::Report(const v1::ReportRequest& request,
                             const Sink<v1::ReportResponse>& sink,
                             const Caller& caller) {
  return Guarded([&]() -> absl::Status {
    std::vector<Subject> subjects;
    if (request.has_states() || !request.datasets().empty()) {
      ASSIGN_OR_RETURN(subjects, Prepare(request));
    } else if (!request.has_sweep() || !request.models().empty()) {
      RETURN_IF_ERROR(CheckModelCount(request.models_size(), options_.limits));
    }
    std::vector<ReportedModel> reported(request.models_size());
    for (int i = 0; i < request.models_size(); ++i) {
      ReportedModel& one = reported[i];
      if (subjects.empty()) {
        ASSIGN_OR_RETURN(one.served, cache_.Get(request.models(i)));
      } else {
        one.served = subjects[i].served;
        one.data = subjects[i].data;
      }
      ASSIGN_OR_RETURN(one.metadata, store_.models().Get(one.served->name));
    }
    ASSIGN_OR_RETURN(
        const auto share,
        runs_.Admit(ReportBytes(subjects, request.models_size()), caller));
    return SendReport(reported, options_.families, request, ProgressTo(sink),
                      sink);
  });
}

}  // namespace orrery
