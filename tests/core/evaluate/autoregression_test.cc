#include "core/model/autoregression.h"

#include <cmath>

#include "core/base/random.h"
#include "core/linalg/passes.h"
#include "core/model/run.h"
#include "gtest/gtest.h"

namespace orrery {
namespace {

Matrix ForecastByAutoregression(const Matrix& series, Index steps) {
  StateLayout layout;
  layout.shape = {series.cols()};
  const Snapshots data =
      Snapshots::Create(layout, {{MakeSource(series)}}).value();
  const auto fitted = Autoregression::Fit(data, data.extents(),
                                          MeasureExtent(data, {}).value(), {})
                          .value();
  if (!fitted) return {};
  return Forecast(
             Model(MakeRom(std::make_shared<const Autoregression>(*fitted))),
             data, steps)
      .value();
}

TEST(Autoregression, AFrontThatHasJustArrivedDoesNotGrowOn) {
  Matrix series = 1e-4 * Random(0).Normal(60, 1);
  for (Index j = 0; j < 60; ++j) series(j, 0) += std::pow(1.5, j - 59);
  // Unchecked, it would reach 1.5^60.
  EXPECT_LT(ForecastByAutoregression(series, 60).cwiseAbs().maxCoeff(), 100);
}

TEST(Autoregression, SlowGrowthAndOscillationsGoOn) {
  Matrix series = 1e-6 * Random(0).Normal(450, 1);
  for (Index j = 0; j < 450; ++j)
    series(j, 0) += std::pow(1.002, j) * std::sin(0.3 * static_cast<double>(j));
  EXPECT_TRUE(ForecastByAutoregression(series.topRows(400), 50)
                  .isApprox(series.bottomRows(50), 1e-3));
}

}  // namespace
}  // namespace orrery
