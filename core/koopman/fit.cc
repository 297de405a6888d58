#include "core/koopman/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/koopman/convergence.h"
#include "core/koopman/lifting.h"
#include "core/koopman/optimized.h"
#include "core/koopman/readout.h"
#include "core/koopman/rivals.h"
#include "core/koopman/search.h"
#include "core/koopman/spectrum.h"

namespace orrery::koopman {
namespace {

// With more features than this, the jackknife refits only within the span of
// the operator's directions.
constexpr Index kMostRefittedFeatures = 128;

// The operator, and the moments of the features that it acts on.
struct Solution {
  Operator op;
  Moments moments;
};

// Also sets `trial`, the same without the held-out pairs, if there are any.
absl::StatusOr<Solution> SolveAndScore(const Lifting& lifting,
                                       const EstimatorSettings& settings,
                                       Centering centering,
                                       const Progress& progress,
                                       Solution& trial, Summary& summary) {
  const HoldOut pairs = HoldOutPairs(lifting);
  Stage work(progress, "summing covariances", summary.pairs);
  ASSIGN_OR_RETURN(trial.moments, lifting.Accumulate(pairs.training, work));
  ASSIGN_OR_RETURN(const Moments held_out,
                   lifting.Accumulate(pairs.stretches, work));
  Solution solution = {{}, trial.moments};
  solution.moments += held_out;
  RETURN_IF_ERROR(
      TryParallelFor(held_out.count > 0 ? 2 : 1, [&](Index i) -> absl::Status {
        Solution& one = i == 0 ? solution : trial;
        ASSIGN_OR_RETURN(
            one.op,
            Estimate(one.moments.Average(centering.features), settings));
        return absl::OkStatus();
      }));
  if (trial.op.rank() > 0) {
    ASSIGN_OR_RETURN(summary.vamp_score,
                     VampScore(held_out.Project(trial.op.directions)));
  }
  if (solution.op.rank() == 0) {
    return InvalidArgument(
        "the snapshots that start a pair are all equal, so they say nothing of "
        "what comes next: give a longer recording");
  }
  return solution;
}

// Replaces the features by an orthonormal basis of the operator's directions.
void Narrow(Lifting& lifting, Solution& solution) {
  Matrix rows = solution.op.directions.transpose();
  OrthonormalizeRows(rows);
  const Matrix basis = rows.transpose();
  lifting = lifting.Combined(basis);
  solution.moments = solution.moments.Project(basis);
  solution.op.directions = Times(rows, solution.op.directions);
}

Regressors RegressorsOf(const Lifting& lifting, const Solution& solution,
                        Estimator estimator, Centering centering) {
  const Moments& moments = solution.moments;
  return {
      lifting, solution.op.directions,
      Reduced::Of(solution.op, moments, moments.Average(centering.features).xx,
                  estimator, centering)};
}

// A model without its decoder and spectrum. It uses up `found.next`.
absl::StatusOr<Model> Assemble(const Regressors& on, Associations& found,
                               const EmbeddedData& embedded) {
  Model model;
  model.lag = on.lifting.lag;
  model.extent = embedded.extent;
  model.embedding = on.lifting.embedding;
  model.dictionary = on.lifting.dictionary;
  model.encoder = on.lifting.Combined(on.directions).basis;
  model.step = on.psi.step;
  ASSIGN_OR_RETURN(model.readout,
                   on.psi.Readout(found.now[0], std::move(found.next[0])));
  if (found.now.size() > 1) {
    ASSIGN_OR_RETURN(model.observable,
                     on.psi.Readout(found.now[1], std::move(found.next[1])));
  }
  return model;
}

// Growth counts if it is clear of its error bar, and doubles a mode within the
// length of the recording.
void WarnOfGrowth(Summary& summary) {
  const SpectralLine& line = summary.spectrum.front();
  const double modulus = std::abs(line.eigenvalue);
  if (modulus - 1 < 2 * line.standard_error ||
      std::log2(modulus) * static_cast<double>(summary.pairs) < 1) {
    return;
  }
  summary.warnings.push_back(fmt::format(
      "a mode grows at the rate {:.3g}, so long forecasts will too, without "
      "bound. If the "
      "recording starts with a transient, leave that out with `rows`",
      line.growth_rate));
}

void RecordChoice(const Lifting& lifting, const EstimatorSettings& settings,
                  Summary& summary) {
  const Embedding& embedding = lifting.embedding;
  summary.estimator = settings.estimator;
  summary.alpha = settings.alpha;
  summary.delays = embedding.delays.count;
  summary.delay_spacing = embedding.delays.spacing;
  if (embedding.basis) summary.pod_rank = embedding.basis->rows();
  summary.feature_count = lifting.size();
  summary.pairs = CountRows(lifting.pairs());
}

// Trajectories too short for a pair say nothing of the dynamics.
void WarnOfShortRuns(const Snapshots& data, const Model& model,
                     Summary& summary) {
  const Index needed = model.history() + model.lag;
  const auto too_short = [&](Range extent) { return extent.size() < needed; };
  const auto first = std::ranges::find_if(data.extents(), too_short);
  if (first == data.extents().end()) return;
  summary.warnings.push_back(
      fmt::format("trajectories that give no pair, as one takes {} rows: {} of "
                  "{}, the first from {}",
                  needed, std::ranges::count_if(data.extents(), too_short),
                  data.extents().size(), data.DescribeRow(first->begin)));
}

// By regression on pairs of states.
absl::StatusOr<Fitted> FitOperator(const Snapshots& data,
                                   const EmbeddedData& embedded,
                                   const Options& options,
                                   const Progress& progress) {
  std::vector<Target> targets = {{data, embedded.extent.mean}};
  if (options.observable.has_value()) {
    ASSIGN_OR_RETURN(Extent extent,
                     MeasureExtent(*options.observable, progress));
    targets.push_back({*options.observable, std::move(extent.mean)});
  }

  Summary summary;
  summary.centered = options.centered();
  ASSIGN_OR_RETURN(Lifting lifting,
                   FitDictionary(embedded, options, progress, summary));
  ASSIGN_OR_RETURN(Choice choice,
                   ChooseSettings(lifting, options, progress, summary));
  lifting.embedding.delays = choice.delays;
  EstimatorSettings& settings = choice.settings;
  RecordChoice(lifting, settings, summary);

  const Centering centering = Centering::Of(options);
  Solution trial;
  ASSIGN_OR_RETURN(
      Solution solution,
      SolveAndScore(lifting, settings, centering, progress, trial, summary));
  const Index parts = embedded.complex ? 2 : 1;
  summary.complex = embedded.complex;
  summary.rank = std::max<Index>(1, solution.op.rank() / parts);
  if (solution.op.rank() < settings.rank &&
      (options.rank || options.features.kind != FeatureKind::kIdentity)) {
    summary.warnings.push_back(fmt::format(
        "the rank was lowered from {} to {}: the features have no more "
        "directions with over {:g} of the largest variance",
        settings.rank / parts, summary.rank, kNegligibleVariance));
  }
  settings.rank = solution.op.rank();
  Lifting narrowed = lifting;
  if (lifting.size() > kMostRefittedFeatures) Narrow(narrowed, solution);
  std::vector regressors = {
      RegressorsOf(narrowed, solution, settings.estimator, centering)};
  if (trial.op.rank() > 0) {
    Narrow(lifting, trial);
    regressors.push_back(
        RegressorsOf(lifting, trial, settings.estimator, centering));
    regressors.back().skipped = HoldOutPairs(lifting).stretches;
  }
  ASSIGN_OR_RETURN(std::vector<Associations> found,
                   AssociatePairs(regressors, targets, progress));
  std::optional<Model> finalist;
  if (found.size() > 1) {
    ASSIGN_OR_RETURN(finalist, Assemble(regressors[1], found[1], embedded));
    found.pop_back();
  }
  ASSIGN_OR_RETURN(Model model, Assemble(regressors[0], found[0], embedded));
  Reduced& psi = regressors[0].psi;
  Association& state = found[0].now[0];
  const Matrix overlaps = TimesTransposed(state.covariance, state.covariance);
  ASSIGN_OR_RETURN(model.decoder, psi.Decoder(std::move(state)));

  const Moments moments = solution.moments.Project(solution.op.directions);
  const auto describe = [&]() -> absl::StatusOr<std::vector<SpectralLine>> {
    RETURN_IF_ERROR(SetEigenfunctions(psi, moments, model));
    return DescribeSpectrum(
        model, moments, overlaps,
        static_cast<double>(model.lag) * data.layout().step());
  };
  ASSIGN_OR_RETURN(summary.spectrum, describe());
  RETURN_IF_ERROR(progress.Report("estimating errors", 0));
  RETURN_IF_ERROR(SetStandardErrors(found[0].blocks, settings, centering,
                                    summary.spectrum));
  ASSIGN_OR_RETURN(const bool changed,
                   options.centered() && !options.textbook()
                       ? Neutralize(model, summary.spectrum, moments, psi)
                       : false);
  if (changed) {
    model.step = psi.step;
    ASSIGN_OR_RETURN(std::vector<SpectralLine> spectrum, describe());
    CopyStandardErrors(summary.spectrum, spectrum);
    summary.spectrum = std::move(spectrum);
  }
  return Fitted{std::move(model), std::move(summary), std::move(finalist)};
}

absl::StatusOr<Fitted> FitOptimized(const Snapshots& data,
                                    const EmbeddedData& embedded,
                                    Options options, const Progress& progress) {
  options.estimator.reset();
  ASSIGN_OR_RETURN(const Fitted first,
                   FitOperator(data, embedded, options, progress));
  ASSIGN_OR_RETURN(std::optional<Fitted> fitted,
                   Optimize(first, embedded, options.rank, 1, progress));
  if (!fitted) {
    return InvalidArgument(
        "no exponential stands out of the noise in whole trajectories: leave "
        "out `estimator`");
  }
  fitted->summary.choices.clear();
  return *std::move(fitted);
}

// A dictionary is for the spectrum, so it takes a lag at which that has
// converged. The state's own values are also for forecasts, whose step stays
// the data's.
absl::Status ConvergeLag(const Snapshots& data, const EmbeddedData& embedded,
                         Options options, const Progress& progress,
                         Fitted& fitted) {
  if (options.textbook()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto longer, FindLongerTimeScale(fitted, data));
  if (!longer) return absl::OkStatus();
  if (options.lag || options.features.kind == FeatureKind::kIdentity) {
    fitted.summary.warnings.push_back(
        fmt::format("the time scales have not converged with the lag: the "
                    "slowest is about {:.3g} at `lag={}`",
                    longer->rows * data.layout().step(), longer->lag));
    return absl::OkStatus();
  }
  options.lag = longer->lag;
  ASSIGN_OR_RETURN(fitted, FitOperator(data, embedded, options, progress));
  fitted.summary.choices.push_back(fmt::format(
      "lag {}: the shortest at which the slowest time scale has stopped rising",
      longer->lag));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Fitted> Fit(const Snapshots& data, const Options& options,
                           const Progress& progress) {
  RETURN_IF_ERROR(Validate(options, data));
  ASSIGN_OR_RETURN(const EmbeddedData embedded, Embed(data, options, progress));
  ASSIGN_OR_RETURN(Fitted fitted,
                   options.optimized()
                       ? FitOptimized(data, embedded, options, progress)
                       : FitOperator(data, embedded, options, progress));
  if (options.features.kind == FeatureKind::kIdentity && options.centered() &&
      !embedded.complex && options.step() == 1 && !options.estimator &&
      !options.alpha && !options.rank && !options.delays &&
      !options.delay_spacing && !options.observable) {
    RETURN_IF_ERROR(TryRivals(data, embedded, options.seed, progress, fitted));
  }
  RETURN_IF_ERROR(ConvergeLag(data, embedded, options, progress, fitted));
  WarnOfGrowth(fitted.summary);
  WarnOfShortRuns(data, fitted.model, fitted.summary);
  return fitted;
}

}  // namespace orrery::koopman
