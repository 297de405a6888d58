// fit cnm and sweep cnm, and how such a model is shown.

#include <algorithm>
#include <cmath>

#include "client/cli/fit_command.h"
#include "client/cli/model_text.h"
#include "core/base/percent.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

class FitCnm : public FitCommand {
  Usage DescribeFamily() override {
    using Options = v1::CnmOptions;
    Options& options = *request().mutable_cnm();
    return {
        "fit cnm",
        "A network of clusters, for long and always bounded trajectories",
        "orrery fit cnm lorenz lorenz.npz --clusters 50 --order 22",
        {{"--clusters K", Into(options, &Options::set_clusters),
          "The number of clusters (default: chosen from the data)"},
         {"--order L", Into(options, &Options::set_order),
          "The visits that decide the next (default: chosen from the data)"},
         {"--labels FILE", &labels_,
          "Your own cluster of each snapshot; one file, or one for each DATA"},
         {"--lag N", Into(options, &Options::set_lag),
          "The Markov model's step, in rows (default 1)"}}};
  }

  absl::Status FinishOptions(Session& session) override {
    for (const std::string& file : labels_) {
      ASSIGN_OR_RETURN(*request().mutable_cnm()->add_labels(),
                       data().ShareAlongside(session, file));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> labels_;
};

class SweepCnm : public SweepCommand {
  Usage DescribeFamily() override {
    request().mutable_cnm();
    return {
        "sweep cnm",
        "Compare networks with different numbers of clusters and orders",
        "orrery sweep cnm lorenz.npz --clusters 10,20,50 --order 1,5,20",
        {{"--order L1,L2,...", EachInto(sweep(), &v1::SweepRequest::add_orders),
          "The orders to try (default: one chosen for each K)"}}};
  }

  std::string TextOf(const v1::SweepResult& result,
                     const v1::Layout& /*timing*/) const override {
    const v1::CnmSweep& sweep = result.cnm();
    TableRows rows = {{"K", "L", "autocorrelation", "distribution",
                       "representation", "log-likelihood", "replayed"}};
    for (const v1::CnmTrial& row : sweep.rows()) {
      rows.push_back({std::to_string(row.clusters()),
                      std::to_string(row.order()),
                      fmt::format("{:.3f}", row.autocorrelation_error()),
                      fmt::format("{:.3f}", row.cluster_distribution_error()),
                      fmt::format("{:.3f}", row.representation_error()),
                      std::isnan(row.log_likelihood())
                          ? "-"
                          : fmt::format("{:.3f}", row.log_likelihood()),
                      fmt::format("{:.0f}%", 100 * row.replayed_share())});
    }
    return fmt::format(
        "K = {} is the smallest with about the least sum of held-out errors, "
        "and likelihood prefers L = {}\n{}",
        sweep.suggested_clusters(), sweep.suggested_order(),
        FormatTable(rows, "  "));
  }
};

TableRows NetworkFacts(const v1::CnmModel& cnm, const v1::Layout& layout) {
  TableRows facts = {
      {"representation error",
       fmt::format("{} (distortion {:.6g})",
                   FormatPercent(cnm.representation_error()),
                   cnm.distortion())},
      {"network",
       fmt::format("{} from {}", Counted(cnm.transition_count(), "transition"),
                   Counted(cnm.visits(), "visit"))},
      {"replay",
       fmt::format("{} of histories have one successor; a trial "
                   "run copied up to {} ({})",
                   FormatPercent(cnm.single_successor_share()),
                   Counted(cnm.longest_replay_visits(), "visit"),
                   FormatDuration(cnm.longest_replay_time(), layout))}};
  constexpr size_t kMostScales = 4;
  std::vector<std::string> scales;
  for (const double scale : cnm.markov().time_scales()) {
    if (scales.size() == kMostScales) {
      scales.emplace_back("...");
      break;
    }
    scales.push_back(BriefDuration(scale, layout));
  }
  if (!scales.empty()) {
    facts.push_back({"Markov time scales",
                     fmt::format("{} at lag {}", fmt::join(scales, ", "),
                                 cnm.markov().lag())});
  }
  return facts;
}

ModelTable ClusterTable(const v1::CnmModel& cnm, const TableUnit& unit) {
  const auto& stationary = cnm.markov().stationary_distribution();
  TableRows rows = {{"cluster", "share of time", "stationary",
                     unit.TimeHeading("mean stay")}};
  // An imported summary may have lists of different lengths.
  const int clusters =
      std::min({cnm.cluster_names_size(), cnm.time_shares_size(),
                stationary.size(), cnm.mean_stays_size()});
  for (int k = 0; k < clusters; ++k) {
    rows.push_back({std::to_string(cnm.cluster_names(k)),
                    fmt::format("{:.2f}%", 100 * cnm.time_shares(k)),
                    fmt::format("{:.2f}%", 100 * stationary[k]),
                    fmt::format("{:.4g}", unit.Time(cnm.mean_stays(k)))});
  }
  return {std::move(rows)};
}

// A line for each history, with its likeliest successors. There must be one.
ModelTable TransitionTable(const v1::CnmModel& cnm, const TableUnit& unit) {
  constexpr int kMostSuccessors = 4;
  const auto& all = cnm.transitions();
  const bool whole = all[0].history_size() == cnm.order();
  TableRows rows = {{whole ? "history" : "at order 1, from",
                     "next (Q, " + unit.TimeHeading("T") + ")"}};
  for (auto first = all.begin(); first != all.end();) {
    const auto last =
        std::find_if(first, all.end(), [&](const v1::CnmTransition& other) {
          return !std::ranges::equal(other.history(), first->history());
        });
    std::vector<v1::CnmTransition> jumps(first, last);
    std::ranges::stable_sort(jumps, std::greater<>(),
                             &v1::CnmTransition::count);
    std::vector<std::string> texts;
    for (const v1::CnmTransition& jump : jumps) {
      if (texts.size() == kMostSuccessors) {
        texts.emplace_back("...");
        break;
      }
      texts.push_back(fmt::format("{} ({:.3f}, {:.4g})", jump.next(),
                                  jump.probability(), unit.Time(jump.time())));
    }
    rows.push_back({fmt::to_string(fmt::join(first->history(), " ")),
                    fmt::to_string(fmt::join(texts, "  "))});
    first = last;
  }
  return {std::move(rows)};
}

}  // namespace

FamilyText DescribeCnm(const v1::Model& model) {
  const v1::CnmModel& cnm = model.cnm();
  const TableUnit unit(model.layout());
  std::vector<ModelTable> tables = {ClusterTable(cnm, unit)};
  if (!cnm.transitions().empty()) tables.push_back(TransitionTable(cnm, unit));
  return {fmt::format("a {}network of {}, of order {}",
                      cnm.parameters().empty() ? "" : "parametric ",
                      Counted(cnm.clusters(), "cluster"), cnm.order()),
          NetworkFacts(cnm, model.layout()), std::move(tables)};
}

std::string DescribeCnmRun(const v1::CnmRun& run, const v1::Layout& layout) {
  if (run.jumps() == 0) return "";
  return fmt::format(
      "Of {}, {} could only follow the training data. The longest "
      "verbatim stretch is {} ({})\n",
      Counted(run.jumps(), "jump"), FormatPercent(run.replayed_share()),
      Counted(run.longest_replay_visits(), "visit"),
      FormatDuration(run.longest_replay_time(), layout));
}

Commands CnmCommands() { return Make<FitCnm, SweepCnm>(); }

}  // namespace orrery::cli
