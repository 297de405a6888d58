#include "core/atlas/dynamics/feature_learners.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "core/atlas/dynamics/feature_fit.h"
#include "core/atlas/dynamics/filter.h"
#include "core/atlas/dynamics/rates.h"
#include "core/atlas/options.h"
#include "core/features/monomials.h"

namespace orrery::atlas {
namespace {

// Unasked, features beyond the quadratic keep to this rank and these terms.
constexpr Index kLowRank = 12;
constexpr Index kMostTermsTried = 1000;
// From this rank on, the first two coordinates alone are tried as the features'
// inputs, since on a limit cycle they determine the rest.
constexpr Index kSlavingRank = 5;
constexpr Index kFirstUnits = 128;
constexpr Index kWidestWindow = 512;  // Delays times rank.
// Without stretches to choose them by.
constexpr Index kUsualSubsteps = 4;

Index ComponentsOf(const Candidate& candidate, Index rank) {
  const Index all = candidate.delays * rank;
  return candidate.components == 0 ? all : std::min(candidate.components, all);
}

Index TermsOf(const Candidate& candidate, Index rank) {
  return CountMonomials(ComponentsOf(candidate, rank), candidate.degree) +
         candidate.units;
}

class RegressionLearner : public DynamicsLearner {
 public:
  explicit RegressionLearner(bool continuous) : continuous_(continuous) {}

  Needs NeedsOf(const Setting& setting, const Texture& texture) const override {
    const Index terms = TermsOf(setting, setting.rank);
    Needs needs = Needs::OfRegression(setting, terms);
    needs.pairs =
        std::min(needs.pairs,
                 std::max<Index>(setting.delays > 1 ? 6000 : 2500, 8 * terms));
    needs.before = setting.delays - 1;
    needs.pair_work *= 5;
    needs.solve_work *= 5;
    if (setting.degree > 2 || setting.units > 0)
      needs.step_work += static_cast<double>(100 * terms + 150 * setting.units);
    if (continuous_) {
      AddStencil(setting, texture, needs);
      needs.step_work *= 8;
    }
    if (!continuous_ && !setting.denoise) return needs;
    const auto moved = static_cast<double>(terms * setting.rank);
    const bool refines = Refines(setting, setting.rank);
    AddStretches(refines ? 640 : 32, texture, needs);
    if (setting.denoise) needs.refining_rows = 16 * needs.stretch_rows;
    if (refines) {
      // About six rounds, each of three plain passes and one with slopes.
      needs.solve_work +=
          6 * static_cast<double>(needs.refining_rows * (setting.rank + 1)) *
          (4 * (needs.step_work + 20'000) + 2 * moved * moved);
    }
    return needs;
  }

  absl::StatusOr<Solver> Fit(const ChartPairs& pairs, const Setting& setting,
                             const Progress& progress) const override {
    const Index m = ComponentsOf(setting, pairs.geometry().rank());
    std::vector<FeatureFit> fits;
    for (Index k = 0; k < pairs.clusters(); ++k) {
      RETURN_IF_ERROR(progress.Report("learning dynamics", 0));
      auto [windows, changes] = Examples(pairs, k, setting);
      // Data on a manifold says nothing of the dynamics off it. With damping, a
      // state falls back onto it unless the data says otherwise.
      double damping = setting.components > 0 ? 1 : 0;
      if (continuous_ && !windows.isZero(0))
        damping = changes.stableNorm() / windows.stableNorm();
      changes += damping * windows.leftCols(changes.cols());
      ASSIGN_OR_RETURN(FeatureFit fit,
                       FitFeatures(windows, changes, damping, setting, m));
      fits.push_back(std::move(fit));
    }
    const Index substeps = !continuous_                ? 0
                           : pairs.stretches().empty() ? kUsualSubsteps
                                                       : 1;
    return Solver{[fits = std::move(fits), stretches = pairs.stretches(),
                   substeps](const Setting& chosen) -> SharedDynamics {
      std::vector<FeatureChart> charts;
      for (const FeatureFit& fit : fits) {
        std::optional<Matrix> coefficients = fit.Solve(chosen);
        if (!coefficients.has_value()) return nullptr;
        charts.push_back({fit.features, *std::move(coefficients), fit.damping});
      }
      return Refine(
          MakeFeatureDynamics(std::move(charts), chosen.delays, substeps),
          stretches, chosen.denoise);
    }};
  }

 protected:
  static bool Refines(const Candidate& candidate, Index rank) {
    return rank <= kMostKalmanRank &&
           TermsOf(candidate, rank) * rank <= kMostRefined;
  }

  // Those of `all` that obey the options and are not too large, each with the
  // penalties that it needs.
  std::vector<Candidate> Admit(std::vector<Candidate> all,
                               const Situation& situation) const {
    const Options& options = situation.options;
    const Index rank = situation.rank;
    std::erase_if(all, [&](const Candidate& one) {
      const bool asked = options.degree || options.units;
      const bool quadratic =
          one.degree <= 2 && one.delays == 1 && one.units == 0;
      return one.degree < 1 || one.degree > kMostDegree ||
             one.degree != options.degree.value_or(one.degree) ||
             one.units != options.units.value_or(one.units) ||
             one.delays != options.delays.value_or(one.delays) ||
             one.delays >
                 (options.delays
                      ? situation.texture.room - 1
                      : std::min({kMostDelays, situation.texture.room / 3,
                                  std::max<Index>(3, kWidestWindow / rank)})) ||
             TermsOf(one, rank) >
                 (asked || quadratic ? kMostTerms : kMostTermsTried) ||
             (one.denoise && !options.denoise && !Refines(one, rank));
    });
    for (Candidate& one : all) {
      one.learner = this;
      one.precise = true;
      if (one.components > 0) one.components = ComponentsOf(one, rank);
      if (one.delays == 1 && one.components == rank) one.components = 0;
      const bool refined = (continuous_ || one.denoise) && Refines(one, rank) &&
                           !(options.clusters > 1);
      one.penalties =
          refined && !options.linear_penalty && !options.quadratic_penalty ? 0
                                                                           : 2;
    }
    return all;
  }

 private:
  // The windows, and the changes in a step or their rates.
  Slopes Examples(const ChartPairs& pairs, Index k,
                  const Setting& setting) const {
    if (continuous_) return SlopesOf(pairs, k, setting.denoise);
    const Matrix newest = pairs.Inputs(k);
    const Index r = newest.cols();
    Matrix windows(newest.rows(), setting.delays * r);
    for (Index d = 0; d < setting.delays; ++d)
      windows.middleCols(d * r, r) = d == 0 ? newest : pairs.At(k, -d);
    return {windows, pairs.Outputs(k) - newest};
  }

  bool continuous_;
};

class StepLearner : public RegressionLearner {
 public:
  StepLearner() : RegressionLearner(/*continuous=*/false) {}

  std::vector<Candidate> Propose(const Situation& situation) const override {
    const auto& [options, texture, rank, waves] = situation;
    if (waves != nullptr) return {};
    const bool low = rank <= kLowRank || options.form != Form::kAny;
    std::vector<Candidate> bases;
    const auto add_polynomial = [&](int degree, Index delays, Index components,
                                    bool denoise) {
      if (!situation.options.Allows(Form::kPolynomial)) return;
      bases.push_back({.name = "polynomial",
                       .degree = situation.options.degree.value_or(degree),
                       .delays = delays,
                       .components = components,
                       .denoise = denoise});
    };
    const auto add_layer = [&](Index delays, Index components, bool denoise) {
      if (!situation.options.Allows(Form::kTanh)) return;
      bases.push_back({.name = "tanh",
                       .units = situation.options.units.value_or(
                           delays > 1 ? 2 * kFirstUnits : kFirstUnits),
                       .delays = delays,
                       .components = components,
                       .denoise = denoise});
    };
    if (options.denoise == true) {
      add_polynomial(2, 1, 0, true);
      if (options.form == Form::kTanh) add_layer(1, 0, true);
      return Admit(bases, situation);
    }
    if (low && options.degree.value_or(3) > 2)
      add_polynomial(rank <= 4 ? 4 : 3, 1, 0, false);
    if (low) add_layer(1, 0, false);
    if (rank >= kSlavingRank && !options.degree) add_polynomial(7, 1, 2, false);
    // Where the rows are close enough, continuous time does this better.
    if (texture.noise > 0 && !options.denoise &&
        (texture.pace < 2 || !options.Allows(Form::kContinuous)))
      add_polynomial(2, 1, 0, true);
    const Index delays = options.delays.value_or(std::clamp<Index>(
        std::lround(4 * texture.pace), 2,
        std::max<Index>(2, std::min({kMostDelays, texture.room / 3,
                                     kWidestWindow / rank}))));
    if (delays > 1 && (low || options.delays)) {
      add_layer(delays, rank + 3, false);
      add_polynomial(1, delays, options.degree > 1 ? rank + 3 : 2 * rank + 14,
                     false);
    }
    return Admit(bases, situation);
  }

  std::vector<Candidate> Vary(const Candidate& candidate,
                              const Situation& situation) const override {
    std::vector<Candidate> next;
    const auto add = [&]() -> Candidate& {
      return next.emplace_back(candidate);
    };
    if (candidate.delays > 1) {
      const bool linear = candidate.degree == 1 && candidate.units == 0;
      add().components += linear ? candidate.components : 2;
      add().delays += (candidate.delays + 1) / 2;
      if (candidate.delays > 2) add().delays /= 2;
      if (!linear && candidate.components > situation.rank + 1)
        add().components -= 1;
    }
    if (candidate.delays == 1 && candidate.components > 0)
      add().components += 1;
    if (candidate.units > 0) {
      add().units = candidate.units * 5 / 2;
    } else if (candidate.degree > 1) {
      // About twice the terms.
      for (Candidate& higher = add(); higher.degree <= kMostDegree &&
                                      9 * TermsOf(candidate, situation.rank) >
                                          5 * TermsOf(higher, situation.rank);)
        ++higher.degree;
    }
    return Admit(next, situation);
  }
};

class RateLearner : public RegressionLearner {
 public:
  RateLearner() : RegressionLearner(/*continuous=*/true) {}

  std::vector<Candidate> Propose(const Situation& situation) const override {
    const Options& options = situation.options;
    std::vector<Candidate> all;
    if (!options.Allows(Form::kContinuous) || situation.waves != nullptr)
      return all;
    for (const bool denoise : ListDenoising(situation)) {
      if (situation.rank >= kSlavingRank && !options.degree)
        all.push_back({.name = "continuous",
                       .degree = 7,
                       .components = 2,
                       .denoise = denoise});
      all.push_back({.name = "continuous",
                     .degree = options.degree.value_or(2),
                     .denoise = denoise});
    }
    return Admit(all, situation);
  }

  std::vector<Candidate> Vary(const Candidate& candidate,
                              const Situation& situation) const override {
    std::vector<Candidate> next(3, candidate);
    next[0].degree += 1;
    next[1].degree -= 1;
    // A symmetry can leave the cubic terms nothing to add.
    next[2].degree = std::max(candidate.degree, 4);
    if (candidate.components > 0) {
      next = {candidate};
      next[0].components += 1;
      next[0].degree -= 2;
    }
    std::erase_if(next, [&](const Candidate& one) {
      return one.degree > 2 && !Refines(one, situation.rank);
    });
    return Admit(next, situation);
  }
};

}  // namespace

const DynamicsLearner& FeatureLearner() {
  static const StepLearner learner;
  return learner;
}

const DynamicsLearner& ContinuousLearner() {
  static const RateLearner learner;
  return learner;
}

}  // namespace orrery::atlas
