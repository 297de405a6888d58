// Between atlas.proto and core/atlas.

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/atlas/sweep.h"
#include "core/base/check_range.h"
#include "core/families/driven_options.h"
#include "proto/wire/tensor.h"
#include "server/families/atlas/views.h"
#include "server/families/describe.h"
#include "server/families/messages.h"

namespace orrery {
namespace {

absl::StatusOr<atlas::ClusterSpace> ReadClusterSpace(const FitInput& input) {
  const v1::AtlasOptions& given = input.request.atlas();
  if (!given.cluster_features().empty()) {
    if (!given.cluster_space().empty()) {
      return InvalidArgument("give either cluster_space or cluster_features");
    }
    return atlas::ClusterSpace(input.data.side.at(Recording::kFeatures));
  }
  absl::string_view text = given.cluster_space();
  if (Index stride = 0; absl::ConsumePrefix(&text, "probes:") &&
                        absl::SimpleAtoi(text, &stride)) {
    return atlas::ClusterSpace(atlas::ProbeSpace{stride});
  }
  return Choose<atlas::ClusterSpace>(
      "cluster_space", given.cluster_space(),
      {{"physical", atlas::PhysicalSpace()},
       {"pod-lossless", atlas::LosslessPodSpace()},
       {"pod-r", atlas::LeadingPodSpace()},
       {"probes:16", atlas::ProbeSpace{16}}});
}

absl::Status ReadGeometry(const FitInput& input, atlas::Options& options) {
  const v1::AtlasOptions& given = input.request.atlas();
  if (given.has_clusters()) options.clusters = given.clusters();
  if (given.has_rank()) options.rank = given.rank();
  ASSIGN_OR_RETURN(
      options.kmeans,
      Choose<KMeansMethod>("kmeans", given.kmeans(),
                           {{"full", KMeansMethod::kFull},
                            {"minibatch", KMeansMethod::kMinibatch},
                            {"warmstart", KMeansMethod::kWarmStart}}));
  ASSIGN_OR_RETURN(options.cluster_space, ReadClusterSpace(input));
  if (given.has_weights()) {
    ASSIGN_OR_RETURN(options.weights,
                     ReadPointValues("weights", given.weights(),
                                     input.data.states.layout()));
  }
  if (given.has_overlap()) options.overlap = given.overlap();
  options.transition_snapshots = given.transition_snapshots();
  options.curved = given.curved();
  return absl::OkStatus();
}

absl::Status ReadDynamics(const v1::AtlasOptions& given,
                          atlas::Options& options) {
  using Kind = atlas::DynamicsKind;
  ASSIGN_OR_RETURN(options.dynamics,
                   Choose<Kind>("dynamics", given.dynamics(),
                                {{"learned", Kind::kLearned},
                                 {"galerkin", Kind::kGalerkin},
                                 {"none", Kind::kNone}}));
  options.system = given.system();
  options.system_settings.assign(given.system_settings().begin(),
                                 given.system_settings().end());
  using atlas::Form;
  ASSIGN_OR_RETURN(options.form,
                   Choose<Form>("form", given.form(),
                                {{"any", Form::kAny},
                                 {"polynomial", Form::kPolynomial},
                                 {"tanh", Form::kTanh},
                                 {"continuous", Form::kContinuous},
                                 {"triads", Form::kTriads},
                                 {"smooth", Form::kSmooth}}));
  if (given.has_degree()) {
    RETURN_IF_ERROR(
        CheckRange<int64_t>("degree", given.degree(), 1, atlas::kMostDegree));
    options.degree = static_cast<int>(given.degree());
  }
  if (given.has_units()) options.units = given.units();
  if (given.has_delays()) options.delays = given.delays();
  if (given.has_denoise()) options.denoise = given.denoise();
  options.periodic_axes.assign(given.periodic_axes().begin(),
                               given.periodic_axes().end());
  if (given.has_linear_penalty()) {
    options.linear_penalty = given.linear_penalty();
  }
  if (given.has_quadratic_penalty()) {
    options.quadratic_penalty = given.quadratic_penalty();
  }
  if (given.has_band()) options.band = given.band();
  if (given.has_effort()) options.effort = given.effort();
  return absl::OkStatus();
}

v1::AtlasTrial ToProto(const atlas::Trial& trial) {
  v1::AtlasTrial message;
  message.set_clusters(trial.setting.clusters);
  message.set_rank(trial.setting.rank);
  message.set_degree(trial.setting.degree);
  message.set_form(std::string(trial.setting.name));
  message.set_units(trial.setting.units);
  message.set_delays(trial.setting.delays);
  message.set_components(trial.setting.components);
  message.set_denoise(trial.setting.denoise);
  CopyValues(trial.setting.periodic_axes, message.mutable_periodic_axes());
  message.set_band(trial.setting.band);
  message.set_linear_penalty(trial.setting.linear_penalty);
  message.set_quadratic_penalty(trial.setting.quadratic_penalty);
  message.set_guard(trial.setting.guard);
  message.set_error(trial.error);
  message.set_horizon(trial.horizon);
  message.set_diverged(trial.diverged);
  return message;
}

v1::AtlasSelection ToProto(const atlas::Selection& selection) {
  v1::AtlasSelection message;
  *message.mutable_chosen() = ToProto(selection.chosen);
  message.set_mean_error(selection.mean_error);
  message.set_held_out_snapshots(selection.held_out_snapshots);
  message.set_runs(selection.runs);
  message.set_run_time(selection.run_time);
  for (const atlas::Trial& trial : selection.trials) {
    *message.add_trials() = ToProto(trial);
  }
  return message;
}

absl::StatusOr<atlas::Options> ReadAtlasOptions(const FitInput& input) {
  atlas::Options options;
  RETURN_IF_ERROR(ReadGeometry(input, options));
  RETURN_IF_ERROR(ReadDynamics(input.request.atlas(), options));
  RETURN_IF_ERROR(atlas::CheckUnits(
      options, input.transform.scaling == Scaling::kStandard));
  options.seed = input.request.seed();
  return options;
}

v1::SweepResult ToProto(const atlas::SweepResult& result) {
  v1::SweepResult message;
  v1::AtlasSweep& sweep = *message.mutable_atlas();
  for (const atlas::SweepRow& row : result.rows) {
    v1::AtlasSweepRow& out = *sweep.add_rows();
    out.set_clusters(row.clusters);
    out.set_distortion(row.distortion);
    out.set_bic(row.bic);
    out.set_mean_squared_error(row.errors.all.mean_squared());
    out.set_mean_relative_error(row.errors.all.mean_relative());
    out.set_boundary_squared_error(row.errors.at_boundaries.mean_squared());
    out.set_switch_relative_error(row.errors.after_switches.mean_relative());
    if (row.survival_time) out.set_survival_time(*row.survival_time);
  }
  sweep.set_rank(result.rank);
  sweep.set_held_out_snapshots(result.held_out_snapshots);
  sweep.set_run_time(result.run_time);
  if (result.elbow) sweep.set_suggested_clusters(*result.elbow);
  sweep.set_most_accurate_clusters(result.most_accurate);
  CopyValues(result.warnings, message.mutable_warnings());
  return message;
}

v1::AtlasModel ToProto(const atlas::Summary& summary) {
  v1::AtlasModel message;
  message.set_clusters(summary.clusters);
  message.set_rank(summary.rank);
  CopyValues(summary.cluster_sizes, message.mutable_cluster_sizes());
  CopyValues(summary.training_sizes, message.mutable_training_sizes());
  CopyValues(summary.ranks, message.mutable_ranks());
  CopyValues(summary.energy_kept, message.mutable_energy_kept());
  message.set_distortion(summary.distortion);
  message.set_local_error(summary.local_error);
  message.set_global_error(summary.global_error);
  message.set_switches(summary.switches);
  message.set_mean_dwell_time(summary.mean_dwell_time);
  *message.mutable_transitions() = ToTensor(summary.transitions);
  if (summary.selection) {
    *message.mutable_selection() = ToProto(*summary.selection);
  }
  return message;
}

class AtlasFamily : public Family {
 public:
  Side SideOf(const v1::FitRequest& request) const override {
    const std::string& features = request.atlas().cluster_features();
    if (features.empty()) return {};
    return {Recording::kFeatures, {features}};
  }

  absl::StatusOr<double> Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    RETURN_IF_ERROR(atlas::Validate(options, input.data.states));
    return atlas::FitBytes(options, input.data.states);
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    ASSIGN_OR_RETURN(auto fitted,
                     FitModel(input.data, options, input.transform, progress));
    return DescribeFit(std::move(fitted), input, progress);
  }

  absl::StatusOr<std::optional<driven::Options>> DrivenOptions(
      const FitInput& input) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    return ToDriven(options);
  }

  Scaling ScalingOf(const FitInput& input) const override {
    return ScalingFor(input.transform.scaling,
                      ReadAtlasOptions(input).value_or(atlas::Options()));
  }

  absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& input, const std::optional<Snapshots>& test,
      const v1::SweepRequest& request,
      const Progress& progress) const override {
    ASSIGN_OR_RETURN(atlas::Options options, ReadAtlasOptions(input));
    if (input.request.atlas().dynamics().empty())
      options.dynamics = atlas::DynamicsKind::kNone;
    ASSIGN_OR_RETURN(
        const atlas::SweepResult result,
        atlas::Sweep(input.data.states, test,
                     {request.clusters().begin(), request.clusters().end()},
                     options, progress));
    return ToProto(result);
  }

  absl::Status Draw(const Rom& rom, const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawAtlas(RomOf<atlas::Model>::ModelOf(rom), canvas, section);
  }

  void DrawSweep(const v1::SweepResult& result,
                 report::Section& section) const override {
    DrawAtlasSweep(result.atlas(), section);
  }
};

}  // namespace

absl::StatusOr<FittedModel> DescribeFit(Fitted<atlas::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress) {
  const atlas::Model& model = fitted.model;
  FittedModel result = {MetadataOf(fitted, model.history()), {}, fitted.states};
  v1::AtlasModel& details = *result.metadata.mutable_atlas();
  details = ToProto(fitted.summary);
  *details.mutable_options() = input.request.atlas();
  details.mutable_options()->clear_weights();
  if (model.dynamics) details.set_delays(model.dynamics->delays());
  ASSIGN_OR_RETURN(
      result.arrays,
      report::KeepSample(
          fitted.transform.Apply(fitted.states), progress,
          std::bind_front(report::ExtendAtlasSample, std::cref(model)),
          model.RowsSetAside()));
  result.arrays.merge(ToArrays(std::move(fitted)));
  return result;
}

std::shared_ptr<const Family> MakeAtlasFamily() {
  return std::make_shared<AtlasFamily>();
}

}  // namespace orrery
