#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "core/atlas/dynamics/rates.h"
#include "core/atlas/dynamics/refine.h"
#include "core/atlas/dynamics/wave_dynamics.h"
#include "core/atlas/options.h"
#include "core/data/array_reader.h"
#include "core/flat/operations.h"
#include "core/linalg/least_squares.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"

namespace orrery::atlas {
namespace {

using Complex = WaveAmplitudes::Complex;

constexpr Index kMostTriadRank = 600;
// Of one wavenumber. POD profiles multiply them.
constexpr Index kMostTriads = 1500;

// The terms of every wavenumber, each a product of two factors. Factor 0 is 1,
// factor 1 + 2 j the amplitude of wave j, and 2 + 2 j its conjugate. The linear
// terms come first.
struct Triads {
  explicit Triads(WaveAmplitudes waves) : amplitudes(std::move(waves)) {
    const Waves& all = amplitudes.waves();
    std::map<PerAxis, std::vector<int>> factors;
    for (int j = 0; j < amplitudes.size(); ++j) {
      factors[all.list[j].number].push_back(1 + 2 * j);
      if (all.Width(all.list[j]) == 2)
        factors[all.Opposite(all.list[j].number)].push_back(2 + 2 * j);
    }
    for (const std::vector<Index>& group : amplitudes.groups()) {
      const PerAxis& k = all.list[group[0]].number;
      auto& own = terms.emplace_back();
      for (const Index j : group) own.emplace_back(0, 1 + 2 * j);
      if (k == PerAxis{}) own.emplace_back(0, 0);
      for (const auto& [p, lefts] : factors) {
        const auto rights =
            factors.find(all.Wrap({k[0] - p[0], k[1] - p[1], k[2] - p[2]}));
        if (rights != factors.end()) AddProducts(lefts, rights->second, own);
      }
      firsts.push_back(firsts.back() + std::ssize(own) * std::ssize(group));
    }
  }

  using Terms = std::vector<std::pair<int, int>>;

  static void AddProducts(const std::vector<int>& lefts,
                          const std::vector<int>& rights, Terms& own) {
    for (const int left : lefts) {
      for (const int right : rights) {
        if (left <= right) own.emplace_back(left, right);
      }
    }
  }

  // Of the coordinates `a` (r).
  void ListFactors(const double* a, std::vector<Complex>& factors) const {
    factors.resize(1 + 2 * amplitudes.size());
    factors[0] = 1;
    for (Index j = 0; j < amplitudes.size(); ++j) {
      factors[1 + 2 * j] = amplitudes.Read(a, j);
      factors[2 + 2 * j] = std::conj(factors[1 + 2 * j]);
    }
  }

  WaveAmplitudes amplitudes;
  std::vector<Terms> terms;  // For each group.
  // Where each group's coefficients begin. They run wave by wave.
  std::vector<Index> firsts = {0};
};

class TriadDynamics : public Tunable {
 public:
  // The coefficients are (all terms, 2): real and imaginary parts.
  TriadDynamics(std::shared_ptr<const Triads> triads, Tuning tuning)
      : triads_(std::move(triads)),
        tuning_(std::move(tuning)),
        integrator_(triads_->amplitudes.Integrate(
            [&](Index g, Index from, Index to) {
              return CoefficientsOf(g, to)[from];
            },
            tuning_.substeps)) {}

  Index Step(Index /*k*/, Matrix& a, Workspace& /*workspace*/) const override {
    integrator_.Step(a, [&](const Matrix& at) { return Rest(at); });
    return 0;
  }

  void Lower(Index /*k*/, flat::Value a) const override {
    const std::vector<flat::Term> terms = RealTerms();
    integrator_.Lower(a, [&](flat::Value at) {
      const flat::Value factors = flat::Join({at.builder->Constant(1), at});
      return Sum(terms, at.size, factors, factors);
    });
  }

  std::string_view tag() const override { return kTriadsTag; }

  void Save(Index /*rank*/, NamedArrays& arrays) const override {
    triads_->amplitudes.Save(arrays);
    arrays["triad_coefficients"] = ToArray(tuning_.coefficients);
    arrays["substeps"] = ToArray(std::vector{tuning_.substeps});
  }

  Tuning tuning() const override { return tuning_; }
  std::shared_ptr<const Tunable> With(const Tuning& tuning) const override {
    return std::make_shared<TriadDynamics>(triads_, tuning);
  }

 private:
  const Complex* CoefficientsOf(Index group, Index wave) const {
    return reinterpret_cast<const Complex*>(tuning_.coefficients.data()) +
           triads_->firsts[group] + wave * std::ssize(triads_->terms[group]);
  }

  Matrix Rest(const Matrix& a) const {
    const auto& groups = triads_->amplitudes.groups();
    Matrix rates(a.rows(), a.cols());
    std::vector<Complex> factors;
    for (Index i = 0; i < a.rows(); ++i) {
      triads_->ListFactors(a.row(i).data(), factors);
      for (Index g = 0; g < std::ssize(groups); ++g) {
        const Triads::Terms& terms = triads_->terms[g];
        for (Index j = 0; j < std::ssize(groups[g]); ++j) {
          const Complex* coefficients = CoefficientsOf(g, j);
          Complex sum = 0;
          for (size_t t = groups[g].size(); t < terms.size(); ++t) {
            sum += Multiply(
                coefficients[t],
                Multiply(factors[terms[t].first], factors[terms[t].second]));
          }
          triads_->amplitudes.Write(sum, groups[g][j], rates.row(i).data());
        }
      }
    }
    return rates;
  }

  // Rest, as products of two of [1, a].
  std::vector<flat::Term> RealTerms() const {
    const WaveAmplitudes& amplitudes = triads_->amplitudes;
    // Each factor is a sum of those, with complex weights.
    std::vector<std::vector<std::pair<Index, Complex>>> parts = {{{0, 1}}};
    for (Index j = 0; j < amplitudes.size(); ++j) {
      const auto [first, end] = amplitudes.CoordinatesOf(j);
      const double unit = 1 / amplitudes.UnitOf(j);
      for (const double sign : {1, -1}) {
        parts.push_back({{1 + first, unit}, {end, {0, sign * unit}}});
        parts.back().resize(end - first);
      }
    }
    std::vector<flat::Term> real;
    const auto add = [&](Index wave, Complex coefficient, int left, int right) {
      const auto [first, end] = amplitudes.CoordinatesOf(wave);
      for (const auto& [p, x] : parts[left]) {
        for (const auto& [q, y] : parts[right]) {
          const Complex z = amplitudes.UnitOf(wave) * coefficient * x * y;
          real.push_back({first, z.real(), p, q});
          if (end - first == 2) real.push_back({first + 1, z.imag(), p, q});
        }
      }
    };
    for (Index g = 0; const std::vector<Index>& group : amplitudes.groups()) {
      const Triads::Terms& terms = triads_->terms[g];
      for (size_t t = group.size(); t < terms.size(); ++t) {
        for (Index j = 0; j < std::ssize(group); ++j)
          add(group[j], CoefficientsOf(g, j)[t], terms[t].first,
              terms[t].second);
      }
      ++g;
    }
    return real;
  }

  std::shared_ptr<const Triads> triads_;
  Tuning tuning_;
  Integrator integrator_;
};

// The complex regression of one group, as a real one of twice the size.
LeastSquares RegressGroup(const Triads& triads, Index g, const Slopes& slopes) {
  const std::vector<Index>& group = triads.amplitudes.groups()[g];
  const Index count = std::ssize(triads.terms[g]);
  const auto tile = [&](Range rows) {
    Matrix both(rows.size(), 2 * count + std::ssize(group));
    std::vector<Complex> factors;
    for (Index row = rows.begin; row < rows.end; ++row) {
      // Even rows hold real parts, and odd ones imaginary parts.
      const Complex turn = row % 2 == 0 ? Complex(1) : Complex(0, -1);
      if (row % 2 == 0 || factors.empty())
        triads.ListFactors(slopes.values.row(row / 2).data(), factors);
      double* out = both.row(row - rows.begin).data();
      for (const auto& [left, right] : triads.terms[g]) {
        const Complex term =
            Multiply(turn, Multiply(factors[left], factors[right]));
        *out++ = term.real();
        *out++ = -term.imag();
      }
      for (const Index j : group)
        *out++ =
            (turn * triads.amplitudes.Read(slopes.rates.row(row / 2).data(), j))
                .real();
    }
    return both;
  };
  return {2 * slopes.values.rows(), 2 * count, std::ssize(group), tile};
}

// Whether the first `count` terms, which are the linear ones, all but follow
// from the others. That is so where a wave is slaved to larger ones, or the
// motion is regular. The regression then cannot tell damping from transfer, and
// finds growth that sets in after any trial has ended.
bool Confounded(const LeastSquares& fit, Index count) {
  const Vector sizes = fit.Sizes().cwiseAbs2();
  const Vector own = fit.OwnParts(1e-20 * sizes);
  return (own.head(count).array() < 1e-8 * sizes.head(count).array()).any();
}

class FreeTriadLearner : public DynamicsLearner {
 public:
  std::vector<Candidate> Propose(const Situation& situation) const override {
    std::vector<Candidate> all;
    if (situation.waves == nullptr ||
        !situation.options.Allows(Form::kTriads) ||
        situation.rank > kMostTriadRank)
      return all;
    for (const Triads::Terms& terms : Triads({*situation.waves, 1}).terms) {
      if (std::ssize(terms) > kMostTriads) return all;
    }
    for (const bool denoise : ListDenoising(situation))
      all.push_back({.learner = this,
                     .name = "triads",
                     .degree = 2,
                     .penalties = 1,
                     .precise = true,
                     .denoise = denoise});
    return all;
  }

  Needs NeedsOf(const Setting& setting, const Texture& texture) const override {
    const Index terms = 2 + setting.rank / 2;
    const auto cube = std::pow(static_cast<double>(setting.rank), 3);
    Needs needs = {
        .terms = terms,
        .pairs = std::max<Index>(setting.denoise ? 2500 : 600, 12 * terms),

        .pair_work = 3 * cube,
        .solve_work = cube * static_cast<double>(setting.rank),
        .step_work = 400 * static_cast<double>(terms * setting.rank)};
    AddStencil(setting, texture, needs);
    AddStretches(setting.denoise ? 1000 : 32, texture, needs);
    return needs;
  }

  absl::StatusOr<Solver> Fit(const ChartPairs& pairs, const Setting& setting,
                             const Progress& progress) const override {
    const Slopes slopes = SlopesOf(pairs, 0, setting.denoise);
    const auto triads = std::make_shared<const Triads>(WaveAmplitudes(
        *pairs.geometry().waves,
        std::sqrt(slopes.values.rowwise().squaredNorm().mean())));
    std::vector<LeastSquares> fits(triads->terms.size());
    Stage work(progress, "learning dynamics", std::ssize(fits));
    RETURN_IF_ERROR(TryParallelFor(std::ssize(fits), [&](Index g) {
      fits[g] = RegressGroup(*triads, g, slopes);
      return work.Advance(1);
    }));
    double residual = 0;
    double total = 0;
    bool confounded = false;
    for (size_t g = 0; g < fits.size(); ++g) {
      residual += fits[g].residual();
      total += fits[g].total();
      confounded =
          confounded ||
          Confounded(fits[g], 2 * std::ssize(triads->amplitudes.groups()[g]));
    }
    const auto solve = [triads, fits = std::move(fits),
                        stretches = pairs.stretches()](
                           const Setting& chosen) -> SharedDynamics {
      Tunable::Tuning tuning = {Matrix(triads->firsts.back(), 2), 1};
      for (size_t g = 0; g < fits.size(); ++g) {
        // A weak wave's own amplitude is penalized no more than a strong one's,
        // or it would lose its damping.
        const Vector sizes = fits[g].Sizes().cwiseAbs2();
        const Index linear = 2 * std::ssize(triads->amplitudes.groups()[g]);
        Vector penalties = Vector::Constant(sizes.size(), sizes.maxCoeff());
        penalties.head(linear) = 1e-3 * sizes.head(linear);
        const std::optional<Matrix> own =
            fits[g].Solve(chosen.linear_penalty * penalties);
        if (!own.has_value()) return nullptr;
        Matrix::Map(&tuning.coefficients(triads->firsts[g], 0), own->cols(),
                    own->rows()) = own->transpose();
      }
      return Refine(std::make_shared<TriadDynamics>(triads, std::move(tuning)),
                    stretches, chosen.denoise);
    };
    return Solver{solve, confounded ? 1 : residual / total};
  }
};

}  // namespace

const DynamicsLearner& TriadLearner() {
  static const FreeTriadLearner learner;
  return learner;
}

absl::StatusOr<SharedDynamics> LoadTriadDynamics(const NamedArrays& arrays,
                                                 const Geometry& geometry) {
  ASSIGN_OR_RETURN(WaveAmplitudes amplitudes,
                   WaveAmplitudes::Load(arrays, geometry));
  RETURN_IF_ERROR(CheckRange<Index>("the rank of 'waves'", amplitudes.rank(), 1,
                                    kMostTriadRank));
  const auto triads = std::make_shared<const Triads>(std::move(amplitudes));
  ArrayReader reader(arrays);
  Tunable::Tuning tuning = {
      reader.Read("triad_coefficients", {triads->firsts.back(), 2}),
      reader.ReadCount("substeps", 1, kMostSubstepsLearned)};
  RETURN_IF_ERROR(reader.status());
  return std::make_shared<TriadDynamics>(triads, std::move(tuning));
}

}  // namespace orrery::atlas
