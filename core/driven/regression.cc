#include "core/driven/regression.h"

#include <Eigen/LU>
#include <algorithm>
#include <numeric>

#include "core/base/random.h"
#include "core/evaluate/split.h"
#include "core/features/monomials.h"
#include "core/linalg/spectral.h"

namespace orrery::driven {
namespace {

// The rows that a step's integral is taken over, where no input breaks it.
constexpr Index kQuadratureRows = 8;
constexpr Index kMostSubsteps = 32;
constexpr Index kLongestDeadTime = 400;

// Adds terms to a map's table.
class TermTable {
 public:
  explicit TermTable(StepMap& map) : products_(map.products) {}

  Index size() const { return 1 + std::ssize(products_); }
  Index Add(Index parent, Index position) {
    products_.push_back({parent, position});
    return std::ssize(products_);
  }

  // Of degree 2 and more, in what the terms of degree 1 `factors` hold.
  void AddMonomials(const std::vector<Index>& factors, Index degree) {
    // Each term of the degree before, and the first factor it may still take.
    std::vector<std::pair<Index, size_t>> before;
    for (size_t i = 0; i < factors.size(); ++i)
      before.emplace_back(factors[i], i);
    for (Index d = 2; d <= degree; ++d) {
      std::vector<std::pair<Index, size_t>> made;
      for (const auto& [parent, first] : before) {
        for (size_t i = first; i < factors.size(); ++i)
          made.emplace_back(Add(parent, products_[factors[i] - 1].position), i);
      }
      before = std::move(made);
    }
  }

  // Each of the `terms` times the state at `position`.
  Range Multiply(Range terms, Index position) {
    const Index first = size();
    for (Index term = terms.begin; term < terms.end; ++term)
      Add(term, position);
    return {first, size()};
  }

 private:
  std::vector<StepMap::Product>& products_;
};

// Row i has the weights of `count` consecutive values for the integral from the
// i-th to the next, of the polynomial through them.
Matrix QuadratureWeights(Index count) {
  Matrix weights(count - 1, count);
  for (Index i = 0; i + 1 < count; ++i) {
    Eigen::MatrixXd powers(count, count);
    Eigen::VectorXd integrals(count);
    for (Index p = 0; p < count; ++p) {
      for (Index k = 0; k < count; ++k)
        powers(p, k) = std::pow(static_cast<double>(k - i) - 0.5, p);
      integrals[p] =
          p % 2 == 1 ? 0 : std::pow(0.5, p) / static_cast<double>(p + 1);
    }
    weights.row(i) = powers.fullPivLu().solve(integrals);
  }
  return weights;
}

// The terms and the first coordinates, one row for each of `rows`.
Matrix StepsAt(const Series& series, const StepMap& map,
               std::span<const Index> rows) {
  Matrix tile(rows.size(), map.terms() + map.size);
  Stepper stepper(map);
  Vector state(map.width());
  for (Index i = 0; i < tile.rows(); ++i) {
    series.Fill(map, rows[i] - 1, state.data());
    stepper.Feed(state.data(), series.inputs.row(rows[i]).data());
    tile.row(i) << stepper.Evaluate(state.data()).transpose(),
        series.coordinates.row(rows[i]).head(map.size);
  }
  return tile;
}

}  // namespace

double Structure::CountTerms(const Series& series) const {
  const Index m = series.inputs.cols();
  const auto q = static_cast<double>(series.parameters.cols()) / 2;
  const auto linear = static_cast<double>(1 + rank * delays + m * InputRows());
  const auto higher = static_cast<double>(
      degree == 1 ? bilinear * m * rank
                  : CountMonomials(reach * (std::min(components, rank) + m) +
                                       (reach < InputRows() ? m : 0),
                                   degree));
  const double gates = schedule == kQuadratic ? q * (q + 3) / 2
                       : schedule == kBoth    ? 2 * q
                                              : q;
  return linear + higher + gates * (linear + (schedule_all ? higher : 0));
}

StepMap Outline(const Structure& structure, const Series& series,
                Index latent) {
  const Index m = series.inputs.cols();
  std::vector<Index> dead = structure.dead_times;
  dead.resize(m);
  StepMap map;
  map.observed = structure.rank;
  map.size = structure.rank + latent;
  map.delays = structure.delays;
  map.inputs = m;
  map.span = m == 0 ? 1 : std::ranges::max(dead) + structure.InputRows();
  map.parameters = series.parameters.cols();
  TermTable table(map);
  std::vector<Index> factors;
  for (Index j = latent > 0 ? map.observed : 0; j < map.moving(); ++j) {
    const Index term = table.Add(0, j);
    if (j / map.size < structure.reach && j % map.size < structure.components)
      factors.push_back(term);
  }
  for (Index d = 0; d < structure.InputRows(); ++d) {
    for (Index j = 0; j < m; ++j) {
      const Index term = table.Add(0, map.moving() + (dead[j] + d) * m + j);
      if (d <= structure.reach) factors.push_back(term);
    }
  }
  const Range linear = {0, table.size()};
  // The parameters come next, so that a layer can take them with the rest.
  const Index q = map.parameters / 2;
  const Index first = map.width() - map.parameters;
  std::vector<Index> gates(structure.schedule == kBoth ? 2 * q : q);
  std::iota(gates.begin(), gates.end(),
            first + (structure.schedule == kReciprocal ? q : 0));
  for (const Index gate : gates) table.Add(0, gate);
  const Index before = table.size();
  table.AddMonomials(factors, structure.degree);
  for (Index j = 0; structure.bilinear && structure.degree == 1 && j < m; ++j)
    table.Multiply({1, 1 + map.size}, map.moving() + dead[j] * m + j);
  const Range gated = {before, structure.schedule_all ? table.size() : before};
  for (Index j = 0; j < std::ssize(gates); ++j) {
    const Range once = {table.Multiply({1, linear.end}, gates[j]).begin,
                        table.Multiply(gated, gates[j]).end};
    for (Index k = j; structure.schedule == kQuadratic && k < q; ++k) {
      table.Add(linear.end + j, gates[k]);
      table.Multiply(once, gates[k]);
    }
  }
  return map;
}

std::vector<Index> SampleRows(const Series& series,
                              const std::vector<Range>& ranges, Index before,
                              Index most) {
  std::vector<Index> all;
  for (const Range range : ranges) {
    const Index first = series.ExtentOf(range.begin).begin + before;
    for (Index row = std::max(first, range.begin); row < range.end; ++row)
      all.push_back(row);
  }
  return Random(0).Among(all, most);
}

Regression::Regression(const Series& series, const std::vector<Range>& ranges,
                       const Structure& structure, const Matrix& centroids,
                       Index most)
    : series_(series),
      outline_(Outline(structure, series)),
      continuous_(structure.continuous != 0),
      rows_(SampleRows(series, ranges, outline_.window(), most)) {
  if (centroids.rows() > 1)
    outline_.centroids = centroids.leftCols(outline_.observed);
  const Stepper stepper(outline_);
  std::vector<std::vector<Index>> members(std::max<Index>(1, centroids.rows()));
  for (const Index row : rows_)
    members[stepper.ChartOf(&series.coordinates(row - 1, 0))].push_back(row);
  for (const std::vector<Index>& own : members) {
    charts_.emplace_back(
        std::ssize(own), outline_.terms(), outline_.size, [&](Range part) {
          return Tile(std::span(own).subspan(part.begin, part.size()));
        });
  }
}

// In continuous time, the change over a step is the integral of the terms.
Matrix Regression::Tile(std::span<const Index> rows) const {
  if (!continuous_) return StepsAt(series_, outline_, rows);
  static const Matrix kWeights[] = {QuadratureWeights(2),
                                    QuadratureWeights(kQuadratureRows)};
  const Index n = outline_.size;
  Matrix tile = Matrix::Zero(std::ssize(rows), outline_.terms() + n);
  Stepper stepper(outline_);
  Vector state(outline_.width());
  for (Index i = 0; i < tile.rows(); ++i) {
    const Index row = rows[i];
    const Range extent = series_.ExtentOf(row);
    const Matrix& weights =
        kWeights[outline_.inputs == 0 && extent.size() >= kQuadratureRows];
    const Index first = std::clamp(row - weights.cols() / 2, extent.begin,
                                   extent.end - weights.cols());
    series_.Fill(outline_, row, state.data());
    for (Index k = 0; k < weights.cols(); ++k) {
      state.head(n) = series_.coordinates.row(first + k).head(n);
      tile.row(i).head(outline_.terms()) +=
          weights(row - 1 - first, k) * stepper.Evaluate(state.data());
    }
    tile.row(i).tail(n) = series_.coordinates.row(row).head(n) -
                          series_.coordinates.row(row - 1).head(n);
  }
  return tile;
}

// A small equation can afford substeps for accuracy, and a large one takes them
// for stability.
Index Regression::ChooseSubsteps(const StepMap& map) const {
  Stepper stepper(map);
  Vector state(map.width());
  double fastest = 0;
  for (const Index i : Random(0).Stratified(rows(), 8)) {
    series_.Fill(map, rows_[i], state.data());
    stepper.Evaluate(state.data());
    const Matrix slopes = stepper.Slopes();
    const auto rates =
        slopes.allFinite() ? Eigenvalues(slopes) : std::vector<Complex>{0};
    if (rates.ok()) fastest = std::max(fastest, std::abs(rates->front()));
  }
  const double each = map.size <= 8 && map.inputs == 0 ? 24 : 2;
  return 1 + static_cast<Index>(
                 std::min<double>(each * fastest, kMostSubsteps - 1));
}

std::optional<StepMap> Regression::Solve(double linear, double higher) const {
  StepMap map = outline_;
  Vector penalties =
      (map.Degrees() > 1)
          .select(higher, Eigen::ArrayXd::Constant(map.terms(), linear));
  penalties[0] = 0;
  map.coefficients.resize(std::ssize(charts_) * map.size, map.terms());
  for (Index k = 0; k < std::ssize(charts_); ++k) {
    const std::optional<Matrix> solution = charts_[k].Solve(penalties);
    if (!solution) return std::nullopt;
    map.coefficients.middleRows(k * map.size, map.size) = solution->transpose();
  }
  if (continuous_) map.substeps = ChooseSubsteps(map);
  return map;
}

// An input's newest rows are dropped while a long ARX model misses them no more
// than chance would.
std::vector<Index> FindDeadTimes(const Series& series,
                                 const std::vector<Range>& ranges) {
  const Index m = series.inputs.cols();
  const Index length = TypicalLength(ranges);
  if (m == 0) return {};
  const Index rank = std::min<Index>(series.scored, 8);
  const Index taps =
      std::min({kLongestDeadTime / m, length / 4, CountRows(ranges) / (6 * m)});
  if (taps < 6) return {};
  const StepMap map =
      Outline({.rank = rank,
               .delays = std::clamp<Index>(taps / 4, 2, 32 / rank),
               .input_delays = taps},
              series);
  const std::vector<Index> rows =
      SampleRows(series, ranges, map.window(), 20 * map.terms());
  const LeastSquares whole(
      std::ssize(rows), map.terms(), rank, [&](Range part) {
        return StepsAt(series, map,
                       std::span(rows).subspan(part.begin, part.size()));
      });
  const auto count = static_cast<double>(rows.size());
  const auto misfit = [&](Index input, Index dead) {
    std::vector<Index> kept;
    for (Index term = 0; term < map.terms(); ++term) {
      const Index tap = term - 1 - map.moving();
      if (tap < 0 || tap >= dead * m || tap % m != input) kept.push_back(term);
    }
    return count * std::log(whole.Select(kept).residual() + 1e-22);
  };
  const double best = misfit(0, 0);
  std::vector<Index> dead(m);
  for (Index j = 0; j < m; ++j) {
    const auto needless = [&](Index rows_dropped) {
      return misfit(j, rows_dropped) < best + 12;
    };
    for (Index step = 256; step > 0; step /= 2) {
      if (dead[j] + step <= taps && needless(dead[j] + step)) dead[j] += step;
    }
    // An input that has no effect at all has no dead time either.
    if (dead[j] == taps) dead[j] = 0;
  }
  return std::ranges::max(dead) > 0 ? dead : std::vector<Index>();
}

}  // namespace orrery::driven
