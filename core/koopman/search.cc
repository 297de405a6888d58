#include "core/koopman/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/evaluate/split.h"
#include "core/koopman/folds.h"
#include "fmt/format.h"

namespace orrery::koopman {
namespace {

constexpr Index kFolds = 5;
constexpr Index kFewestPairs = 15;
// The search works on at most this many pairs and combinations of features.
constexpr Index kSearchPairs = 20'000;
constexpr Index kSearchFeatures = 256;
constexpr Index kSearchRanks[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,
                                  10, 12, 14, 16, 20, 24, 32, 48, 64};
// Squared errors below this share of the variance are all equally good.
constexpr double kErrorFloor = 1e-8;
// What a candidate must gain, in the logarithm of the squared error, to double
// its rank or its delays, or to be later in the list of methods.
constexpr double kRankPrice = 0.03;
constexpr double kDelayPrice = 0.015;
constexpr double kMethodPrice = 0.003;

// An estimator, and a penalty as a share of the features' summed variances.
struct Method {
  Estimator estimator;
  double relative_alpha;
};

bool IsIdentity(const Options& options) {
  return options.features.kind == FeatureKind::kIdentity;
}

// The simplest comes first.
std::vector<Method> ListMethods(const Options& options) {
  using enum Estimator;
  const Estimator given = options.estimator.value_or(kReducedRank);
  if (options.features.kind == FeatureKind::kNeural) return {{given, 1e-6}};
  if (options.alpha.has_value()) return {{given, 0}};
  if (!IsIdentity(options)) {
    return {{given, 1e-10},
            {given, 1e-8},
            {given, 1e-6},
            {given, 1e-4},
            {given, 1e-2}};
  }
  if (options.estimator.has_value()) return {{given, 0}};
  return {{kPrincipalComponent, 0},
          {kTotalLeastSquares, 0},
          {kReducedRank, 0},
          {kReducedRank, 1e-6},
          {kReducedRank, 1e-3}};
}

// A complex eigenvalue takes two real directions.
std::vector<Index> ListRanks(const Options& options, const Lifting& lifting) {
  const Index features = lifting.size();
  const Index parts = lifting.complex ? 2 : 1;
  if (options.rank.has_value()) return {parts * *options.rank};
  // A small dictionary is used whole: it is what the user asked to see.
  const FeatureKind kind = options.features.kind;
  if (kind == FeatureKind::kNeural ||
      (!IsIdentity(options) && kind != FeatureKind::kKernel &&
       kind != FeatureKind::kNystroem && features <= 64)) {
    return {features};
  }
  std::vector<Index> ranks;
  for (const Index rank : kSearchRanks) {
    if (ranks.empty() || ranks.back() < features)
      ranks.push_back(std::min(parts * rank, features));
  }
  // At full rank, it is the autoregression of all columns together.
  if (IsIdentity(options) && !lifting.embedding.basis &&
      ranks.back() < features && features <= kSearchFeatures) {
    ranks.push_back(features);
  }
  return ranks;
}

bool SearchesDelays(const Options& options) {
  return IsIdentity(options) && !options.delays.has_value() &&
         !(options.textbook() && options.rank.has_value());
}

// Windows of doubling length, up to `longest` rows: of consecutive snapshots
// and, for data that is sampled finely, of spaced ones.
std::vector<Delays> ListDelays(const Options& options, Index coordinates,
                               Index memory, Index longest) {
  std::vector<Delays> list = {GivenDelays(options)};
  if (!SearchesDelays(options)) return list;
  std::vector<Index> spacings = {list[0].spacing};
  if (!options.delay_spacing.has_value() && memory >= 16)
    spacings.push_back(memory / 4);
  for (const Index spacing : spacings) {
    for (Delays delays = {2, spacing};
         delays.span() <= longest && delays.count <= 128 &&
         delays.count * coordinates <= kSearchFeatures;
         delays.count *= 2) {
      list.push_back(delays);
    }
  }
  return list;
}

struct Candidate {
  Choice choice;
  // The mean over the forecasts' lengths of the logarithm of the squared error,
  // as a share of the variance, with the prices added.
  double cost = std::numeric_limits<double>::infinity();
};

// Cross-validates every method and rank on one window of delays at a time.
class CrossValidation {
 public:
  // Forecasts of 1, 2, 4, ... steps count, in that many `lengths`.
  CrossValidation(const Options& options, std::vector<Fold> folds,
                  Index lengths)
      : options_(options),
        centering_(Centering::Of(options)),
        methods_(ListMethods(options)),
        folds_(std::move(folds)),
        lengths_(lengths) {}

  absl::StatusOr<Candidate> Best(Lifting lifting, Stage& work) const;

 private:
  // The features' summed variances. Turns many features into their leading
  // principal components.
  absl::StatusOr<double> Condense(const Runs& pairs, Lifting& lifting,
                                  Stage& work) const;
  double Alpha(const Method& method, double variance) const {
    return options_.alpha.value_or(method.relative_alpha * variance);
  }
  // (methods × ranks, lengths): the summed squared errors in a fold.
  absl::StatusOr<Matrix> Errors(const Lifting& lifting, const Fold& fold,
                                const Moments& rest,
                                const std::vector<Index>& ranks,
                                double variance) const;

  const Options& options_;
  Centering centering_;
  std::vector<Method> methods_;
  std::vector<Fold> folds_;
  Index lengths_;
};

absl::StatusOr<double> CrossValidation::Condense(const Runs& pairs,
                                                 Lifting& lifting,
                                                 Stage& work) const {
  ASSIGN_OR_RETURN(const Moments all, lifting.Accumulate(pairs, work));
  Matrix xx = all.Average(centering_.features).xx;
  const double variance = xx.trace();
  if (lifting.size() > kSearchFeatures && std::isfinite(variance)) {
    ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                     DecomposeSymmetric(std::move(xx)));
    const Index kept =
        std::clamp((lifting.complex ? 2 : 1) * options_.rank.value_or(0),
                   kSearchFeatures, lifting.size());
    lifting = lifting.Combined(eigen.vectors.topRows(kept).transpose());
  }
  return variance;
}

absl::StatusOr<Matrix> CrossValidation::Errors(const Lifting& lifting,
                                               const Fold& fold,
                                               const Moments& rest,
                                               const std::vector<Index>& ranks,
                                               double variance) const {
  const Index p = lifting.size();
  const Index n = lifting.coordinates.cols();
  Matrix errors =
      Matrix::Zero(std::ssize(methods_) * std::ssize(ranks), lengths_);
  if (fold.Counts(lengths_)[0] == 0 || rest.count == 0) return errors;
  const Moments features = rest.Leading(p);
  const Covariances covariances = features.Average(centering_.features);
  ASSIGN_OR_RETURN(const Estimators estimators,
                   Estimators::Create(covariances));
  ASSIGN_OR_RETURN(const Matrix starts, fold.ReadStarts(lifting));
  const auto associate = [&](const Operator& op, const Matrix& sums,
                             const Vector& mean) {
    return Association{
        mean.tail(n),
        TransposedTimes(op.directions, sums.topRightCorner(p, n)) / rest.count};
  };
  errors.setConstant(std::numeric_limits<double>::infinity());
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(methods_), [&](Index m) -> absl::Status {
        const Estimator estimator = methods_[m].estimator;
        ASSIGN_OR_RETURN(
            const std::vector<Operator> operators,
            estimators.Solve(estimator, Alpha(methods_[m], variance), ranks));
        for (Index r = 0; r < std::ssize(ranks); ++r) {
          const Operator& op = operators[r];
          const Index row = m * std::ssize(ranks) + r;
          if (op.rank() == 0) continue;
          if (r > 0 && op.rank() == operators[r - 1].rank() &&
              op.rank() == estimators.supported()) {
            errors.row(row) = errors.row(row - 1);
            continue;
          }
          const Reduced psi =
              Reduced::Of(op, features, covariances.xx, estimator, centering_);
          ASSIGN_OR_RETURN(
              const Affine readout,
              psi.Readout(associate(op, rest.sums.xx, rest.mean_x),
                          associate(op, rest.sums.xy, rest.mean_y)));
          errors.row(row) = fold.Errors(Times(starts, op.directions), psi.step,
                                        readout, lengths_);
        }
        return absl::OkStatus();
      }));
  return errors;
}

absl::StatusOr<Candidate> CrossValidation::Best(Lifting lifting,
                                                Stage& work) const {
  const Progress quiet;
  Stage reading(quiet, "", 1);
  const Runs pairs = ThinRuns(lifting.pairs(), kSearchPairs);
  const std::vector<Index> ranks = ListRanks(options_, lifting);
  ASSIGN_OR_RETURN(const double variance, Condense(pairs, lifting, reading));
  lifting.with_coordinates = true;
  std::vector<Moments> parts;
  Moments all;
  Vector counts = Vector::Zero(lengths_);
  for (const Fold& fold : folds_) {
    ASSIGN_OR_RETURN(
        parts.emplace_back(),
        lifting.Accumulate(Intersect(pairs, fold.rows()), reading));
    all += parts.back();
    counts += fold.Counts(lengths_);
  }
  const auto in_fold = [&](Index f) -> absl::StatusOr<Matrix> {
    RETURN_IF_ERROR(work.Advance(1));
    return Errors(lifting, folds_[f], SumWithout(parts, f), ranks, variance);
  };
  ASSIGN_OR_RETURN(const Matrix errors,
                   ParallelSum<Matrix>({0, kFolds}, in_fold));

  const Index lengths = (counts.array() > 0).count();
  const double spread =
      all.sums.yy.diagonal().tail(lifting.coordinates.cols()).sum() / all.count;
  const Delays delays = lifting.embedding.delays;
  Candidate best;
  for (Index row = 0; row < errors.rows(); ++row) {
    const Index m = row / std::ssize(ranks);
    const Index rank = ranks[row % std::ssize(ranks)];
    const double log_error =
        (errors.row(row).array() / counts.array() / spread + kErrorFloor)
            .head(lengths)
            .log()
            .mean();
    const double cost = log_error + kRankPrice * std::log2(rank) +
                        kDelayPrice * std::log2(delays.count) +
                        kMethodPrice * static_cast<double>(m);
    if (cost < best.cost) {
      best = {
          {delays, {methods_[m].estimator, Alpha(methods_[m], variance), rank}},
          cost};
    }
  }
  return best;
}

std::string ExplainChoice(const Candidate& best, const Options& options,
                          bool complex, Index most_steps) {
  const Delays& delays = best.choice.delays;
  const EstimatorSettings& settings = best.choice.settings;
  std::vector<std::string> parts;
  if (SearchesDelays(options))
    parts.push_back(fmt::format("delays {}", delays.count));
  if (SearchesDelays(options) && delays.spacing > 1) {
    parts.push_back(fmt::format("delay spacing {}", delays.spacing));
  }
  if (!options.rank)
    parts.push_back(fmt::format("rank {}", settings.rank / (complex ? 2 : 1)));
  if (!options.estimator) parts.emplace_back(ToString(settings.estimator));
  if (!options.alpha)
    parts.push_back(fmt::format("alpha {:.3g}", settings.alpha));
  return fmt::format(
      "{}: the simplest near the best at forecasting held-out stretches up to "
      "{} steps ahead",
      fmt::join(parts, ", "), most_steps);
}

// The first method at the highest rank.
absl::StatusOr<Choice> PlainChoice(const Lifting& lifting,
                                   const Options& options) {
  const Method method = ListMethods(options)[0];
  double alpha = options.alpha.value_or(0);
  if (!options.alpha.has_value() && method.relative_alpha > 0) {
    const Progress quiet;
    Stage reading(quiet, "", 1);
    ASSIGN_OR_RETURN(
        const Moments all,
        lifting.Accumulate(ThinRuns(lifting.pairs(), kSearchPairs), reading));
    alpha = method.relative_alpha * all.Average(false).xx.trace();
  }
  return Choice{lifting.embedding.delays,
                {method.estimator, alpha, ListRanks(options, lifting).back()}};
}

}  // namespace

absl::StatusOr<Choice> ChooseSettings(const Lifting& lifting,
                                      const Options& options,
                                      const Progress& progress,
                                      Summary& summary) {
  if (!SearchesDelays(options) && ListMethods(options).size() == 1 &&
      ListRanks(options, lifting).size() == 1) {
    return PlainChoice(lifting, options);
  }
  const Runs pairs = lifting.pairs();
  const Index count = CountRows(pairs);
  if (count < kFewestPairs) {
    summary.warnings.push_back(fmt::format(
        "there are only {} pairs of snapshots, too few to hold any out, so the "
        "options that were not given were not tested",
        count));
    return PlainChoice(lifting, options);
  }

  const Index longest =
      std::max<Index>(1, std::ranges::max(pairs, {}, &Range::size).size() / 3);
  ASSIGN_OR_RETURN(const Index memory, DecorrelationRows(lifting, longest));
  const std::vector<Delays> windows =
      ListDelays(options, lifting.coordinates.cols(), memory, longest);
  const Index span = std::ranges::max(windows, {}, &Delays::span).span();
  // Several periods of an oscillation, or as far as half of a fold's starts can
  // be followed.
  const Index most_steps = std::bit_floor<uint64_t>(std::max<Index>(
      1, std::min({32 * memory, 2 * longest, count / kFolds * 3 / 4}) /
             lifting.lag));
  std::vector<Fold> folds;
  for (const Runs& part : SplitEvenly(pairs, kFolds)) {
    ASSIGN_OR_RETURN(
        folds.emplace_back(),
        Fold::Create(lifting, {part.front().begin, part.back().end}, span,
                     most_steps));
  }
  const CrossValidation validation(
      options, std::move(folds),
      static_cast<Index>(std::bit_width<uint64_t>(most_steps)));

  Stage work(progress, "choosing settings", kFolds * std::ssize(windows));
  Candidate best;
  for (const Delays delays : windows) {
    Lifting delayed = lifting;
    delayed.embedding.delays = delays;
    ASSIGN_OR_RETURN(const Candidate candidate,
                     validation.Best(std::move(delayed), work));
    if (candidate.cost < best.cost) best = candidate;
  }
  if (!std::isfinite(best.cost)) {
    summary.warnings.emplace_back(
        "no model could forecast the held-out stretches, so the options that "
        "were not given were not tested");
    return PlainChoice(lifting, options);
  }
  summary.choices.push_back(
      ExplainChoice(best, options, lifting.complex, most_steps));
  return best.choice;
}

}  // namespace orrery::koopman
