// Between cnm.proto and core/cnm.

#include <utility>
#include <vector>

#include "core/cnm/walk.h"
#include "core/formats/conform.h"
#include "proto/wire/tensor.h"
#include "server/families/cnm/views.h"
#include "server/families/describe.h"
#include "server/families/messages.h"

namespace orrery {
namespace {

constexpr Index kLargestMarkovMatrixShown = 100;

v1::CnmMarkov DescribeMarkov(const cnm::Fitted& fitted) {
  const cnm::MarkovAnalysis& analysis = fitted.summary.markov;
  v1::CnmMarkov markov;
  markov.set_lag(fitted.model.lag);
  if (fitted.model.clusters() <= kLargestMarkovMatrixShown) {
    *markov.mutable_transition_matrix() =
        ToTensor(fitted.summary.markov_matrix);
  }
  CopyValues(analysis.stationary, markov.mutable_stationary_distribution());
  CopyValues(analysis.time_scales, markov.mutable_time_scales());
  CopyValues(analysis.transient, markov.mutable_transient_clusters());
  CopyValues(analysis.disconnected, markov.mutable_disconnected_clusters());
  return markov;
}

void DescribeTransitions(const cnm::Summary& summary, v1::CnmModel& message) {
  message.set_visits(summary.visits);
  message.set_transition_count(summary.transition_count);
  for (const cnm::NamedTransition& transition : summary.transitions) {
    v1::CnmTransition& entry = *message.add_transitions();
    CopyValues(transition.history, entry.mutable_history());
    entry.set_next(transition.next);
    entry.set_count(transition.count);
    entry.set_probability(transition.probability);
    entry.set_time(transition.time);
  }
  message.set_single_successor_share(summary.single_successor_share);
  message.set_longest_replay_visits(summary.longest_replay);
  message.set_longest_replay_time(summary.longest_replay_time);
  message.set_interpolation(summary.interpolation == cnm::Interpolation::kSpline
                                ? "spline"
                                : "linear");
}

cnm::Options ReadCnmOptions(const FitInput& input) {
  const v1::CnmOptions& given = input.request.cnm();
  cnm::Options options;
  if (given.has_clusters()) options.clusters = given.clusters();
  if (given.has_order()) options.order = given.order();
  if (given.has_lag()) options.lag = given.lag();
  options.labels = input.data.Find(Recording::kLabels);
  options.seed = input.request.seed();
  return options;
}

v1::CnmSweep ToCnmProto(const std::vector<cnm::Trial>& trials) {
  v1::CnmSweep sweep;
  for (const cnm::Trial& trial : trials) {
    v1::CnmTrial& row = *sweep.add_rows();
    row.set_clusters(trial.clusters);
    row.set_order(trial.order);
    row.set_autocorrelation_error(trial.autocorrelation_error);
    row.set_cluster_distribution_error(trial.distribution_error);
    row.set_representation_error(trial.representation_error);
    row.set_log_likelihood(trial.log_likelihood);
    row.set_replayed_share(trial.replayed_share);
  }
  const cnm::Trial& suggested = cnm::SuggestTrial(trials);
  sweep.set_suggested_clusters(suggested.clusters);
  sweep.set_suggested_order(suggested.order);
  return sweep;
}

v1::CnmModel ToCnmProto(const cnm::Fitted& fitted) {
  const cnm::Model& model = fitted.model;
  const cnm::Summary& summary = fitted.summary;
  v1::CnmModel message;
  message.set_clusters(model.clusters());
  message.set_order(model.order);
  CopyValues(model.parameters.reshaped<Eigen::RowMajor>(),
             message.mutable_parameters());
  CopyValues(model.names, message.mutable_cluster_names());
  CopyValues(summary.cluster_sizes, message.mutable_cluster_sizes());
  for (const Index size : summary.cluster_sizes) {
    message.add_time_shares(static_cast<double>(size) /
                            static_cast<double>(model.labels.size()));
  }
  CopyValues(summary.mean_stays, message.mutable_mean_stays());
  message.set_distortion(summary.distortion);
  message.set_representation_error(summary.representation_error);
  DescribeTransitions(summary, message);
  *message.mutable_markov() = DescribeMarkov(fitted);
  if (!summary.trials.empty())
    *message.mutable_trials() = ToCnmProto(summary.trials).rows();
  return message;
}

v1::CnmRun ToCnmProto(const cnm::WalkReport& report, const cnm::Model& model) {
  v1::CnmRun run;
  run.set_jumps(report.jumps);
  run.set_replayed_share(report.ReplayedShare());
  run.set_longest_replay_visits(report.longest_replay);
  run.set_longest_replay_time(report.longest_replay_time * model.dt);
  run.set_fallbacks(report.fallbacks);
  run.set_dead_ends(report.dead_ends);
  if (report.first_dead_end) {
    run.set_dead_end_cluster(model.names[report.first_dead_end->cluster]);
    run.set_dead_end_time(report.first_dead_end->time * model.dt);
  }
  return run;
}

class CnmFamily : public Family {
 public:
  Side SideOf(const v1::FitRequest& request) const override {
    const auto& labels = request.cnm().labels();
    return {Recording::kLabels, {labels.begin(), labels.end()}};
  }

  absl::StatusOr<double> Validate(const FitInput& input) const override {
    const cnm::Options options = ReadCnmOptions(input);
    RETURN_IF_ERROR(cnm::Validate(options, input.data.states));
    return cnm::FitBytes(options, input.data.states);
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(auto fitted, FitModel(input.data, ReadCnmOptions(input),
                                           input.transform, progress));
    return DescribeFit(std::move(fitted), input, progress);
  }

  absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& input, const std::optional<Snapshots>& test,
      const v1::SweepRequest& request,
      const Progress& progress) const override {
    const v1::CnmOptions& fixed = input.request.cnm();
    const Snapshots& data = input.data.states;
    if (!fixed.labels().empty())
      return InvalidArgument("a sweep takes no labels");
    if (test)
      RETURN_IF_ERROR(CheckSameStep(*test, data.layout(), "the training data"));
    cnm::SweepOptions options = {
        {request.clusters().begin(), request.clusters().end()},
        {request.orders().begin(), request.orders().end()},
        test,
        input.request.seed()};
    if (fixed.has_order()) options.orders.push_back(fixed.order());
    ASSIGN_OR_RETURN(const std::vector<cnm::Trial> trials,
                     cnm::Sweep(data, options, progress));
    v1::SweepResult result;
    *result.mutable_cnm() = ToCnmProto(trials);
    return result;
  }

  std::optional<v1::CnmRun> DescribeRun(
      const Rom& rom, const Findings& findings) const override {
    const auto& walks = std::any_cast<const cnm::WalkReport&>(findings.details);
    if (walks.runs == 0) return std::nullopt;
    return ToCnmProto(walks, RomOf<cnm::Model>::ModelOf(rom));
  }

  absl::Status Draw(const Rom& rom, const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawCnm(RomOf<cnm::Model>::ModelOf(rom), canvas, section);
  }

  void DrawSweep(const v1::SweepResult& result,
                 report::Section& section) const override {
    DrawCnmSweep(result.cnm(), section);
  }
};

}  // namespace

absl::StatusOr<FittedModel> DescribeFit(Fitted<cnm::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress) {
  const cnm::Model& model = fitted.model;
  FittedModel result = {
      MetadataOf(fitted, cnm::HistoryRows(model.visits(), model.order)),
      {},
      fitted.states};
  *result.metadata.mutable_cnm() = ToCnmProto(fitted);
  *result.metadata.mutable_cnm()->mutable_options() = input.request.cnm();
  ASSIGN_OR_RETURN(
      result.arrays,
      report::KeepSample(fitted.transform.Apply(fitted.states), progress));
  result.arrays.merge(ToArrays(std::move(fitted)));
  return result;
}

std::shared_ptr<const Family> MakeCnmFamily() {
  return std::make_shared<CnmFamily>();
}

}  // namespace orrery
