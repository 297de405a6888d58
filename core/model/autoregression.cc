#include "core/model/autoregression.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "Eigen/Cholesky"
#include "core/data/array_reader.h"
#include "core/flat/recipe.h"
#include "core/linalg/tiles.h"

namespace orrery {
namespace {

// Longer than two weeks of hours, or a year of days.
constexpr Index kLongestMemory = 400;
// The values in the window of a whole state, unless that has only two rows.
constexpr Index kWindowValues = 4096;
constexpr Index kWidestRegressed = 1 << 17;
constexpr Index kMostValuesRegressed = 1 << 22;
constexpr Index kRowsForEachLag = 7;
constexpr double kMostGrowth = 4;

Index CountTargets(const std::vector<Range>& runs, Index order) {
  Index count = 0;
  for (const Range run : runs) count += std::max<Index>(0, run.size() - order);
  return count;
}

// About `rows` of them, in a few long pieces.
std::vector<Range> ThinToPieces(const std::vector<Range>& runs, Index rows) {
  const Index total = CountTargets(runs, 0);
  if (total <= rows) return runs;
  std::vector<Range> pieces;
  Index seen = 0;
  Index kept = 0;
  for (const Range run : runs) {
    const Blocks blocks(run, std::max<Index>(32, rows / 16));
    for (Index b = 0; b < blocks.count(); ++b) {
      seen += blocks[b].size();
      if (kept * total > seen * rows) continue;
      pieces.push_back(blocks[b]);
      kept += blocks[b].size();
    }
  }
  return pieces;
}

// The products (p + 2, p + 2) of [1, x(t - 1), ..., x(t - p), x(t)], in the
// lower triangle. Each diagonal follows from its first entry and the runs'
// ends.
Matrix LaggedProducts(const double* x, const std::vector<Range>& runs,
                      Index p) {
  Matrix products = Matrix::Zero(p + 2, p + 2);
  const auto place = [p](Index lag) { return lag == 0 ? p + 1 : lag; };
  for (const auto [begin, end] : runs) {
    const Index first = begin + p;
    if (first >= end) continue;
    const auto lagged = [&](Index lag) {
      return Vector::Map(x + first - lag, end - first);
    };
    products(0, 0) += static_cast<double>(end - first);
    double sum = lagged(0).sum();
    for (Index gap = 0; gap <= p; ++gap) {
      products(place(gap), 0) += sum;
      if (gap < p) sum += x[first - 1 - gap] - x[end - 1 - gap];
      double product = lagged(0).dot(lagged(gap));
      for (Index lag = 0; lag + gap <= p; ++lag) {
        const auto [low, high] = std::minmax({place(lag), place(lag + gap)});
        products(high, low) += product;
        if (lag + gap == p) break;
        product += x[first - 1 - lag] * x[first - 1 - lag - gap] -
                   x[end - 1 - lag] * x[end - 1 - lag - gap];
      }
    }
  }
  return products;
}

struct AveragedOrders {
  Vector coefficients;  // The constant, and then each lag that counts.
  Index median = 0;     // Of the orders.
};

// One Cholesky factor holds the fits of all orders up to p. They are nested, so
// their weighted mean only shrinks each orthogonal term.
AveragedOrders AverageOrders(const double* x, const std::vector<Range>& runs,
                             Index p) {
  Matrix products = LaggedProducts(x, runs, p);
  const double count = products(0, 0);
  products.diagonal() *= 1 + 1e-11;
  const Eigen::LLT<Matrix> factors(products);
  if (factors.info() != Eigen::Success) return {Vector::Zero(1)};
  const Matrix& lower = factors.matrixLLT();
  Vector terms = lower.row(p + 1).head(p + 1);
  Vector criteria(p + 1);
  double squares = std::pow(lower(p + 1, p + 1), 2);
  for (Index k = p; k >= 0; --k) {
    const auto fitted = static_cast<double>(k + 1);
    criteria[k] =
        count * (std::log(squares) + 2 * fitted / (count - fitted - 1));
    squares += terms[k] * terms[k];
  }
  // No order is true of measured data, so the weights must not sharpen without
  // end as it grows.
  Vector weights =
      ((criteria.minCoeff() - criteria.array()) / std::max(2.0, count / 100))
          .exp();
  weights /= weights.sum();
  AveragedOrders result;
  Index longest = 0;
  double share = 0;
  for (Index k = p; k >= 0; --k) {
    share += weights[k];
    terms[k] *= std::min(1.0, share);
    if (share > 0.01) longest = std::max(longest, k);
    if (share > 0.5) result.median = std::max(result.median, k);
  }
  result.coefficients = lower.topLeftCorner(longest + 1, longest + 1)
                            .triangularView<Eigen::Lower>()
                            .transpose()
                            .solve(terms.head(longest + 1).transpose());
  return result;
}

// Whether no solution of the recursion with these `factors` (p), the newest
// first, grows by more than `radius` a step. This is Schur and Cohn's test.
bool GrowsAtMost(Vector factors, double radius) {
  for (Index k = 0; k < factors.size(); ++k)
    factors[k] /= std::pow(radius, k + 1);
  for (Index p = factors.size(); p > 0; --p) {
    const double last = factors[p - 1];
    if (!(std::abs(last) < 1)) return false;
    factors =
        Vector((factors.head(p - 1) + last * factors.head(p - 1).reverse()) /
               (1 - last * last));
  }
  return true;
}

// Damps all solutions alike, until none grows more than kMostGrowth times
// within as many `rows` as were fitted to. Faster growth is a transient, or
// chance.
void LimitGrowth(Index rows, Eigen::Ref<Vector> factors) {
  const double allowed = std::pow(kMostGrowth, 1 / static_cast<double>(rows));
  if (GrowsAtMost(factors, allowed)) return;
  double low = allowed;
  double high = 1 + std::max(allowed, factors.cwiseAbs().maxCoeff());
  while (high > low * (1 + 0.01 / static_cast<double>(rows))) {
    const double middle = std::sqrt(low * high);
    (GrowsAtMost(factors, middle) ? high : low) = middle;
  }
  for (Index k = 0; k < factors.size(); ++k)
    factors[k] *= std::pow(allowed / high, k + 1);
}

// A member holds its last p deviations from the mean, the newest first.
class AutoregressionRom : public RomOf<Autoregression> {
 public:
  using RomOf::RomOf;

  Signature signature() const override {
    return {.extent = model_->extent,
            .history = model_->order(),
            .width = model_->order() * model_->coefficients.cols(),
            .shown = model_->coefficients.cols()};
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    const Index size = states.cols();
    Matrix windows = Matrix::Zero(count, model_->order() * size);
    for (Index i = 0; i < count; ++i) {
      const Index row = states.rows() - count + i;
      for (Index k = 0; k < model_->order() && k <= row; ++k)
        windows.row(i).segment(k * size, size) =
            states.row(row - k) - model_->extent.mean;
    }
    return Starts{{std::move(windows), std::vector<Index>(count)}};
  }

  absl::Status Step(Members& members, Index /*most*/,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    const Matrix& coefficients = model_->coefficients;
    const Index order = model_->order();
    const Index size = coefficients.cols();
    thread_local Vector next;
    for (Index i = 0; i < members.size(); ++i) {
      double* window = members.latent.row(i).data();
      next = Matrix::Map(window, order, size)
                 .cwiseProduct(coefficients.topRows(order))
                 .colwise()
                 .sum() +
             coefficients.row(order);
      std::shift_right(window, window + order * size, size);
      // What has decayed this far would soon be subnormal, which is slow.
      Vector::Map(window, size) = (next.array().abs() < 1e-150).select(0, next);
      report.distances[i] = next.norm();
    }
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    const Vector& mean = model_->extent.mean;
    if (values.empty())
      return members.latent.leftCols(mean.size()).rowwise() + mean;
    return members.latent(Eigen::all, values).rowwise() + Vector(mean(values));
  }

  absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                     const Snapshots& /*data*/,
                                     Range /*rows*/) const override {
    return Projection{{}, states};
  }

  absl::StatusOr<flat::Recipe> Lower() const override {
    const Matrix& coefficients = model_->coefficients;
    const Vector& mean = model_->extent.mean;
    const Index order = model_->order();
    return flat::Recipe{
        .order = order * mean.size(),
        .encode =
            [&, order](const flat::Member& x, const flat::Past& past) {
              x.state.builder->CountDown(
                  Min(past.rows, static_cast<double>(order)) - 1,
                  [&](flat::Value ago) {
                    x.state.Push(past.state(ago) - mean);
                  });
            },
        .step =
            [&, order](const flat::Member& x) {
              flat::Builder& builder = *x.state.builder;
              x.state.Push(
                  Times(builder.Constant(Vector::Ones(order)),
                        x.state * builder.Constant(coefficients.topRows(order)),
                        order, builder.Constant(coefficients.row(order))));
            },
        .decode =
            [&](const flat::Member& x, std::span<const Index> values) {
              const flat::Value all = x.state.Head(mean.size()) + mean;
              return values.empty() ? all : Gather(all, values);
            }};
  }
};

}  // namespace

absl::StatusOr<std::optional<Autoregression>> Autoregression::Fit(
    const Snapshots& data, const std::vector<Range>& training, Extent extent,
    const Progress& progress) {
  const Index size = data.cols();
  if (size > kWidestRegressed) return std::nullopt;
  std::vector<Range> runs = ThinToPieces(
      training, std::clamp<Index>(kMostValuesRegressed / size, 128, 32'000));
  const Index rows = CountTargets(runs, 0);
  Index order = std::clamp<Index>(kWindowValues / size, 2, kLongestMemory);
  while (order > 0 && CountTargets(runs, order) <
                          std::max(kRowsForEachLag * order, rows / 2))
    --order;
  if (order == 0) return std::nullopt;

  Matrix series(size, rows);
  for (Index done = 0; Range & run : runs) {
    ASSIGN_OR_RETURN(const Matrix states, data.Read(run));
    series.middleCols(done, run.size()) =
        (states.rowwise() - extent.mean).transpose();
    run = {done, done + run.size()};
    done = run.end;
  }
  std::vector<Vector> found(size);
  const Blocks blocks(size, 1 + 100'000 / (rows * order));
  Stage work(progress, "fitting autoregressions", blocks.count());
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index b) {
    for (Index j = blocks[b].begin; j < blocks[b].end; ++j) {
      AveragedOrders fit = AverageOrders(series.row(j).data(), runs, order);
      // A shorter window leaves more rows to fit to.
      if (const Index enough = std::max(2 * fit.median, fit.median + 4);
          enough < order)
        fit = AverageOrders(series.row(j).data(), runs, enough);
      found[j] =
          fit.coefficients.allFinite() ? fit.coefficients : Vector::Zero(1);
      LimitGrowth(rows, found[j].tail(found[j].size() - 1));
    }
    return work.Advance(1);
  }));
  order = std::max<Index>(1, std::ranges::max_element(
                                 found, {},
                                 [](const Vector& one) {
                                   return one.size();
                                 })->size() -
                                 1);
  Autoregression model = {std::move(extent), Matrix::Zero(order + 1, size)};
  for (Index j = 0; j < size; ++j) {
    const Index lags = found[j].size() - 1;
    model.coefficients.col(j).head(lags) = found[j].tail(lags);
    model.coefficients(order, j) = found[j][0];
  }
  return model;
}

Autoregression Autoregression::Repeating(Index period, Extent extent) {
  Matrix coefficients = Matrix::Zero(period + 1, extent.mean.size());
  coefficients.row(period - 1).setOnes();
  return {std::move(extent), std::move(coefficients)};
}

absl::StatusOr<std::optional<Autoregression>> Autoregression::Load(
    const NamedArrays& arrays, const std::string& name, Extent extent) {
  if (!arrays.contains(name)) return std::nullopt;
  ArrayReader reader(arrays);
  Matrix coefficients = reader.Read(name, {kAnyLength, extent.mean.size()});
  RETURN_IF_ERROR(reader.status());
  RETURN_IF_ERROR(
      CheckRange<Index>("the number of rows of the array '" + name + "'",
                        coefficients.rows(), 2, kLongestMemory + 1));
  return Autoregression{std::move(extent), std::move(coefficients)};
}

std::shared_ptr<const Rom> MakeRom(
    std::shared_ptr<const Autoregression> model) {
  return std::make_shared<AutoregressionRom>(std::move(model));
}

}  // namespace orrery
