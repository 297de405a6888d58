#include "client/cli/atlas_arguments.h"

namespace orrery::cli {

std::vector<Argument> AtlasArguments::Arguments(
    const std::string& dynamics_help) {
  return {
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
      {"--dynamics KIND", options_.mutable_dynamics(), dynamics_help},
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

absl::StatusOr<v1::AtlasOptions> AtlasArguments::Read(
    Session& session, const DataArguments& data) const {
  v1::AtlasOptions options = options_;
  if (rank_) options.set_rank(*rank_);
  if (overlap_) options.set_overlap(*overlap_);
  options.set_transition_snapshots(transition_snapshots_);
  options.set_curved(curved_);
  options.mutable_system_settings()->Assign(settings_.begin(), settings_.end());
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
                     data.ShareAlongside(session, features_));
  }
  return options;
}

}  // namespace orrery::cli
