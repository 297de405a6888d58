#include "core/systems/ks_solver.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "tests/core/systems/ks_reference.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

Vector Solve(const KsParameters& p, Vector state, double time, int steps) {
  KsSolver solver(p, time / steps, state);
  for (int i = 0; i < steps; ++i) solver.Step();
  solver.Read(state.data());
  return state;
}

TEST(KsSolverTest, SmallWavesGrowAtTheLinearRate) {
  const KsParameters p{.nu1 = 0.5, .nu2 = 0.2, .grid = 8};
  // The rate is s - s²/2, with s = kx² + 0.4 ky².
  const struct {
    double kx, ky, rate;
  } waves[] = {{1, 0, 0.5}, {0, 1, 0.32}, {1, -2, -0.78}, {2, 0, -4}};
  for (const auto& [kx, ky, rate] : waves) {
    Vector wave(64);
    for (int x = 0; x < 8; ++x) {
      for (int y = 0; y < 8; ++y) {
        wave[8 * x + y] =
            1e-10 * std::cos((kx * x + ky * y) * std::numbers::pi / 4);
      }
    }
    EXPECT_TRUE(Solve(p, wave, 1, 5).isApprox(std::exp(rate) * wave, 1e-8))
        << kx << ", " << ky;
  }
}

TEST(KsSolverTest, MatchesPlainFourierSumsOnEvenAndOddGrids) {
  for (const Index grid : {6, 7}) {
    const KsParameters p{.nu1 = 0.3, .nu2 = 0.1, .grid = grid};
    Vector start = RoughField(grid * grid, 1);
    start.array() -= start.mean();
    const double h = 1e-5;
    Vector u = start;
    for (int i = 0; i < 100; ++i) {
      u += h * ReferenceRate(p, u + h / 2 * ReferenceRate(p, u));
    }
    const Vector change = Solve(p, start, 100 * h, 4) - start;
    EXPECT_TRUE(change.isApprox(u - start, 1e-6)) << grid;
  }
}

TEST(KsSolverTest, ConvergesAtFourthOrder) {
  const KsParameters p{.nu1 = 0.5, .nu2 = 0.35, .grid = 8};
  const auto solve = [&](int steps) {
    return Solve(p, KsInitialState(p.grid), 1, steps);
  };
  const Vector exact = solve(4096);
  const double ratio =
      (solve(128) - exact).norm() / (solve(256) - exact).norm();
  EXPECT_NEAR(std::log2(ratio), 4, 0.2);
}

// A step is exact when N is a quadratic in time alone.
TEST(Etdrk4Test, IntegratesQuadraticForcingExactly) {
  const double h = 0.5;
  for (const double rate : {0.0, 1e-9, -2.0, 2.0, 1.999, -1.999, -30.0}) {
    const auto w = Etdrk4(rate, h);
    for (const int power : {0, 1, 2}) {
      // Simpson's rule for the integral of exp(rate (h - t)) t^power.
      const int n = 4000;
      double integral = 0;
      for (int i = 0; i <= n; ++i) {
        const double t = h * i / n;
        const double weight = i % n == 0 ? 1 : 2 + 2 * (i % 2);
        integral += weight * h / (3 * n) * std::exp(rate * (h - t)) *
                    std::pow(t, power);
      }
      const double step = w.first * std::pow(0, power) +
                          2.0 * w.middle * std::pow(h / 2, power) +
                          w.last * std::pow(h, power);
      EXPECT_LT(std::abs(step - integral), 1e-12) << rate << " " << power;
    }
    EXPECT_LT(std::abs(1.0 + rate * w.half_gain - w.half_decay), 1e-14);
  }
}

}  // namespace
}  // namespace orrery
