// One step of a system that has inputs or parameters. Every form of dynamics is
// a table of products and an optional tanh layer, so one piece of code runs and
// differentiates them all.

#ifndef ORRERY_CORE_DRIVEN_STEP_MAP_H_
#define ORRERY_CORE_DRIVEN_STEP_MAP_H_

#include <vector>

#include "core/base/matrix.h"

namespace orrery::driven {

// A state (width()) holds, in turn: the n = `size` coordinates at `delays`
// rows, the m inputs at `span` rows, both the newest first, and the parameters.
// A step moves the next inputs in, and then computes the next coordinates.
struct StepMap {
  // The first `observed` coordinates are the chart's, and the rest are latent.
  Index observed = 1;
  Index size = 1;
  Index delays = 1;
  Index inputs = 0;
  Index span = 1;
  Index parameters = 0;

  // Term 0 is 1, and term k + 1 is an earlier one times a value of the state.
  struct Product {
    Index parent = 0;
    Index position = 0;
  };
  std::vector<Product> products;
  // (units, L): each unit is a further term, the tanh of the first L times its
  // row.
  Matrix layer;
  // (K, observed), or empty for one chart. The nearest one picks the rows of
  // the coefficients.
  Matrix centroids;
  // (K n, terms): they give the next coordinates or, with `substeps`, their
  // rate of change over a step of time 1.
  Matrix coefficients;
  Index substeps = 0;

  // Of the extended Kalman filter that finds a start: see start.h.
  struct Filter {
    Vector mean;       // (D), before any row is read.
    Matrix prior;      // (D, D), or empty if there is no filter.
    Matrix process;    // (n, n): the covariance of a step's error,
    double noise = 0;  // and the variance of a reading's.
  };
  Filter filter;

  // D: the values of a state that the dynamics move.
  Index moving() const { return delays * size; }
  Index width() const { return moving() + span * inputs + parameters; }
  Index terms() const { return 1 + std::ssize(products) + layer.rows(); }
  // P: the coefficients, and then the layer's weights.
  Index weights() const { return coefficients.size() + layer.size(); }
  Vector Weights() const;
  void AddToWeights(const Vector& change);
  // Of each term but the units, in the coordinates and the inputs.
  Eigen::ArrayXi Degrees() const;
  // Whether it is, at any one value of the parameters.
  bool IsLinear() const;
  // The rows that determine a state.
  Index window() const;
};

// Steps states of one map, which must outlive it, on one thread.
class Stepper {
 public:
  explicit Stepper(const StepMap& map);

  void Step(double* state, const double* inputs) {
    Feed(state, inputs);
    Advance(state);
  }

  // The two halves of a step.
  void Feed(double* state, const double* inputs) const;
  void Advance(double* state);
  // Also returns the slopes (n, D) of the new coordinates. Those of an equation
  // in continuous time are of second order in the step.
  const Matrix& AdvanceWithSlopes(double* state);

  // Moves each latent coordinate by `size`, up or down as `row` decides.
  void Dither(double size, Index row, double* state) const;

  // The terms at a state.
  const Eigen::VectorXd& Evaluate(const double* state);
  Index ChartOf(const double* state) const;
  // (n, D): the slopes of the map's sum at the state last evaluated. That is
  // the start of a discrete step, and the end of one in continuous time.
  Matrix Slopes();
  // Adds `share` times its slopes in the weights to `slopes` (n, P).
  void AddWeightSlopes(double share, MatrixRef slopes) const;

 private:
  auto Coefficients() const {
    return map_.coefficients.middleRows(chart_ * map_.size, map_.size);
  }
  void Integrate(double* state);

  const StepMap& map_;
  Index chart_ = 0;
  Eigen::VectorXd state_;  // (width): that last evaluated.
  Eigen::VectorXd terms_;
  Eigen::VectorXd next_;
  Eigen::MatrixXd stages_;  // (n, 4)
  Matrix slopes_;
  Eigen::MatrixXd adjoints_;  // (n, terms)
};

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_STEP_MAP_H_
