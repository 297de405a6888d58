// fit atlas, and how an atlas is shown.

#include "client/cli/fit_command.h"
#include "client/cli/model_text.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

class FitAtlas : public FitCommand {
  Usage DescribeFamily() override {
    return Usage{
        "fit atlas",
        "Local charts with their own dynamics, for accurate fields",
        "orrery fit atlas wake wake.npy --dt 0.1 --clusters 5 --rank 25"}
        .With(GeometryArguments())
        .With(DynamicsArguments());
  }

  std::vector<Argument> GeometryArguments() {
    return {
        {"--clusters K", &clusters_,
         "The number of charts (default: chosen from the data)"},
        {"--rank R", &rank_,
         "The modes in a chart (default: chosen from the data)"},
        {"--kmeans METHOD", options_.mutable_kmeans(),
         "full (the default), minibatch or warmstart"},
        {"--cluster-space SPACE", options_.mutable_cluster_space(),
         "physical (the default), pod-lossless, pod-r or probes:16"},
        {"--cluster-features FILE", &features_,
         "Cluster by these features, a row for each snapshot"},
        {"--weights FILE", &weights_, "A quadrature weight for each point"},
        {"--overlap TAU", &overlap_,
         "Snapshots also train charts up to TAU times as far as the nearest"},
        {"--transition-snapshots", &transition_snapshots_,
         "The first snapshot after an exit also trains the chart"},
        {"--curved", &curved_, "Add a quadratic term to each chart"},
    };
  }

  std::vector<Argument> DynamicsArguments() {
    return {
        {"--dynamics KIND", options_.mutable_dynamics(),
         "learned (the default), galerkin, or none: only project"},
        {"--system SYSTEM", options_.mutable_system(),
         "For galerkin: the system that made the data"},
        {"--set KEY=VALUE", &settings_, "That system's settings"},
        {"--degree 1|2", &degree_, "Linear or quadratic (default: chosen)"},
        {"--linear-penalty X", &linear_penalty_,
         "A relative ridge penalty (default: chosen)"},
        {"--quadratic-penalty X", &quadratic_penalty_,
         "A relative ridge penalty (default: chosen)"},
        {"--band TAU", &band_,
         "Like --overlap, for the dynamics (default: chosen)"},
        {"--effort X", &effort_, "Scales the work of choosing (default 1)"},
    };
  }

  absl::Status SetOptions(Session& session, v1::FitRequest& request) override {
    v1::AtlasOptions& options = *request.mutable_atlas() = options_;
    if (clusters_) options.set_clusters(*clusters_);
    if (rank_) options.set_rank(*rank_);
    if (overlap_) options.set_overlap(*overlap_);
    options.set_transition_snapshots(transition_snapshots_);
    options.set_curved(curved_);
    options.mutable_system_settings()->Assign(settings_.begin(),
                                              settings_.end());
    if (degree_) options.set_degree(*degree_);
    if (linear_penalty_) options.set_linear_penalty(*linear_penalty_);
    if (quadratic_penalty_) options.set_quadratic_penalty(*quadratic_penalty_);
    if (band_) options.set_band(*band_);
    if (effort_) options.set_effort(*effort_);
    if (!weights_.empty()) {
      ASSIGN_OR_RETURN(*options.mutable_weights(), ReadValues(weights_));
    }
    if (!features_.empty()) {
      ASSIGN_OR_RETURN(*options.mutable_cluster_features(),
                       data().ShareAlongside(session, features_));
    }
    return absl::OkStatus();
  }

  v1::AtlasOptions options_;  // Those that are plain text.
  std::optional<int64_t> clusters_;
  std::optional<int64_t> rank_;
  std::string features_;
  std::string weights_;
  std::optional<double> overlap_;
  bool transition_snapshots_ = false;
  bool curved_ = false;
  std::vector<std::string> settings_;
  std::optional<int64_t> degree_;
  std::optional<double> linear_penalty_;
  std::optional<double> quadratic_penalty_;
  std::optional<double> band_;
  std::optional<double> effort_;
};

TableRows Facts(const v1::AtlasModel& atlas) {
  TableRows facts;
  if (atlas.has_selection()) {
    const v1::AtlasSelection& selection = atlas.selection();
    facts.push_back(
        {"forecast error",
         fmt::format("{:.3g} in held-out runs of {:g} time units (always the "
                     "mean: {:.3g})",
                     selection.chosen().error(), selection.run_time(),
                     selection.mean_error())});
    facts.push_back(
        {"horizon", fmt::format("{:.4g}", selection.chosen().horizon())});
  }
  facts.push_back({"squared error",
                   fmt::format("{:.4g} on the training data (one global basis: "
                               "{:.4g})",
                               atlas.local_error(), atlas.global_error())});
  facts.push_back({"distortion", fmt::format("{:.6g}", atlas.distortion())});
  if (atlas.switches() > 0) {
    facts.push_back(
        {"switches", fmt::format("{}, after {:.4g} time units on average",
                                 atlas.switches(), atlas.mean_dwell_time())});
  }
  return facts;
}

std::string ChartTable(const v1::AtlasModel& atlas) {
  TableRows rows = {{"chart", "snapshots", "modes", "energy kept"}};
  // An imported summary may have lists of different lengths.
  const int charts = std::min({atlas.cluster_sizes_size(), atlas.ranks_size(),
                               atlas.energy_kept_size()});
  for (int k = 0; k < charts; ++k) {
    rows.push_back({std::to_string(k), std::to_string(atlas.cluster_sizes(k)),
                    std::to_string(atlas.ranks(k)),
                    fmt::format("{:.4f}%", 100 * atlas.energy_kept(k))});
  }
  return FormatTable(rows, "  ");
}

}  // namespace

FamilyText DescribeAtlas(const v1::Model& model) {
  const v1::AtlasModel& atlas = model.atlas();
  FamilyText text = {
      fmt::format("an atlas of {} of rank {}, {} dynamics",
                  Counted(atlas.clusters(), "chart"), atlas.rank(),
                  model.history() > 0 ? "with" : "without"),
      Facts(atlas), "\n" + ChartTable(atlas)};
  if (!atlas.choices().empty()) {
    text.details += fmt::format("\n{}\n", fmt::join(atlas.choices(), "\n"));
  }
  return text;
}

void AddAtlasCommands(Commands& commands) {
  commands.push_back(std::make_unique<FitAtlas>());
}

}  // namespace orrery::cli
