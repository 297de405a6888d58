// On a linear system, against the textbook filter and smoother.

#include <utility>

#include "Eigen/Cholesky"
#include "Eigen/LU"
#include "core/estimate/estimator.h"
#include "gmock/gmock.h"
#include "tests/support/status_matchers.h"

namespace orrery::estimate {
namespace {

using Square = Eigen::Matrix4d;
using Column = Eigen::Vector4d;

struct Gaussian {
  Column mean;
  Square covariance;
};

// Two damped oscillations with correlated forcing, of which the first is read.
// The state is both values now, and both a step ago.
class LinearSystem : public testing::Test {
 protected:
  static constexpr Index kRows = 120;
  static constexpr double kNoise = 0.3;

  LinearSystem() {
    step << 1.5, 0, -0.8, 0, 0, 0.9, 0, -0.3, 1, 0, 0, 0, 0, 1, 0, 0;
    forcing << 0.5, 0.4, 0, 0, 0, 0.2, 0, 0;
    for (int i = 0; i < 500; ++i)
      climate = Predict({Column::Zero(), climate}).covariance;
    Random random(3);
    Column state = Column::Zero();
    for (Index t = -100; t < kRows; ++t) {
      state =
          step * state + random.Normal(1, 2).lazyProduct(forcing).transpose();
      const bool gap = t % 7 == 3 || (t > 50 && t < 60);
      if (t >= 0)
        readings(t, 0) = gap ? NAN : state[0] + kNoise * random.Normal(1, 1)(0);
    }
  }

  Gaussian Predict(const Gaussian& now) const {
    return {step * now.mean, step * now.covariance * step.transpose() +
                                 forcing.transpose() * forcing};
  }

  std::vector<Gaussian> Kalman(bool smooth) const {
    std::vector<Gaussian> all;
    all.reserve(kRows);
    Gaussian now = {Column::Zero(), climate};
    for (const double reading : readings.col(0)) {
      if (!std::isnan(reading)) {
        const Column gain =
            now.covariance.col(0) / (now.covariance(0, 0) + kNoise * kNoise);
        now = {now.mean + gain * (reading - now.mean[0]),
               now.covariance - gain * now.covariance.row(0)};
      }
      all.push_back(now);
      now = Predict(now);
    }
    for (Index t = kRows - 2; smooth && t >= 0; --t) {
      const Gaussian next = Predict(all[t]);
      const Square gain =
          all[t].covariance * step.transpose() * next.covariance.inverse();
      all[t].mean += gain * (all[t + 1].mean - next.mean);
      all[t].covariance +=
          gain * (all[t + 1].covariance - next.covariance) * gain.transpose();
    }
    return all;
  }

  Model MakeModel() const {
    Matrix coefficients(3, 2);
    coefficients << 1.5, 0.9, -0.8, -0.3, 0, 0;
    TrackRecord record;
    record.climate = {.modes = {},
                      .persistence = {},
                      .rest = Vector::Zero(2),
                      .mean = Vector::Zero(4),
                      .spread = Square(climate.llt().matrixU()),
                      .errors = forcing,
                      .last = Vector::Zero(4)};
    return Model(MakeRom(std::make_shared<const Autoregression>(
                     Autoregression{{Vector::Zero(2), 2}, coefficients})),
                 {}, std::move(record));
  }

  // The largest difference of a state or a spread from the textbook's.
  double LargestGap(const FilterOptions& options) const {
    const Space space = Space::Create(MakeModel()).value();
    Estimator estimator =
        Estimator::Start(space,
                         {{0}, Vector::Constant(1, kNoise), true, options})
            .value();
    const std::vector<Gaussian> expected = Kalman(options.smooth);
    Index row = 0;
    double gap = 0;
    const absl::Status status =
        estimator.Follow(Snapshots(readings), {}, [&](const Estimates& found) {
          for (Index i = 0; i < found.states.rows(); ++i, ++row) {
            const auto& [mean, covariance] = expected[row];
            gap = std::max(
                {gap, (found.states.row(i).transpose() - mean.head(2)).norm(),
                 (found.spread.row(i).transpose() -
                  covariance.diagonal().head(2).cwiseSqrt())
                     .norm()});
          }
          return absl::OkStatus();
        });
    EXPECT_TRUE(status.ok()) << status;
    EXPECT_EQ(row, kRows);
    return gap;
  }

  Square step;
  Eigen::Matrix<double, 2, 4> forcing;
  Square climate = Square::Zero();
  Matrix readings = Matrix(kRows, 1);
};

TEST_F(LinearSystem, TheFilterIsKalmansToRounding) {
  EXPECT_LT(LargestGap({}), 1e-9);
  EXPECT_LT(LargestGap({.members = 5, .seed = 8}), 1e-9);
}

TEST_F(LinearSystem, TheSmootherIsThatOfRauchTungAndStriebel) {
  EXPECT_LT(LargestGap({.smooth = true}), 1e-8);
}

TEST_F(LinearSystem, ASavedFilterWithAnyValuesIsRefusedOrRuns) {
  const Space space = Space::Create(MakeModel()).value();
  const EstimateOptions options = {.values = {0, 1}, .with_spread = true};
  const Snapshots both(Matrix(readings.topRows(9).replicate(1, 2)));
  Index rows = 0;
  const auto count = [&](const Estimates& found) {
    rows += found.states.rows();
    return absl::OkStatus();
  };
  Estimator first = Estimator::Start(space, options).value();
  ASSERT_OK(first.Follow(both, {}, count));
  Random random(1);
  Index refused = 0;
  rows = 0;
  constexpr Index kTrials = 400;
  for (Index trial = 0; trial < kTrials; ++trial) {
    NamedArrays saved = first.Save();
    Array& array =
        std::next(saved.begin(), random.Below(std::ssize(saved)))->second;
    if (auto* values = std::get_if<std::vector<double>>(&array.values)) {
      const std::array<double, 7> wild = {0, -1, 7, 1e-300, 1e300, -1e300, NAN};
      (*values)[random.Below(std::ssize(*values))] =
          wild[random.Below(wild.size())];
    } else {
      array.values = std::vector<Index>{trial % 2 == 0 ? -1 : INT64_MAX};
    }
    auto again = Estimator::Resume(space, saved, options);
    const absl::Status status =
        again.ok() ? again->Follow(both, {}, count) : again.status();
    if (status.ok()) continue;
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    ++refused;
  }
  EXPECT_GT(refused, 0);
  EXPECT_EQ(rows, (kTrials - refused) * both.rows());
}

}  // namespace
}  // namespace orrery::estimate
