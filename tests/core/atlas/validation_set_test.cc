#include "core/atlas/selection/validation_set.h"

#include "tests/core/atlas/fitting.h"

namespace orrery::atlas {
namespace {

TEST(AtlasValidationSet, RanksChartsEvenIfAllErrorsPassTheSpread) {
  // Two short lines, along y and along z. The held-out rows lie far out along
  // the second, and 3 beside it: a chart for each line misses them by 3, and
  // one for both by 8.5. The spread is 2.1.
  Matrix x(420, 3);
  const Matrix noise = 0.1 * Random(5).Normal(420, 1);
  for (Index i = 0; i < x.rows(); ++i) {
    x.row(i) = i >= 400     ? Vector{{1, 3, 8 + noise(i)}}
               : i % 2 == 0 ? Vector{{-1, noise(i), 0}}
                            : Vector{{1, 0, noise(i)}};
  }
  const Options options;
  const Progress progress;
  ASSERT_OK_AND_ASSIGN(const ChartFitter fitter,
                       ChartFitter::Create(Snapshots(x), options, progress));
  ASSERT_OK_AND_ASSIGN(
      const ValidationSet validation,
      ValidationSet::Create(fitter, {{{0, 400}}, {{400, 420}}}, options));
  // The held-out rows take the third cluster.
  EXPECT_EQ(validation.ClustersByProjection(fitter, 1).value(), 3);
}

}  // namespace
}  // namespace orrery::atlas
