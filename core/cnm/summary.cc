#include "core/cnm/summary.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery::cnm {
namespace {

// The most cluster numbers that the histories of a summary hold.
constexpr Index kMostListed = 2000;

void DescribeClusters(const Model& model, const Visits& visits,
                      Summary& summary) {
  summary.cluster_sizes.assign(model.clusters(), 0);
  std::vector<double> counts(model.clusters());
  for (size_t v = 0; v < visits.clusters.size(); ++v) {
    summary.cluster_sizes[visits.clusters[v]] += visits.stays[v];
    ++counts[visits.clusters[v]];
  }
  for (Index k = 0; k < model.clusters(); ++k) {
    summary.mean_stays.push_back(static_cast<double>(summary.cluster_sizes[k]) *
                                 model.dt / counts[k]);
  }
}

void DescribeNetwork(const Model& model, const Visits& visits,
                     const Network& network, Summary& summary) {
  Index order = model.order;
  std::vector<Transition> listed = ListTransitions(network, visits, order);
  summary.visits = std::ssize(visits.clusters);
  summary.transition_count = std::ssize(listed);
  summary.single_successor_share = SingleSuccessorShare(listed);
  if (std::ssize(listed) * order > kMostListed) {
    order = 1;
    listed = ListTransitions(network, visits, order);
    std::ranges::stable_sort(
        listed, {}, [](const Transition& entry) { return -entry.jump.count; });
    listed.resize(std::min(kMostListed, std::ssize(listed)));
  }
  for (const auto& [visit, jump] : listed) {
    const auto end = visits.clusters.begin() + visit + 1;
    summary.transitions.push_back({model.NamesOf({end - order, end}),
                                   model.names[jump.next],
                                   static_cast<Index>(jump.count),
                                   jump.probability, jump.time * model.dt});
  }
  std::ranges::sort(summary.transitions, {}, [](const NamedTransition& entry) {
    return std::tie(entry.history, entry.next);
  });
}

// Walks for as long as the training data lasts, to see how much is copied.
void DescribeReplay(const Process& process, Summary& summary) {
  const Model& model = process.model();
  Walk walk(process, std::vector{process.first_cluster()}, Random(0));
  WalkReport report;
  walk.VisitUntil(static_cast<double>(model.labels.size()),
                  [&](const Visit& visit) {
                    report.Add(visit);
                    return true;
                  });
  summary.longest_replay = report.longest_replay;
  summary.longest_replay_time = report.longest_replay_time * model.dt;
  report.fallbacks = 0;
  report.first_dead_end.reset();
  for (std::string& warning : report.Warnings(model)) {
    summary.warnings.push_back(std::move(warning));
  }
}

absl::Status DescribeMarkov(const Model& model, Summary& summary) {
  summary.markov_matrix = MarkovMatrix(model.labels, model.trajectories,
                                       model.clusters(), model.lag);
  const Vector sizes = Eigen::RowVectorX<Index>::Map(
                           summary.cluster_sizes.data(), model.clusters())
                           .cast<double>();
  MarkovAnalysis& markov = summary.markov;
  ASSIGN_OR_RETURN(markov,
                   AnalyzeMarkov(summary.markov_matrix, sizes / sizes.sum()));
  for (double& scale : markov.time_scales) {
    scale *= static_cast<double>(model.lag) * model.dt;
  }
  markov.transient = model.NamesOf(markov.transient);
  markov.disconnected = model.NamesOf(markov.disconnected);
  if (!markov.transient.empty()) {
    summary.warnings.push_back(
        fmt::format("transient clusters, which the data leaves for good: {}",
                    fmt::join(markov.transient, ", ")));
  }
  if (!markov.disconnected.empty()) {
    summary.warnings.push_back(fmt::format(
        "disconnected clusters, which neither lead to the main group nor are "
        "reached from it: {}. The long run depends on the start",
        fmt::join(markov.disconnected, ", ")));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Summarize(const Model& model, Summary& summary) {
  Model pooled = model;
  pooled.drivers = {};
  ASSIGN_OR_RETURN(const Process process, Process::Create(pooled));
  const Visits visits = model.visits();
  DescribeClusters(model, visits, summary);
  DescribeNetwork(model, visits, process.network(), summary);
  DescribeReplay(process, summary);
  summary.interpolation = process.default_interpolation();
  if (summary.interpolation == Interpolation::kLinear) {
    summary.choices.emplace_back(
        "linear interpolation by default: long stays lie next to short ones, "
        "where a spline would swing far past the centroids");
  }
  return DescribeMarkov(model, summary);
}

}  // namespace orrery::cnm
