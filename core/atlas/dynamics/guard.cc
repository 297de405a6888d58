#include "core/atlas/dynamics/guard.h"

#include <utility>

#include "core/atlas/charts/chart_arrays.h"
#include "core/flat/operations.h"

namespace orrery::atlas {
namespace {

// A coordinate that barely moved in training may well move this share of what
// the largest did.
constexpr double kLeastDeviation = 0.01;

class GuardedDynamics : public WrappedDynamics {
 public:
  GuardedDynamics(SharedDynamics free, Guard guard)
      : WrappedDynamics(std::move(free)), guard_(std::move(guard)) {}

  Index Step(Index k, Matrix& a, Workspace& workspace) const override {
    Index guarded = WrappedDynamics::Step(k, a, workspace);
    for (Index i = 0; i < a.rows(); ++i) {
      auto newest = a.row(i).head(guard_[k].size());
      if (const double size = newest.cwiseProduct(guard_[k]).norm(); size > 1) {
        newest /= size;
        ++guarded;
      }
    }
    return guarded;
  }

  void Lower(Index k, flat::Value a) const override {
    WrappedDynamics::Lower(k, a);
    const flat::Value newest = a.Head(guard_[k].size());
    newest.Set(newest / Max(Norm(newest * guard_[k]), 1));
  }

  void Save(Index rank, NamedArrays& arrays) const override {
    WrappedDynamics::Save(rank, arrays);
    arrays["guard"] = StackCharts({std::ssize(guard_), rank},
                                  [&](Index k) { return Matrix(guard_[k]); });
  }

 private:
  Guard guard_;
};

// The factors that bring the furthest of the coordinates `seen` (n, r), in
// units of each one's deviation, to length 1 / kGuardRoom.
Vector GuardFor(const Matrix& seen) {
  if (seen.isZero(0)) return Vector::Zero(seen.cols());
  const Vector deviations = seen.colwise().norm();
  const Vector factors =
      deviations.cwiseMax(kLeastDeviation * deviations.maxCoeff())
          .cwiseInverse();
  const double furthest =
      (seen * factors.asDiagonal()).rowwise().norm().maxCoeff();
  // At a high rank that ellipsoid reaches far along the leading modes.
  return (factors / (kGuardRoom * furthest))
      .cwiseMax(1 / (kGuardRoom * seen.rowwise().norm().maxCoeff()));
}

}  // namespace

Guard FitGuard(const ChartPairs& pairs) {
  Guard guard(pairs.clusters());
  ParallelFor(pairs.clusters(),
              [&](Index k) { guard[k] = GuardFor(pairs.Outputs(k)); });
  return guard;
}

SharedDynamics WithGuard(SharedDynamics dynamics, Guard guard) {
  return std::make_shared<GuardedDynamics>(std::move(dynamics),
                                           std::move(guard));
}

}  // namespace orrery::atlas
