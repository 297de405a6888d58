// Regression, integration and transforms, against closed forms.

#include <cmath>
#include <numbers>

#include "core/base/random.h"
#include "core/features/stencil.h"
#include "core/linalg/fft.h"
#include "core/linalg/integrator.h"
#include "core/linalg/least_squares.h"
#include "gtest/gtest.h"

namespace orrery {
namespace {

TEST(LeastSquares, KeepsDigitsThatNormalEquationsLose) {
  // These powers have a condition number of 1e8.
  Matrix powers = Matrix::Ones(3000, 12);
  for (Index d = 1; d < 12; ++d) {
    powers.col(d) =
        powers.col(d - 1).cwiseProduct(Eigen::VectorXd::LinSpaced(3000, 0, 1));
  }
  const Matrix truth = Random(1).Normal(12, 2);
  EXPECT_TRUE(LeastSquares(powers, powers.lazyProduct(truth))
                  .Solve(Vector::Zero(12))
                  .value_or(Matrix::Zero(12, 2))
                  .isApprox(truth, 1e-6));
}

TEST(LeastSquares, PenalizesAndWeighsEachTerm) {
  // Two orthogonal terms of mean square 1, and one that is always zero.
  const Matrix terms{{1, 1, 0}, {1, -1, 0}, {1, 1, 0}, {1, -1, 0}};
  const LeastSquares fit(terms, Matrix{{5}, {-1}, {5}, {-1}});
  EXPECT_TRUE(fit.Solve(Vector{{1, 2, 0}})
                  .value_or(Matrix::Zero(3, 1))
                  .isApprox(Matrix{{1}, {1}, {0}}));
  EXPECT_TRUE(LeastSquares(Matrix{{1, 2}, {1, 0}}, Matrix{{0}, {0}})
                  .OwnParts(Vector::Constant(2, 1e-20))
                  .isApprox(Vector{{0.5, 1}}));
  EXPECT_NEAR(fit.total(), 13, 1e-12);
  EXPECT_NEAR(fit.Select({1}).Solve(Vector{{0}}).value_or(Matrix{{0}})(0), 3,
              1e-12);
}

TEST(Integrator, SolvesALogisticEquationBesideARotation) {
  // dv/dt = v - v² in the middle coordinate, and the outer two turn at 2.
  const Matrix turn{{0, 2}, {-2, 0}};
  const Integrator by_blocks({{{0, 2}, turn}, {{1}, Matrix{{1}}}}, 1, 64);
  const Integrator whole(Matrix{{0, 0, 2}, {0, 1, 0}, {-2, 0, 0}}, 1, 64);
  for (const Integrator& integrator : {by_blocks, whole}) {
    Matrix v{{1, 0.1, 0}};
    integrator.Step(v, [](const Matrix& at) {
      return Matrix{{0, -at(1) * at(1), 0}};
    });
    EXPECT_TRUE(v.isApprox(
        Matrix{{std::cos(2), 1 / (1 + 9 / std::numbers::e), std::sin(2)}},
        1e-9));
  }
}

TEST(Fft, FindsOneWaveAndInvertsIt) {
  const Fft fft({3, 5});
  Eigen::ArrayXd field(15);
  for (int i = 0; i < 15; ++i) {
    const int row = i / 5;
    field[i] = std::cos(2 * std::numbers::pi * (row / 3.0 + 2 * (i % 5) / 5.0));
  }
  Eigen::ArrayXcd spectrum;
  fft.Forward(field, spectrum);
  EXPECT_TRUE(spectrum.matrix().isApprox(7.5 * Eigen::VectorXcd::Unit(9, 5)));
  Eigen::ArrayXd again;
  fft.Inverse(spectrum, again);
  EXPECT_TRUE(again.isApprox(15 * field));
}

TEST(Stencil, GivesTheSlopeOfASineAndTheSizeOfItsNoise) {
  const Eigen::ArrayXd phases = Eigen::ArrayXd::LinSpaced(4000, 0, 399.9);
  const Matrix noise = 0.05 * Random(2).Normal(4100, 1);
  const RowsAt clean = [&](Index offset) {
    return Matrix((phases + 0.1 * static_cast<double>(offset)).sin());
  };
  const RowsAt noisy = [&](Index offset) {
    return Matrix(clean(offset) + noise.middleRows(50 + offset, 4000));
  };
  const Matrix rates = 0.1 * phases.cos();
  EXPECT_TRUE(Differentiate(clean, 5).rates.isApprox(rates, 1e-11));
  EXPECT_TRUE(Smooth(noisy, 24).rates.isApprox(rates, 0.05));
  EXPECT_NEAR(Roughness(noisy, 8).norm() / std::sqrt(4000), 0.05, 0.003);
}

}  // namespace
}  // namespace orrery
