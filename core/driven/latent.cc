#include "core/driven/latent.h"

#include <algorithm>
#include <utility>

#include "core/base/random.h"
#include "core/linalg/decompose.h"

namespace orrery::driven {
namespace {

constexpr Index kRowsRealized = 8192;

// (width, horizon r): what each value of a state adds to the later outputs.
Matrix FreeResponses(const StepMap& arx, Index horizon) {
  Matrix responses(arx.width() + 1, horizon * arx.size);
  Stepper stepper(arx);
  const Vector none = Vector::Zero(arx.inputs);
  for (Index j = 0; j <= arx.width(); ++j) {
    Vector state = Vector::Zero(arx.width());
    if (j < arx.width()) state[j] = 1;
    for (Index k = 0; k < horizon; ++k) {
      stepper.Step(state.data(), none.data());
      responses.row(j).segment(k * arx.size, arx.size) = state.head(arx.size);
    }
  }
  return responses.topRows(arx.width()).rowwise() - responses.row(arx.width());
}

}  // namespace

Realization::Realization(const Series& series, const std::vector<Range>& ranges,
                         Structure structure, const StepMap& arx)
    : series_(series),
      structure_(std::move(structure)),
      rows_(SampleRows(series, ranges, arx.window(), kRowsRealized)) {
  Matrix responses = FreeResponses(arx, std::max<Index>(8, 2 * arx.delays));
  // Inputs that still wait out their dead time stay inputs.
  for (Index j = 0; j < std::ssize(structure_.dead_times); ++j) {
    for (Index d = 0; d < structure_.dead_times[j]; ++d)
      responses.row(arx.moving() + d * arx.inputs + j).setZero();
  }
  structure_.delays = structure_.input_delays = 1;
  Matrix windows[2];
  for (Index back = 0; back < 2; ++back) {
    windows[back].resize(std::ssize(rows_), arx.width());
    for (Index i = 0; i < std::ssize(rows_); ++i)
      series.Fill(arx, rows_[i] - back, windows[back].row(i).data());
  }
  if (rows_.empty() || !responses.allFinite()) return;
  responses.bottomRows(arx.parameters).setZero();
  const Vector mean = windows[0].colwise().mean();
  const auto svd =
      DecomposeRealSingular(Times(windows[0].rowwise() - mean, responses));
  if (!svd.ok()) return;
  const Index orders = (svd->values.array() > 1e-9 * svd->values[0]).count();
  const Matrix reduce =
      TimesTransposed(responses, svd->vectors.topRows(orders)) *
      (std::sqrt(static_cast<double>(rows_.size())) *
       svd->values.head(orders).cwiseInverse())
          .asDiagonal();
  after_ = Times(windows[0].rowwise() - mean, reduce);
  before_ = Times(windows[1].rowwise() - mean, reduce);
}

std::optional<StepMap> Realization::OfOrder(Index order) const {
  if (order > after_.cols()) return std::nullopt;
  StepMap map = Outline(structure_, series_, order);
  const Index r = map.observed;
  Matrix terms(after_.rows(), map.terms());
  Matrix next(after_.rows(), map.size);
  Stepper stepper(map);
  Vector state(map.width());
  for (Index i = 0; i < terms.rows(); ++i) {
    series_.Fill(map, rows_[i], state.data());
    state.segment(r, order) = before_.row(i).head(order);
    terms.row(i) = stepper.Evaluate(state.data());
    next.row(i) << state.head(r), after_.row(i).head(order);
  }
  const std::optional<Matrix> solution =
      LeastSquares(terms, next).Solve(Vector::Constant(map.terms(), 1e-14));
  if (!solution) return std::nullopt;
  map.coefficients = solution->transpose();
  const Matrix errors = next - Times(terms, *solution);
  const auto rows = static_cast<double>(next.rows());
  const Vector mean = next.colwise().mean();
  next.rowwise() -= mean;
  map.filter = {mean, TransposedTimes(next, next) / rows,
                TransposedTimes(errors, errors) / rows,
                errors.leftCols(r).cwiseAbs2().mean() + 1e-14};
  return map;
}

StepMap WithUnits(StepMap map, Index units, uint64_t seed, uint64_t stream) {
  const Index reach =
      1 + std::ranges::count(map.products, 0, &StepMap::Product::parent);
  map.layer = Random(seed, stream).Normal(units, reach) /
              std::sqrt(static_cast<double>(reach));
  map.layer.col(0) = Vector::LinSpaced(units, -1, 1) * 1.5;
  map.coefficients.conservativeResizeLike(
      Matrix::Zero(map.coefficients.rows(), map.terms()));
  return map;
}

StepMap MeanOf(const std::vector<StepMap>& maps) {
  StepMap mean = maps[0];
  const Index r = mean.observed;
  mean.size = r;
  Index units = 0;
  for (const StepMap& map : maps) {
    mean.size += map.size - r;
    units += map.layer.rows();
  }
  // For each map, where its terms are among the mean's. Those of degree 1 come
  // first, as the layer needs.
  std::vector<std::vector<Index>> places(maps.size(), {0});
  mean.products.clear();
  Index reach = 0;
  for (const bool first_degree : {true, false}) {
    Index first = r;
    for (size_t e = 0; e < maps.size(); ++e) {
      const Index n = maps[e].size;
      for (const auto& [parent, position] : maps[e].products) {
        if ((parent == 0) != first_degree) continue;
        mean.products.push_back(
            {places[e][parent],
             position + (position < n ? first - r : mean.size - n)});
        places[e].push_back(std::ssize(mean.products));
      }
      first += n - r;
    }
    if (first_degree) reach = 1 + std::ssize(mean.products);
  }
  mean.layer.setZero(units, reach);
  mean.coefficients.setZero(mean.size, mean.terms());
  Index first = r;
  Index unit = 0;
  for (size_t e = 0; e < maps.size(); ++e) {
    const StepMap& map = maps[e];
    const std::span<const Index> read(places[e].data(), map.layer.cols());
    mean.layer(Eigen::seqN(unit, map.layer.rows()), read) = map.layer;
    for (Index k = 0; k < map.layer.rows(); ++k)
      places[e].push_back(mean.terms() - units + unit++);
    mean.coefficients(Eigen::seqN(0, r), places[e]) +=
        map.coefficients.topRows(r) / static_cast<double>(maps.size());
    mean.coefficients(Eigen::seqN(first, map.size - r), places[e]) =
        map.coefficients.bottomRows(map.size - r);
    first += map.size - r;
  }
  return mean;
}

}  // namespace orrery::driven
