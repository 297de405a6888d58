#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "core/atlas/dynamics/local_terms.h"
#include "core/atlas/dynamics/rates.h"
#include "core/atlas/dynamics/refine.h"
#include "core/atlas/options.h"
#include "core/data/array_reader.h"
#include "core/flat/operations.h"
#include "core/linalg/least_squares.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

// A term goes unless the squared error of the rates would grow by more than
// these shares: of itself, and of the rates' own mean square.
constexpr double kLeastGain = 0.01;
constexpr double kLeastShare = 1e-9;
// Keeps terms apart that the data cannot tell, relative to their sizes.
constexpr double kSmoothPenalty = 1e-14;

class SmoothDynamics : public Tunable {
 public:
  // The coefficients are (terms, variables).
  SmoothDynamics(std::shared_ptr<const LocalTerms> terms, Tuning tuning)
      : terms_(std::move(terms)),
        tuning_(std::move(tuning)),
        integrator_(terms_->amplitudes().Integrate(
            std::bind_front(&SmoothDynamics::LinearRate, this),
            tuning_.substeps)) {}

  Index Step(Index /*k*/, Matrix& a, Workspace& /*workspace*/) const override {
    integrator_.Step(a, [&](const Matrix& at) {
      return terms_->Nonlinear(at, tuning_.coefficients);
    });
    return 0;
  }

  void Lower(Index /*k*/, flat::Value a) const override {
    integrator_.Lower(a, [&](flat::Value at) {
      return terms_->Lower(at, tuning_.coefficients);
    });
  }

  std::string_view tag() const override { return kSmoothTag; }

  void Save(Index /*rank*/, NamedArrays& arrays) const override {
    terms_->amplitudes().Save(arrays);
    std::vector<Index> table;
    for (LocalTerm term : terms_->terms()) {
      term.resize(kMostFactors, {-1});
      for (const auto& [variable, orders] : term)
        table.insert(table.end(), {variable, orders[0], orders[1], orders[2]});
    }
    arrays["smooth_terms"] = {{tuning_.coefficients.rows(), kMostFactors, 4},
                              std::move(table)};
    arrays["smooth_coefficients"] = ToArray(tuning_.coefficients);
    arrays["substeps"] = ToArray(std::vector{tuning_.substeps});
  }

  Tuning tuning() const override { return tuning_; }
  std::shared_ptr<const Tunable> With(const Tuning& tuning) const override {
    return std::make_shared<SmoothDynamics>(terms_, tuning);
  }

 private:
  std::complex<double> LinearRate(Index g, Index from, Index to) const {
    const std::vector<Index>& group = terms_->amplitudes().groups()[g];
    const auto& waves = terms_->amplitudes().waves().list;
    std::complex<double> rate = 0;
    for (Index t = 0; const LocalTerm& term : terms_->terms()) {
      const double coefficient =
          tuning_.coefficients(t++, waves[group[to]].variable);
      if (term.size() == 1 && term[0].variable == waves[group[from]].variable)
        rate += coefficient * terms_->Symbol(term[0], group[from]);
    }
    return rate;
  }

  std::shared_ptr<const LocalTerms> terms_;
  Tuning tuning_;
  Integrator integrator_;
};

// One regression pools all the waves of a variable, in all snapshots, with a
// weight (r) for each coordinate.
LeastSquares RegressVariable(const LocalTerms& terms, Index variable,
                             const Slopes& slopes, const Vector& weights) {
  const WaveAmplitudes& amplitudes = terms.amplitudes();
  std::vector<Index> own;
  for (Index j = 0; j < amplitudes.size(); ++j) {
    const Range coordinates = amplitudes.CoordinatesOf(j);
    for (Index c = coordinates.begin; c < coordinates.end; ++c) {
      if (amplitudes.waves().list[j].variable == variable) own.push_back(c);
    }
  }
  const Index count = std::ssize(own);
  const Index width = std::ssize(terms.terms());
  Matrix design(slopes.values.rows() * count, width + 1);
  ParallelFor(slopes.values.rows(), [&](Index i) {
    const Matrix each = terms.Each(slopes.values.row(i).data());
    for (Index c = 0; c < count; ++c) {
      design.row(i * count + c) << each.col(own[c]).transpose(),
          slopes.rates(i, own[c]);
      design.row(i * count + c) *= weights[own[c]];
    }
  });
  // Where no kept wave feels a term, such as the constant, it is round-off.
  const double least = 1e-12 * slopes.values.norm();
  for (auto column : design.leftCols(width).colwise()) {
    if (column.norm() < least) column.setZero();
  }
  return {design.leftCols(width), design.rightCols(1)};
}

// (terms): the solution with as few terms as lose next to nothing. Those that
// go would each cost an FFT at every step.
std::optional<Vector> SolveSparsely(LeastSquares fit) {
  Vector solution = Vector::Zero(fit.Sizes().size());
  std::vector<Index> kept(solution.size());
  std::iota(kept.begin(), kept.end(), 0);
  const double enough = kLeastGain * fit.residual() + kLeastShare * fit.total();
  while (!kept.empty()) {
    const Vector penalties = kSmoothPenalty * fit.Sizes().cwiseAbs2();
    const std::optional<Matrix> values = fit.Solve(penalties);
    if (!values.has_value()) return std::nullopt;
    const Vector worth =
        fit.OwnParts(penalties).cwiseProduct(values->transpose().cwiseAbs2());
    if (!worth.allFinite()) return std::nullopt;
    if (worth.minCoeff() > enough) {
      solution(kept) = values->transpose();
      break;
    }
    // While there are many, the least worthy go several at a time.
    std::vector<Index> order(kept.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](Index j) { return worth[j]; });
    for (size_t most = 1 + kept.size() / 40;
         most > 0 && worth[order.back()] <= enough; --most)
      order.pop_back();
    fit = fit.Select(order);
    for (Index& j : order) j = kept[j];
    kept = std::move(order);
  }
  return solution;
}

class LocalLearner : public DynamicsLearner {
 public:
  std::vector<Candidate> Propose(const Situation& situation) const override {
    std::vector<Candidate> all;
    if (situation.waves == nullptr || situation.waves->variables == 0 ||
        !situation.options.Allows(Form::kSmooth))
      return all;
    for (const bool denoise : ListDenoising(situation))
      all.push_back(
          {.learner = this, .name = "smooth", .degree = 3, .denoise = denoise});
    return all;
  }

  Needs NeedsOf(const Setting& setting, const Texture& texture) const override {
    const Index rows =
        std::max<Index>(32, (setting.denoise ? 60'000 : 6000) / setting.rank);
    const double step = 8000 * static_cast<double>(setting.rank);
    Needs needs = {.terms = 1,
                   .pairs = rows,

                   .pair_work = 5 * step,
                   .solve_work = 50 * step * static_cast<double>(rows),
                   .step_work = step};
    AddStencil(setting, texture, needs);
    AddStretches(rows, texture, needs);
    return needs;
  }

  absl::StatusOr<Solver> Fit(const ChartPairs& pairs, const Setting& setting,
                             const Progress& progress) const override {
    const Waves& waves = *pairs.geometry().waves;
    const Slopes slopes = SlopesOf(pairs, 0, setting.denoise);
    const WaveAmplitudes amplitudes(
        waves, std::sqrt(slopes.values.rowwise().squaredNorm().mean()));
    const LocalTerms all(amplitudes, ListLocalTerms(waves));
    Matrix coefficients(all.terms().size(), waves.variables);
    // High derivatives magnify the noise of weak waves, which would then rule.
    const Vector sizes = slopes.values.colwise().norm();
    const Vector weights = setting.denoise ? Vector(sizes / sizes.maxCoeff())
                                           : Vector::Ones(sizes.size());
    double residual = 0;
    for (Index v = 0; v < waves.variables; ++v) {
      RETURN_IF_ERROR(progress.Report("learning dynamics", 0));
      const LeastSquares fit = RegressVariable(all, v, slopes, weights);
      const std::optional<Vector> solution = SolveSparsely(fit);
      if (!solution.has_value())
        return Solver{[](const Setting&) { return nullptr; }, 1};
      coefficients.col(v) = solution->transpose();
      const auto count =
          std::ranges::count(waves.list, v, &Waves::Wave::variable);
      residual += fit.residual() * 2 * static_cast<double>(count);
    }

    // The constant stays in the list, which is then never empty.
    std::vector<Index> used;
    std::vector<LocalTerm> terms;
    for (Index t = 0; t < coefficients.rows(); ++t) {
      if (t > 0 && coefficients.row(t).isZero(0)) continue;
      used.push_back(t);
      terms.push_back(all.terms()[t]);
    }
    const auto dynamics = std::make_shared<SmoothDynamics>(
        std::make_shared<LocalTerms>(amplitudes, std::move(terms)),
        Tunable::Tuning{coefficients(used, Eigen::all), 1});
    return Solver{
        [dynamics, stretches = pairs.stretches()](const Setting& chosen) {
          return Refine(dynamics, stretches, chosen.denoise);
        },
        residual / (slopes.rates * weights.asDiagonal())
                       .rowwise()
                       .squaredNorm()
                       .mean()};
  }
};

}  // namespace

const DynamicsLearner& SmoothLearner() {
  static const LocalLearner learner;
  return learner;
}

absl::StatusOr<SharedDynamics> LoadSmoothDynamics(const NamedArrays& arrays,
                                                  const Geometry& geometry) {
  ASSIGN_OR_RETURN(WaveAmplitudes amplitudes,
                   WaveAmplitudes::Load(arrays, geometry));
  ArrayReader reader(arrays);
  const MatrixOf<Index> table =
      reader.Read<Index>("smooth_terms", {kAnyLength, kMostFactors, 4});
  RETURN_IF_ERROR(reader.status());
  std::vector<LocalTerm> terms(table.rows() / kMostFactors);
  Tunable::Tuning tuning = {
      reader.Read("smooth_coefficients", {std::ssize(terms), kAnyLength}),
      reader.ReadCount("substeps", 1, kMostSubstepsLearned)};
  RETURN_IF_ERROR(reader.status());
  Waves waves = amplitudes.waves();
  waves.variables = tuning.coefficients.cols();
  if (waves.variables > kMostVariables ||
      std::ranges::max(waves.list, {}, &Waves::Wave::variable).variable >=
          waves.variables) {
    return InvalidArgument(
        "the array 'smooth_coefficients' must have a column for each variable "
        "of 'waves', and at most {}",
        kMostVariables);
  }
  for (Index i = 0; i < table.rows(); ++i) {
    if (table(i, 0) != -1)
      terms[i / kMostFactors].push_back(
          {table(i, 0), {table(i, 1), table(i, 2), table(i, 3)}});
  }
  const std::vector<LocalTerm> known = ListLocalTerms(waves);
  if (terms.size() > known.size() ||
      !std::ranges::all_of(terms, [&](const LocalTerm& term) {
        return std::ranges::count(known, term) > 0;
      }))
    return InvalidArgument("the array 'smooth_terms' holds an unknown term");
  return std::make_shared<SmoothDynamics>(
      std::make_shared<LocalTerms>(std::move(amplitudes), std::move(terms)),
      std::move(tuning));
}

}  // namespace orrery::atlas
