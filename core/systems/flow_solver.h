#ifndef ORRERY_CORE_SYSTEMS_FLOW_SOLVER_H_
#define ORRERY_CORE_SYSTEMS_FLOW_SOLVER_H_

#include <utility>

#include "core/systems/system.h"

namespace orrery {

using Point = Eigen::Vector3d;

// Steps dp/dt = velocity(p) in three dimensions by classical Runge-Kutta.
template <typename Velocity>
class FlowSolver final : public Solver {
 public:
  FlowSolver(Velocity velocity, double step, Point initial)
      : velocity_(std::move(velocity)), h_(step), p_(std::move(initial)) {}

  void Step() override {
    const Point k1 = velocity_(p_);
    const Point k2 = velocity_(p_ + h_ / 2 * k1);
    const Point k3 = velocity_(p_ + h_ / 2 * k2);
    const Point k4 = velocity_(p_ + h_ * k3);
    p_ += h_ / 6 * (k1 + 2 * (k2 + k3) + k4);
  }

  void Read(double* state) override { Point::Map(state) = p_; }

 private:
  Velocity velocity_;
  double h_;
  Point p_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_FLOW_SOLVER_H_
