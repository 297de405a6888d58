#include "core/systems/ks_equation.h"

#include <cmath>

#include "core/systems/ks_solver.h"
#include "core/systems/registry.h"
#include "tests/core/systems/ks_reference.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

// Random rows, orthonormal under the weights.
Matrix RandomBasis(Index rank, const Vector& weights) {
  Matrix basis(rank, weights.size());
  for (Index i = 0; i < rank; ++i) {
    Vector mode = RoughField(weights.size(), 10 + i);
    for (Index j = 0; j < i; ++j) {
      mode -= mode.cwiseProduct(weights).dot(basis.row(j)) * basis.row(j);
    }
    basis.row(i) = mode / std::sqrt(mode.cwiseAbs2().dot(weights));
  }
  return basis;
}

Vector Apply(const Matrix& matrix, const Vector& v) {
  return v.lazyProduct(matrix.transpose());
}

Vector Rate(const ProjectedEquation& equation, const Vector& a) {
  const Matrix products = a.transpose().lazyProduct(a);
  return equation.constant + Apply(equation.linear, a) +
         Apply(equation.quadratic,
               Vector::Map(products.data(), products.size()));
}

TEST(KsEquationTest, IsTheProjectionOfPlainFourierSumsUnderWeights) {
  for (const Index grid : {6, 7}) {
    const KsParameters p{.nu1 = 0.3, .nu2 = 0.1, .grid = grid};
    const Vector weights = RoughField(grid * grid, 1).array().exp();
    const Vector centroid = RoughField(grid * grid, 2);
    const Matrix basis = RandomBasis(5, weights);
    ASSERT_OK_AND_ASSIGN(const ProjectedEquation projected,
                         KsEquation(p).Project(centroid, basis, weights, {}));
    const auto project = [&](const Vector& rate) {
      return Apply(basis, rate.cwiseProduct(weights));
    };
    for (const unsigned seed : {3, 4, 5}) {
      const Vector a = 10 * RoughField(5, seed);
      const Vector v = a.lazyProduct(basis);
      EXPECT_TRUE(
          Rate(projected, a)
              .isApprox(project(ReferenceRate(p, centroid + v)), 1e-11));
      // The linear terms are the odd part of the rate.
      const Vector odd = (ReferenceRate(p, v) - ReferenceRate(p, -v)) / 2;
      EXPECT_TRUE(Apply(projected.stiff, a).isApprox(project(odd), 1e-11));
    }
  }
}

TEST(KsEquationTest, AtFullRankGivesTheSolversRate) {
  const KsParameters p{.nu1 = 0.5, .nu2 = 0.35, .grid = 6};
  ASSERT_OK_AND_ASSIGN(const auto equation,
                       MakeEquation("ks2d-travelling", {{"grid", 6}}));
  const Vector centroid = KsInitialState(p.grid);
  const Matrix basis = RandomBasis(36, Vector::Ones(36));
  ASSERT_OK_AND_ASSIGN(const ProjectedEquation projected,
                       equation->Project(centroid, basis, {}, {}));
  EXPECT_TRUE(projected.stiff.isApprox(projected.stiff.transpose(), 1e-12));

  const Vector state = RoughField(36, 1);
  const auto after = [&](double step) {
    KsSolver solver(p, step, state);
    solver.Step();
    Vector next(36);
    solver.Read(next.data());
    return next;
  };
  const Vector rate = (after(1e-6) - after(-1e-6)) / 2e-6;
  EXPECT_TRUE(Rate(projected, Apply(basis, state - centroid))
                  .isApprox(Apply(basis, rate), 1e-7));
}

TEST(KsEquationTest, NamesWhatIsWrong) {
  EXPECT_THAT(MakeEquation("lorenz63"), IsRejected("ks2d-"));
  EXPECT_THAT(MakeEquation("ks2d-chaotic", {{"nu", 1}}), IsRejected("nu1"));
  ASSERT_OK_AND_ASSIGN(const auto equation, MakeEquation("ks2d-travelling"));
  EXPECT_THAT(equation->Project(Vector::Zero(9), Matrix::Zero(2, 9), {}, {}),
              IsRejected("has 9 values, but the system's grid has 32 x 32"));
  EXPECT_THAT(
      equation->Project(Vector::Zero(1024), Matrix::Zero(513, 1024), {}, {}),
      IsRejected("rank is 513"));
}

}  // namespace
}  // namespace orrery
