// A network as a flow. A state moves as the jumps that pass near it do, on
// average, and is drawn towards them. Unlike a walk it can start anywhere, so a
// filter can correct it. It knows only the transitions of first order.

#include <algorithm>
#include <map>
#include <utility>

#include "core/cnm/model.h"
#include "core/linalg/blas.h"
#include "core/model/spanned_rom.h"

namespace orrery::cnm {
namespace {

// How far an edge is felt: as a share of the edges' RMS length, and of the
// spacing of the parameters' values.
constexpr double kReachOfAnEdge = 0.2;
constexpr double kReachOfAValue = 0.5;

const Matrix& NodesOf(const Model& model) {
  return model.parametric() ? model.parameter_centroids : model.centroids;
}

class FlowRom : public SpannedRom {
 public:
  FlowRom(const Model& model, const Signature& signature)
      : SpannedRom(signature, NodesOf(model).rowwise() - signature.extent.mean,
                   1),
        nodes_(Place(NodesOf(model))),
        clusters_(model.clusters()),
        settings_(model.parameters),
        sharpness_(settings_.cols()) {
    const Visits visits = model.visits();
    std::map<std::pair<Index, Index>, Edge> found;
    for (Index first = 0; const Range own : visits.trajectories) {
      for (Index v = own.begin; v < own.end; ++v) {
        // The last visit leads nowhere, so a state may rest there.
        const Index next = std::min(v + 1, own.end - 1);
        Edge& edge =
            found[{first + visits.clusters[v], first + visits.clusters[next]}];
        ++edge.count;
        edge.time += next > v ? visits.JumpTime(next) : 1;
      }
      if (model.parametric()) first += clusters_;
    }
    double squares = 0;
    for (auto [ends, edge] : found) {
      std::tie(edge.from, edge.to) = ends;
      const Vector way = nodes_.row(edge.to) - nodes_.row(edge.from);
      edge.square = way.squaredNorm();
      edge.start = way.dot(nodes_.row(edge.from));
      squares += edge.square;
      edges_.push_back(edge);
    }
    reach_ = std::max(1e-300, 2 * kReachOfAnEdge * kReachOfAnEdge * squares /
                                  static_cast<double>(edges_.size()));
    const double spacings = std::pow(static_cast<double>(settings_.rows()),
                                     1 / static_cast<double>(settings_.cols()));
    for (Index j = 0; const Driver& known : model.drivers.parameters) {
      sharpness_[j++] =
          known.high > known.low
              ? (spacings - 1) / (kReachOfAValue * (known.high - known.low))
              : 0;
    }
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    return Starts{{Place(states.bottomRows(count)), std::vector<Index>(count)}};
  }

  absl::Status Step(Members& members, Index /*most*/,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    const Matrix products = TimesTransposed(members.latent, nodes_);
    const Eigen::VectorXd squares = nodes_.rowwise().squaredNorm();
    // The next states are these amounts of the nodes, and a part of themselves.
    Matrix amounts = Matrix::Zero(members.size(), nodes_.rows());
    Eigen::ArrayXd along(edges_.size());
    Eigen::ArrayXd weights(edges_.size());
    for (Index i = 0; i < members.size(); ++i) {
      for (Index e = 0; const Edge& edge : edges_) {
        const double ahead =
            products(i, edge.to) - products(i, edge.from) - edge.start;
        const double t = along[e] = std::clamp(
            ahead / std::max(edge.square, 1e-300), 0.0, 1 - edge.pace());
        weights[e] = (2 * (products(i, edge.from) + t * ahead) -
                      squares[edge.from] - t * t * edge.square) /
                     reach_;
        if (members.parameters.size() > 0) {
          weights[e] -=
              (members.parameters.row(i) - settings_.row(edge.from / clusters_))
                  .cwiseProduct(sharpness_)
                  .squaredNorm() /
              2;
        }
        ++e;
      }
      weights -= weights.maxCoeff();
      double total = 0;
      double kept = 0;
      for (Index e = 0; e < weights.size(); ++e) {
        if (weights[e] < -20) continue;
        const Edge& edge = edges_[e];
        const double weight = edge.time * std::exp(weights[e]);
        amounts(i, edge.from) -= weight * edge.pace() * along[e];
        amounts(i, edge.to) += weight * edge.pace() * (1 + along[e]);
        kept += weight * (1 - edge.pace());
        total += weight;
      }
      amounts.row(i) /= total;
      members.latent.row(i) *= kept / total;
    }
    members.latent += Times(amounts, nodes_);
    report.distances = members.latent.rowwise().norm();
    return absl::OkStatus();
  }

 private:
  struct Edge {
    Index from = 0;
    Index to = 0;
    double count = 0;
    double time = 0;  // Of all its jumps, in rows.
    // The products of its direction with itself, and with its first node.
    double square = 0;
    double start = 0;

    // The share of it that a step covers.
    double pace() const { return count / time; }
  };

  // (K, d) or, with parameters, (P K, d).
  Matrix nodes_;
  Index clusters_;
  Matrix settings_;   // (P, q)
  Vector sharpness_;  // (q)
  std::vector<Edge> edges_;
  double reach_ = 1;
};

}  // namespace

std::shared_ptr<const Rom> MakeFlow(const Model& model, Signature signature) {
  signature.history = 1;
  signature.stochastic = false;
  return std::make_shared<FlowRom>(model, signature);
}

}  // namespace orrery::cnm
