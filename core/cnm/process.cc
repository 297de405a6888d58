#include "core/cnm/process.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/cnm/markov.h"
#include "core/cnm/parametric.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/rows.h"
#include "core/model/forcing.h"

namespace orrery::cnm {

absl::StatusOr<Process> Process::Create(const Model& model,
                                        const Vector& parameters) {
  const Visits visits = model.visits();
  if (!model.parametric()) return Process(model, visits, model.centroids, {});
  RETURN_IF_ERROR(
      CheckParameters(model.drivers.parameters, parameters).status());
  ASSIGN_OR_RETURN(Blend blend, BlendAt(model, visits, parameters));
  return Process(model, visits, std::move(blend.centroids),
                 std::move(blend.emphases));
}

Process::Process(const Model& model, const Visits& visits, Matrix centroids,
                 std::vector<Emphasis> emphases)
    : model_(&model),
      emphases_(std::move(emphases)),
      network_(visits, emphases_),
      centroids_(std::move(centroids)),
      interpolation_(HasUnevenPace(visits) ? Interpolation::kLinear
                                           : Interpolation::kSpline) {
  const Index heaviest =
      std::ranges::max_element(emphases_, {}, &Emphasis::weight) -
      emphases_.begin();
  first_cluster_ = model.labels[model.trajectories[heaviest].begin];
  for (const Jump& jump : network_.JumpsFrom({})) visited_.push_back(jump.next);
  std::ranges::sort(visited_);
  if (centroids_.cols() <= centroids_.rows()) return;
  origin_ = centroids_.colwise().mean();
  const Matrix offsets = centroids_.rowwise() - origin_;
  axes_ = offsets;
  OrthonormalizeRows(axes_);
  coordinates_ = TimesTransposed(offsets, axes_);
}

std::vector<Index> Process::VisitsOf(ConstMatrixRef states) const {
  std::vector<Index> visits =
      NearestCentroids(states, centroids_(visited_, Eigen::all));
  visits.erase(std::unique(visits.begin(), visits.end()), visits.end());
  for (Index& cluster : visits) cluster = visited_[cluster];
  return visits;
}

Vector Process::Shares() const {
  Vector time = Vector::Zero(model_->clusters());
  for (size_t t = 0; t < model_->trajectories.size(); ++t) {
    const Emphasis emphasis = emphases_.empty() ? Emphasis() : emphases_[t];
    const Range rows = model_->trajectories[t];
    for (Index row = rows.begin; row < rows.end; ++row)
      time[model_->labels[row]] += emphasis.weight * emphasis.stretch;
  }
  return time / time.sum();
}

Matrix Process::Markov() const {
  return MarkovMatrix(model_->labels, model_->trajectories, model_->clusters(),
                      model_->lag, emphases_);
}

Matrix Process::Decode(const Matrix& coordinates,
                       std::span<const Index> values) const {
  if (axes_.size() == 0)
    return values.empty() ? coordinates : coordinates(Eigen::all, values);
  if (values.empty()) {
    Matrix states = Times(coordinates, axes_);
    states.rowwise() += origin_;
    return states;
  }
  return Times(coordinates, axes_(Eigen::all, values)).rowwise() +
         origin_(values);
}

Vector Process::Along(const Vector& difference) const {
  if (axes_.size() == 0) return difference;
  // An axis along which no centroid lies points wherever round-off put it.
  const Vector extents = coordinates_.colwise().norm();
  return (extents.array() > 1e-6 * extents.maxCoeff())
      .select(Vector(difference.lazyProduct(axes_.transpose())), 0);
}

Vector Process::Spread(ConstMatrixRef coordinates) const {
  // About the first row, so that states that agree have no spread at all.
  Matrix offsets = coordinates.rowwise() - coordinates.row(0);
  offsets.rowwise() -= MeanRow(offsets);
  const Vector squares =
      axes_.size() == 0
          ? SumOfRows(offsets.cwiseAbs2())
          : SumOfRows(Times(TransposedTimes(offsets, offsets), axes_)
                          .cwiseProduct(axes_));
  return (squares.cwiseMax(0) / static_cast<double>(offsets.rows()))
      .cwiseSqrt();
}

}  // namespace orrery::cnm
