#include "core/driven/start.h"

#include <Eigen/Cholesky>
#include <algorithm>

namespace orrery::driven {
namespace {

void Predict(const StepMap& map, const Matrix& slopes, Matrix& covariance) {
  const Index n = map.size;
  const Index older = map.moving() - n;
  const Matrix mixed = slopes.lazyProduct(covariance);
  covariance.bottomRightCorner(older, older) =
      covariance.topLeftCorner(older, older).eval();
  covariance.topRightCorner(n, older) = mixed.leftCols(older);
  covariance.bottomLeftCorner(older, n) = mixed.leftCols(older).transpose();
  const Matrix newest = mixed.lazyProduct(slopes.transpose());
  covariance.topLeftCorner(n, n) =
      (newest + newest.transpose()) / 2 + map.filter.process;
}

// One reading after another, as their errors are independent.
void Correct(const StepMap& map, const double* readings, Vector& state,
             Matrix& covariance) {
  for (Index j = 0; j < map.observed; ++j) {
    const Vector link = covariance.row(j);
    const Vector gain = link / (std::max(0.0, link[j]) + map.filter.noise);
    state.head(map.moving()) += (readings[j] - state[j]) * gain;
    covariance.noalias() -= gain.transpose() * link;
  }
}

}  // namespace

Index HistoryRows(const StepMap& map) {
  return map.window() + (map.filter.prior.size() > 0 ? kFilteredRows : 0);
}

void FillState(const StepMap& map, const History& history, Index row,
               double* state) {
  for (Index d = 0; d < map.delays; ++d) {
    std::copy_n(history.coordinates.row(std::max<Index>(0, row - d)).data(),
                map.observed, state + d * map.size);
  }
  state += map.moving();
  for (Index d = 0; d < map.span && map.inputs > 0; ++d) {
    state = std::copy_n(history.inputs.row(std::max<Index>(0, row - d)).data(),
                        map.inputs, state);
  }
  std::ranges::copy(history.parameters, state);
}

Vector FindStart(const StepMap& map, const History& history, Index row) {
  Vector plain = Vector::Zero(map.width());
  FillState(map, history, row, plain.data());
  if (map.filter.prior.size() == 0) return plain;
  // Rows before the history repeat its first, if it is too short without them.
  const Index filled = std::max(map.delays, map.span - 1) - 1;
  const Index first = row + 1 < map.window()
                          ? row - kFilteredRows
                          : std::max(filled, row - kFilteredRows);
  Vector state = Vector::Zero(map.width());
  FillState(map, history, first, state.data());
  if (map.size > map.observed) state.head(map.moving()) = map.filter.mean;
  Matrix covariance = map.filter.prior;
  Stepper stepper(map);
  for (Index t = first; t <= row; ++t) {
    const Index read = std::max<Index>(0, t);
    if (t > first) {
      stepper.Feed(state.data(), history.inputs.row(read).data());
      Predict(map, stepper.AdvanceWithSlopes(state.data()), covariance);
    }
    Correct(map, history.coordinates.row(read).data(), state, covariance);
  }
  return state.allFinite() ? state : plain;
}

}  // namespace orrery::driven
