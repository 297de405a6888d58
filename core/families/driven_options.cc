#include "core/families/driven_options.h"

#include "core/koopman/lifting.h"

namespace orrery {
namespace {

absl::Status RefuseGiven(
    std::initializer_list<std::pair<const char*, bool>> options) {
  for (const auto& [name, given] : options) {
    if (!given) continue;
    return InvalidArgument(
        "`{}` cannot be used with inputs or parameters: leave it out", name);
  }
  return absl::OkStatus();
}

absl::StatusOr<driven::Lift> FitLift(const koopman::Options& options,
                                     const Snapshots& data,
                                     const Progress& progress) {
  RETURN_IF_ERROR(koopman::Validate(options, data));
  ASSIGN_OR_RETURN(const koopman::EmbeddedData embedded,
                   koopman::Embed(data, options, progress));
  koopman::Summary unused;
  ASSIGN_OR_RETURN(koopman::Lifting lifting,
                   koopman::FitDictionary(embedded, options, progress, unused));
  const auto& [basis, origin, scale, delays] = embedded.embedding;
  Matrix matrix = scale.asDiagonal();
  if (basis) matrix = TransposedTimes(*basis, matrix);
  return driven::Lift{{std::move(matrix), -origin.cwiseProduct(scale)},
                      std::move(lifting.dictionary)};
}

}  // namespace

absl::StatusOr<driven::Options> ToDriven(const atlas::Options& options) {
  using atlas::Form;
  RETURN_IF_ERROR(RefuseGiven(
      {{"dynamics", options.dynamics != atlas::DynamicsKind::kLearned},
       {"system", !options.system.empty() || !options.system_settings.empty()},
       {"periodic_axes", !options.periodic_axes.empty()},
       {"form", options.NeedsWaves()},
       {"kmeans", options.kmeans != KMeansMethod::kFull},
       {"cluster_space",
        !std::holds_alternative<atlas::PhysicalSpace>(options.cluster_space)},
       {"weights", options.weights.size() > 0},
       {"overlap", options.overlap != 1},
       {"transition_snapshots", options.transition_snapshots},
       {"curved", options.curved},
       {"denoise", options.denoise.has_value()},
       {"band", options.band.has_value()}}));
  return driven::Options{
      .form = options.form == Form::kPolynomial   ? driven::Form::kPolynomial
              : options.form == Form::kTanh       ? driven::Form::kTanh
              : options.form == Form::kContinuous ? driven::Form::kContinuous
                                                  : driven::Form::kAny,
      .rank = options.rank,
      .delays = options.delays,
      .degree = options.degree,
      .units = options.units,
      .clusters = options.clusters.value_or(1),
      .linear_penalty = options.linear_penalty,
      .quadratic_penalty = options.quadratic_penalty,
      .effort = options.effort,
      .seed = options.seed};
}

absl::StatusOr<driven::Options> ToDriven(const koopman::Options& options) {
  const bool lifted = options.features.kind != FeatureKind::kIdentity;
  RETURN_IF_ERROR(RefuseGiven({{"estimator", options.estimator.has_value()},
                               {"lag", options.lag > 1},
                               {"delay_spacing", options.delay_spacing > 1},
                               {"center", options.center == false},
                               {"observable", options.observable.has_value()},
                               {"pod_rank", options.pod_rank && !lifted},
                               {"domain", options.domain && !lifted},
                               {"gamma", options.gamma && !lifted},
                               {"periodic", options.periodic && !lifted}}));
  driven::Options given = {.linear = true,
                           .rank = options.rank,
                           .linear_penalty = options.alpha,
                           .seed = options.seed};
  if (options.delays) given.delays = *options.delays == 0 ? 1 : *options.delays;
  given.own_units = options.domain || options.gamma || options.periodic;
  koopman::Options of_one_row = options;
  of_one_row.delays = 1;
  if (lifted) given.lift = std::bind_front(FitLift, of_one_row);
  return given;
}

}  // namespace orrery
