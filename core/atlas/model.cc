#include "core/atlas/model.h"
#include "core/atlas/dynamics/filter.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace orrery::atlas {

void Model::SetDynamics(std::shared_ptr<const Dynamics> chosen) {
  if (dynamics == nullptr) switches = Switches(geometry, envelope.mean);
  dynamics = std::move(chosen);
}

Index Model::history() const {
  if (dynamics == nullptr) return 0;
  if (dynamics->filter() == nullptr) return dynamics->delays();
  // A request has to carry them all.
  constexpr Index kMostValues = 1 << 20;
  return std::min(dynamics->filter()->history,
                  std::max<Index>(4, kMostValues / geometry.state_size()));
}

std::vector<Index> Model::RowsSetAside() const {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] < 0) rows.push_back(row);
  }
  return rows;
}

void Model::SetAside(const std::vector<Index>& rows) {
  for (const Index row : rows) labels.insert(labels.begin() + row, -1);
}

std::vector<bool> Model::FindUnfamiliar(ConstMatrixRef states,
                                        const ReducedStates& reduced) const {
  std::vector<bool> unfamiliar(states.rows());
  if (envelope.largest_offsets.size() == 0) return unfamiliar;
  for (Index i = 0; i < states.rows(); ++i) {
    const Index k = reduced.charts[i];
    const auto squares =
        (states.row(i) - geometry.centroids.row(k)).cwiseAbs2();
    const double squared_offset = geometry.weights.size() > 0
                                      ? squares.dot(geometry.weights)
                                      : squares.sum();
    const double squared_residual =
        squared_offset - reduced.coordinates.row(i).squaredNorm();
    // A basis fits its own snapshots better than new ones of the same kind, so
    // the residual gets more room, and one under 1% of the chart never counts.
    const double offset_limit = 1.25 * envelope.largest_offsets[k];
    const double residual_limit = std::max(2 * envelope.largest_residuals[k],
                                           0.01 * envelope.largest_offsets[k]);
    unfamiliar[i] = !(squared_offset <= offset_limit * offset_limit &&
                      squared_residual <= residual_limit * residual_limit);
  }
  return unfamiliar;
}

}  // namespace orrery::atlas
