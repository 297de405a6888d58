// A map's steps, slopes, starts and means, against plain formulas.

#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/driven/latent.h"
#include "core/driven/regression.h"

namespace orrery::driven {
namespace {

// Two coordinates, one input and one parameter.
Series RandomSeries(Index rows) {
  Random random(3);
  return {random.Normal(rows, 2), 2,
          Vector::Zero(rows),     random.Normal(rows, 1),
          random.Normal(1, 2),    {{0, rows}}};
}

StepMap RandomMap(const Structure& structure, Index latent, Index units,
                  uint64_t seed) {
  StepMap map = Outline(structure, RandomSeries(1), latent);
  if (units > 0) map = WithUnits(map, units, seed, 0);
  map.coefficients = 0.1 * Random(seed).Normal(map.size, map.terms());
  return map;
}

Vector Stepped(const StepMap& map, Vector state, double input) {
  Stepper(map).Step(state.data(), &input);
  return state;
}

TEST(StepMap, SlopesAreThoseOfFiniteDifferences) {
  constexpr double kNudge = 1e-6;
  for (const StepMap& map :
       {RandomMap({.rank = 2,
       .delays = 3,
       .degree = 3,
       .components = 2,
       .reach = 2,
       .schedule = kQuadratic,
       .schedule_all = 1,
       .dead_times = {2}},
                  0, 0, 1),
        RandomMap({.rank = 2, .bilinear = 1}, 0, 0, 2),
        RandomMap({.rank = 2, .input_delays = 1}, 3, 4, 3)}) {
    const Vector state = Random(4).Normal(1, map.width());
    const double input = 0.7;
    Vector next = state;
    Stepper stepper(map);
    stepper.Feed(next.data(), &input);
    const Matrix by_state = stepper.AdvanceWithSlopes(next.data());
    Matrix by_weights = Matrix::Zero(map.size, map.weights());
    stepper.AddWeightSlopes(1, by_weights);
    const auto slope = [&](const StepMap& other,
                           const Vector& start) -> Eigen::VectorXd {
      return (Stepped(other, start, input) - next).head(map.size) / kNudge;
    };
    for (Index j = 0; j < map.moving(); ++j) {
      const Vector near = state + kNudge * Vector::Unit(map.width(), j);
      EXPECT_LT((slope(map, near) - by_state.col(j)).norm(), 1e-4) << j;
    }
    for (Index j = 0; j < map.weights(); ++j) {
      StepMap near = map;
      near.AddToWeights(kNudge * Vector::Unit(map.weights(), j));
      EXPECT_LT((slope(near, state) - by_weights.col(j)).norm(), 1e-4) << j;
    }
  }
}

TEST(StepMap, ItsTermsAreNeverMoreThanWereCounted) {
  const Series series = RandomSeries(1);
  Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const Index delays = 1 + random.Below(4);
    const Structure structure = {1 + random.Below(2), delays,
                                 random.Below(4),     1 + random.Below(4),
                                 1 + random.Below(2), 1 + random.Below(delays),
                                 random.Below(4),     random.Below(2),
                                 random.Below(2)};
    EXPECT_LE(Outline(structure, series).terms(), structure.CountTerms(series));
  }
}

TEST(StepMap, TheMeanOfMapsRunsAsTheirOutputsAveraged) {
  const std::vector maps = {RandomMap({.rank = 2, .input_delays = 1}, 2, 3, 1),
                            RandomMap({.rank = 2, .input_delays = 1}, 4, 2, 2)};
  const StepMap mean = MeanOf(maps);
  const auto outputs = [](const StepMap& map) -> Vector {
    Vector state = Vector::Zero(map.width());
    state.tail(2) << 0.5, -0.25;
    for (const double input : {1.0, -2.0, 0.5, 0.3})
      state = Stepped(map, state, input);
    return state.head(2);
  };
  EXPECT_LT((outputs(mean) - (outputs(maps[0]) + outputs(maps[1])) / 2).norm(),
            1e-14);
}

TEST(StepMap, AFilterFindsTheLatentStateOfALinearMap) {
  StepMap map = RandomMap({.rank = 2, .input_delays = 1}, 3, 0, 7);
  map.coefficients.block(2, 1, 3, 3).diagonal().array() += 0.7;
  map.filter = {Vector::Zero(5), Matrix::Identity(5, 5), Matrix::Zero(5, 5),
                1e-12};
  Series series = RandomSeries(12);
  Vector state = Random(8).Normal(1, map.width());
  state.tail(2) = series.parameters;
  for (Index row = 0; row < 12; ++row) {
    state = Stepped(map, state, series.inputs(row));
    series.coordinates.row(row) = state.head(2);
  }
  EXPECT_LT((series.StartAt(map, 11) - state).norm(), 1e-6);
}

}  // namespace
}  // namespace orrery::driven
