// fit atlas, sweep atlas, and how an atlas is shown.

#include <algorithm>
#include <string>
#include <vector>

#include "client/cli/data_arguments.h"
#include "client/cli/fit_command.h"
#include "client/cli/model_text.h"
#include "fmt/format.h"
#include "orrery/v1/atlas.pb.h"
#include "proto/wire/tensor.h"

namespace orrery::cli {
namespace {

// The options that `fit atlas` and `sweep atlas` share: all but --clusters.
class AtlasArguments {
 public:
  // They point into `options` and this object. `dynamics_help` says which kind
  // is the default.
  std::vector<Argument> Arguments(v1::AtlasOptions& options,
                                  const std::string& dynamics_help);

  // Sets those that are files or lists.
  absl::Status Finish(Session& session, const DataArguments& data,
                      v1::AtlasOptions& options) const;

 private:
  std::string features_;
  std::string weights_;
  std::vector<std::string> settings_;
};

std::vector<Argument> AtlasArguments::Arguments(
    v1::AtlasOptions& options, const std::string& dynamics_help) {
  using Options = v1::AtlasOptions;
  return {
      {"--rank R", Into(options, &Options::set_rank),
       "The modes in a chart (default: chosen from the data)"},
      {"--kmeans METHOD", options.mutable_kmeans(),
       "full (the default), minibatch or warmstart"},
      {"--cluster-space SPACE", options.mutable_cluster_space(),
       "physical (the default), pod-lossless, pod-r or probes:16"},
      {"--cluster-features FILE", &features_,
       "Cluster by these features, a row for each snapshot"},
      {"--weights FILE", &weights_, "A quadrature weight for each point"},
      {"--overlap TAU", Into(options, &Options::set_overlap),
       "Snapshots also train charts up to TAU times as far as the nearest"},
      {"--transition-snapshots",
       Into(options, &Options::set_transition_snapshots),
       "The first snapshot after an exit also trains the chart"},
      {"--curved", Into(options, &Options::set_curved),
       "Add a quadratic term to each chart"},
      {"--dynamics KIND", options.mutable_dynamics(), dynamics_help},
      {"--system SYSTEM", options.mutable_system(),
       "For galerkin: the system that made the data"},
      {"--set KEY=VALUE", &settings_, "That system's settings"},
      {"--form FORM", options.mutable_form(),
       "polynomial, tanh, continuous, triads or smooth (default: chosen)"},
      {"--degree N", Into(options, &Options::set_degree),
       "Of the monomials: 1 is linear, 2 quadratic (default: chosen)"},
      {"--units N", Into(options, &Options::set_units),
       "Of the tanh layer (default: chosen)"},
      {"--delays D", Into(options, &Options::set_delays),
       "The snapshots that a step reads (default: chosen)"},
      {"--denoise", Into(options, &Options::set_denoise),
       "Filter the noise out of the data and of each start (default: chosen)"},
      {"--no-denoise",
       Setter<bool>([&options](bool) { options.set_denoise(false); }),
       "Take every snapshot as it is"},
      {"--periodic-axes A,B", EachInto(options, &Options::add_periodic_axes),
       "Use a Fourier chart along these axes, from 0 (default: chosen)"},
      {"--linear-penalty X", Into(options, &Options::set_linear_penalty),
       "A relative ridge penalty (default: chosen)"},
      {"--quadratic-penalty X", Into(options, &Options::set_quadratic_penalty),
       "A relative ridge penalty (default: chosen)"},
      {"--band TAU", Into(options, &Options::set_band),
       "Like --overlap, for the dynamics (default: chosen)"},
      {"--effort X", Into(options, &Options::set_effort),
       "Scales the work of choosing (default 1)"},
  };
}

absl::Status AtlasArguments::Finish(Session& session, const DataArguments& data,
                                    v1::AtlasOptions& options) const {
  options.mutable_system_settings()->Assign(settings_.begin(), settings_.end());
  if (!weights_.empty()) {
    ASSIGN_OR_RETURN(*options.mutable_weights(), ReadValues(weights_));
  }
  if (!features_.empty()) {
    ASSIGN_OR_RETURN(*options.mutable_cluster_features(),
                     data.ShareAlongside(session, features_));
  }
  return absl::OkStatus();
}

class FitAtlas : public FitCommand {
  Usage DescribeFamily() override {
    v1::AtlasOptions& options = *request().mutable_atlas();
    return Usage{
        "fit atlas",
        "Local charts with their own dynamics, for accurate fields",
        "orrery fit atlas wake wake.npy --dt 0.1 --clusters 5 --rank 25",
        {{"--clusters K", Into(options, &v1::AtlasOptions::set_clusters),
          "The number of charts (default: chosen from the data)"}}}
        .With(arguments_.Arguments(
            options, "learned (the default), galerkin, or none: only project"));
  }

  absl::Status FinishOptions(Session& session) override {
    return arguments_.Finish(session, data(), *request().mutable_atlas());
  }

  AtlasArguments arguments_;
};

class SweepAtlas : public SweepCommand {
  Usage DescribeFamily() override {
    return {"sweep atlas", "Compare atlases with different numbers of charts",
            "orrery sweep atlas wake.npy --clusters 2,3,4,6,8 --rank 25",
            arguments_.Arguments(
                *request().mutable_atlas(),
                "none (the default), learned or galerkin: also time a run")};
  }

  absl::Status FinishOptions(Session& session) override {
    return arguments_.Finish(session, data(), *request().mutable_atlas());
  }

  std::string TextOf(const v1::SweepResult& result,
                     const v1::Layout& timing) const override {
    const v1::AtlasSweep& sweep = result.atlas();
    TableRows rows = {
        {"K", "squared error", "relative error", "distortion", "BIC"}};
    if (sweep.rows(0).has_survival_time()) rows[0].emplace_back("survives");
    for (const v1::AtlasSweepRow& row : sweep.rows()) {
      rows.push_back({std::to_string(row.clusters()),
                      fmt::format("{:.4g}", row.mean_squared_error()),
                      fmt::format("{:.3g}", row.mean_relative_error()),
                      fmt::format("{:.6g}", row.distortion()),
                      fmt::format("{:.7g}", row.bic())});
      if (!row.has_survival_time()) continue;
      rows.back().push_back(
          fmt::format("{} of {}", FormatDuration(row.survival_time(), timing),
                      FormatDuration(sweep.run_time(), timing)));
    }
    return fmt::format(
        "K = {} is the smallest with about the least error at rank {}, on {} "
        "held out{}\n{}",
        sweep.most_accurate_clusters(), sweep.rank(),
        Counted(sweep.held_out_snapshots(), "snapshot"),
        sweep.has_suggested_clusters()
            ? fmt::format(". The BIC's elbow is at K = {}",
                          sweep.suggested_clusters())
            : "",
        FormatTable(rows, "  "));
  }

  AtlasArguments arguments_;
};

TableRows Facts(const v1::AtlasModel& atlas, const v1::Layout& layout) {
  TableRows facts = {
      {"squared error",
       fmt::format("{:.4g} on the training data", atlas.local_error())}};
  if (atlas.clusters() == 1) return facts;
  facts[0][1] +=
      fmt::format(" (one global basis: {:.4g})", atlas.global_error());
  facts.push_back({"distortion", fmt::format("{:.6g}", atlas.distortion())});
  if (atlas.switches() > 0) {
    facts.push_back(
        {"switches",
         fmt::format("{}, after {} on average", atlas.switches(),
                     FormatDuration(atlas.mean_dwell_time(), layout))});
  }
  return facts;
}

// The likeliest charts to follow chart k: "3 (80%), 1 (20%)".
std::string Successors(const Matrix& transitions, int k) {
  constexpr int kShown = 3;
  std::vector<std::string> next;
  Vector left = k < transitions.rows() ? Vector(transitions.row(k)) : Vector();
  for (Index j = 0;
       std::ssize(next) < kShown && left.size() > 0 && left.maxCoeff(&j) > 0;) {
    next.push_back(
        fmt::format("{} ({:.0f}%)", j, 100 * std::exchange(left[j], 0)));
  }
  return fmt::to_string(fmt::join(next, ", "));
}

ModelTable ChartTable(const v1::AtlasModel& atlas) {
  TableRows rows = {{"chart", "snapshots", "modes", "energy kept", "leads to"}};
  const Matrix transitions = ToMatrix(atlas.transitions()).value_or(Matrix());
  // An imported summary may have lists of different lengths.
  const int charts = std::min({atlas.cluster_sizes_size(), atlas.ranks_size(),
                               atlas.energy_kept_size()});
  for (int k = 0; k < charts; ++k) {
    rows.push_back({std::to_string(k), std::to_string(atlas.cluster_sizes(k)),
                    std::to_string(atlas.ranks(k)),
                    fmt::format("{:.4f}%", 100 * atlas.energy_kept(k)),
                    Successors(transitions, k)});
  }
  return {std::move(rows), charts};
}

std::string NameOfDynamics(const v1::AtlasTrial& trial) {
  std::string name = trial.form();
  if (name.empty()) name = trial.degree() == 1 ? "linear" : "quadratic";
  if (name == "polynomial" || name == "continuous")
    name += fmt::format(" {}", trial.degree());
  if (trial.units() > 0) name += fmt::format(" {}", trial.units());
  if (trial.delays() > 1) name += fmt::format(", {} delays", trial.delays());
  if (trial.denoise()) name += ", filtered";
  return trial.guard() ? name + ", guarded" : name;
}

// The best setting that was tried with each number of charts, and with one
// chart in each form.
ModelTable TrialTable(const v1::AtlasSelection& selection,
                      const v1::Layout& layout) {
  std::map<std::pair<int64_t, std::string>, v1::AtlasTrial> best;
  for (const v1::AtlasTrial& trial : selection.trials()) {
    v1::AtlasTrial& kept =
        best.try_emplace(
                {trial.clusters(), trial.clusters() == 1 ? trial.form() : ""},
                trial)
            .first->second;
    if (trial.error() < kept.error()) kept = trial;
  }
  TableRows rows = {{"charts", "rank", "dynamics", "band", "error", "horizon"}};
  for (const auto& [key, trial] : best) {
    rows.push_back({std::to_string(trial.clusters()),
                    std::to_string(trial.rank()), NameOfDynamics(trial),
                    fmt::format("{:g}", trial.band()),
                    fmt::format("{:.3g}", trial.error()),
                    FormatDuration(trial.horizon(), layout)});
  }
  return {
      std::move(rows), std::ssize(best),
      fmt::format(
          "The best of the {} tried, by charts and form (--json lists all):",
          Counted(selection.trials_size(), "setting"))};
}

}  // namespace

FamilyText DescribeAtlas(const v1::Model& model) {
  const v1::AtlasModel& atlas = model.atlas();
  FamilyText text = {
      fmt::format("an atlas of {} of rank {}, {} dynamics",
                  Counted(atlas.clusters(), "chart"), atlas.rank(),
                  model.history() > 0 ? "with" : "without"),
      Facts(atlas, model.layout()),
      {ChartTable(atlas)}};
  if (atlas.has_selection()) {
    text.tables.push_back(TrialTable(atlas.selection(), model.layout()));
  }
  return text;
}

Commands AtlasCommands() { return Make<FitAtlas, SweepAtlas>(); }

}  // namespace orrery::cli
