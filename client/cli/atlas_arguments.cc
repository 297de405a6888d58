#include "client/cli/atlas_arguments.h"

namespace orrery::cli {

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
      {"--degree 1|2", Into(options, &Options::set_degree),
       "Linear or quadratic (default: chosen)"},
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

}  // namespace orrery::cli
