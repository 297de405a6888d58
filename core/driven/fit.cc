#include "core/driven/fit.h"

#include <algorithm>
#include <utility>

#include "core/cluster/clustering.h"
#include "core/data/views.h"
#include "core/driven/excitation.h"
#include "core/driven/search.h"

namespace orrery::driven {
namespace {

// The searches' factorizations, Gram matrices and samples.
constexpr double kWorkspaceValues = 3e7;

// With a lift, `rank` counts the features too.
Index ModesFor(const Options& options) {
  return options.lift ? std::min(options.rank.value_or(kUsualRank), kUsualRank)
                      : options.rank.value_or(kUsualRank);
}

// (K, R), or empty for one chart.
absl::StatusOr<Matrix> FindCentroids(const Snapshots& data,
                                     const Series& series,
                                     const Options& options,
                                     const Progress& progress) {
  if (options.clusters == 1) return Matrix();
  RETURN_IF_ERROR(CheckClusterable(data, options.clusters));
  ASSIGN_OR_RETURN(const Compression compression,
                   Compression::Create(WithValues(data, series.coordinates),
                                       kUsualRank, options.seed, progress));
  ASSIGN_OR_RETURN(
      Clustering clustering,
      Cluster(compression, {.clusters = options.clusters, .seed = options.seed},
              progress));
  return std::move(clustering.centroids);
}

Summary Summarize(const Choice& choice) {
  const Structure& structure = choice.structure;
  Summary summary;
  summary.form = choice.map.layer.size() > 0 ? "tanh"
                 : structure.continuous      ? "continuous"
                 : structure.degree > 1      ? "polynomial"
                 : structure.bilinear        ? "bilinear"
                                             : "linear";
  summary.degree = structure.degree;
  if (choice.map.inputs > 0) summary.input_delays = structure.InputRows();
  summary.dead_times = structure.dead_times;
  summary.dead_times.resize(choice.map.inputs);
  summary.refined = choice.refined;
  summary.choices.push_back(fmt::format(
      "{} dynamics, {}: {}", summary.form,
      choice.refined == 0 ? "by least squares"
      : choice.refined == 1
          ? "with their simulation error minimized"
          : fmt::format("as the mean of {} fits of the simulation error",
                        choice.refined),
      choice.cross_validated
          ? "the held-out rows are few, but it runs best when each fifth of "
            "the data is held out in turn"
          : "nothing smaller runs as well on held-out data"));
  if (choice.map.parameters == 0) return summary;
  constexpr const char* kSchedules[] = {"the parameters",
                                        "the parameters' reciprocals",
                                        "the parameters and their products",
                                        "the parameters and their reciprocals"};
  summary.choices.push_back(
      fmt::format("{} multiply {}", kSchedules[structure.schedule],
                  structure.schedule_all ? "all terms" : "the linear terms"));
  return summary;
}

}  // namespace

absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress) {
  RETURN_IF_ERROR(Validate(options, data));
  std::optional<Lift> lift;
  if (options.lift) {
    ASSIGN_OR_RETURN(lift, options.lift(data, progress));
  }
  ASSIGN_OR_RETURN(const Frame frame,
                   FitFrame(data, ModesFor(options), std::move(lift),
                            options.seed, progress));
  ASSIGN_OR_RETURN(const Series series, Series::Of(data, frame, progress));
  ASSIGN_OR_RETURN(const Matrix centroids,
                   FindCentroids(data, series, options, progress));
  const std::optional<HoldOut> split = PlanHoldOut(data);
  ASSIGN_OR_RETURN(Choice choice,
                   Search(series, split, centroids, options, progress));
  const Frame kept = frame.Truncated(choice.map.observed);
  Fitted fitted = {{kept, choice.map, options.linear}, Summarize(choice)};
  if (choice.finalist)
    fitted.finalist = {kept, *std::move(choice.finalist), options.linear};
  fitted.summary.steps = data.rows() - std::ssize(data.extents());
  fitted.summary.warnings = WarnOfDullDrivers(series, frame.drivers);
  if (!split) {
    fitted.summary.warnings.push_back(fmt::format(
        "{} snapshots are too few to hold any out, so the model's error is "
        "unknown",
        data.rows()));
  }
  return fitted;
}

double FitBytes(const Options& options, const Snapshots& data) {
  const auto modes = static_cast<double>(
      std::min(data.cols(), ModesFor(options) + 16) + (options.lift ? 128 : 0));
  const auto inputs = static_cast<double>(data.layout().drivers.inputs.size());
  const bool large =
      options.lift || options.rank || options.delays || options.degree;
  return sizeof(double) *
         (kWorkspaceValues * (large ? 8 : 1) +
          static_cast<double>(data.rows()) * (modes + 3 * inputs + 4) +
          8 * modes * static_cast<double>(data.cols()));
}

}  // namespace orrery::driven
