#include "core/atlas/selection/validation_set.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/median.h"
#include "core/data/views.h"
#include "core/evaluate/trials.h"
#include "core/features/stencil.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

// The squared distance of each snapshot from the compression's subspace.
Vector Unseen(const Compression& compression) {
  const std::vector<float>& leftovers = compression.leftovers();
  return Eigen::RowVectorXf::Map(leftovers.data(), std::ssize(leftovers))
             .cast<double>() *
         (compression.unit() * compression.unit());
}

// Compressed rows are float32. A state this short loses nothing else to the
// compression, so its search gets all the digits.
constexpr double kFloatPrecision = 3e-7;
constexpr Index kMostExactColumns = 16;
constexpr Index kMostExactValues = 1 << 22;

double MedianSquare(const Matrix& rows) {
  const Eigen::VectorXd squares = rows.rowwise().squaredNorm();
  return squares.hasNaN() ? 0 : Median({squares.begin(), squares.end()});
}

absl::StatusOr<Texture> MeasureTexture(const Snapshots& data,
                                       const std::vector<Range>& training,
                                       double spread) {
  Texture texture = {.room = TypicalLength(training)};
  const Index span = std::min<Index>(9, texture.room);
  if (span < 2) return texture;
  std::vector<Index> rows =
      SpreadStarts(data, training, 1, span - 1,
                   std::clamp<Index>((1 << 18) / data.cols(), 4, 1000));
  std::vector<Matrix> window;
  for (Index t = 0; t < span; ++t) {
    ASSIGN_OR_RETURN(window.emplace_back(),
                     data.Gather(rows, {0, data.cols()}));
    window.back() /= spread;
    for (Index& row : rows) ++row;
  }
  if (span == 9) {
    // Higher differences leave less of a signal, but as much of white noise.
    const RowsAt at = [&](Index offset) { return window[4 + offset]; };
    const double rough = MedianSquare(Roughness(at, 8));
    if (rough > 0.5 * MedianSquare(Roughness(at, 6)) &&
        rough > kDoublePrecision * kDoublePrecision)
      texture.noise = std::sqrt(rough);
  }
  const auto moved = [&](Index lag) {
    return (window[lag] - window[0]).rowwise().squaredNorm().mean();
  };
  const double far = moved(span - 1);
  const double pace =
      far < 1 ? static_cast<double>(span - 1) /
                    std::sqrt(std::max(0.1 * far,
                                       far - 2 * std::pow(texture.noise, 2)))
              : 1 / std::sqrt(moved(1));
  texture.pace = std::fmin(pace, 1e6);
  return texture;
}

}  // namespace

absl::StatusOr<ValidationSet> ValidationSet::Create(const ChartFitter& fitter,
                                                    HoldOut plan,
                                                    const Options& options) {
  const Compression& compression = fitter.weighted();
  const Snapshots& whole = compression.data();
  Snapshots rows = compression.AsSnapshots();
  const bool exact = rows.cols() == whole.cols() &&
                     rows.cols() <= kMostExactColumns &&
                     rows.rows() * rows.cols() <= kMostExactValues;
  if (exact) {
    ASSIGN_OR_RETURN(const Matrix states, whole.Read({0, whole.rows()}));
    rows = WithValues(whole, compression.Reduce(states).leftCols(rows.cols()));
  }
  ASSIGN_OR_RETURN(const Vector mean, MeanOf(rows, ListRows(plan.training)));
  Envelope envelope;
  MeasureDistances(compression, mean, envelope);
  return Create(
      std::move(rows),
      {std::move(plan), std::move(envelope),
       exact ? kDoublePrecision : kFloatPrecision, Unseen(compression)},
      options);
}

absl::StatusOr<ValidationSet> ValidationSet::Create(Snapshots data,
                                                    const Terms& terms,
                                                    const Options& options) {
  const auto& [plan, envelope, precision, unseen] = terms;
  ASSIGN_OR_RETURN(const Texture texture,
                   MeasureTexture(data, plan.training, envelope.spread));
  const double outside =
      unseen.size() > 0 ? std::sqrt(unseen.mean()) / envelope.spread : 0;
  Validator validator(
      data, plan.stretches,
      options.delays.value_or(std::min<Index>(16, texture.room / 4)), envelope,
      precision, unseen);
  ValidationSet set(std::move(data), terms, std::move(validator));
  set.texture_ = texture;
  set.clean_floor_ = std::hypot(outside, 3 * precision);
  set.noisy_floor_ = std::hypot(outside, texture.noise);
  return set;
}

bool ValidationSet::AtFloor(const RunErrors& errors) const {
  if (errors.error < 1.1 * clean_floor_) return true;
  // Noise is as large at the last leads as at the first. What is mostly white
  // may be a map, whose every step can be learned.
  const auto curve =
      Vector::Map(errors.curve.errors.data(), std::ssize(errors.curve.errors));
  const Index quarter = (curve.size() + 3) / 4;
  const double early = curve.head(quarter).mean();
  const double late = curve.tail(quarter).mean();
  return texture_.noise < 0.5 && early > 0.7 * noisy_floor_ &&
         late < std::min(1.3 * noisy_floor_, 1.05 * early);
}

double ValidationSet::tie() const {
  return std::max(0.05, 0.5 / std::sqrt(CountRows(plan().stretches)));
}

Model ValidationSet::ModelAt(const Geometry& charts, Index rank) const {
  Model model;
  model.geometry = charts.Truncated(rank);
  model.envelope = envelope();
  model.switches = Switches(model.geometry, model.envelope.mean);
  return model;
}

std::vector<Index> ValidationSet::ClusterLadder() const {
  constexpr Index kFewestRows = 50;
  std::vector<Index> ladder = {1, 2, 3, 5, 8, 12, 20, 32};
  std::erase_if(ladder, [&](Index clusters) {
    return clusters > 1 && clusters * kFewestRows > CountRows(plan().training);
  });
  return ladder;
}

absl::StatusOr<std::optional<Geometry>> ValidationSet::Charts(
    const ChartFitter& fitter, Index clusters) const {
  const absl::StatusOr<std::vector<Index>> labels =
      fitter.RoughLabels(clusters);
  if (absl::IsInvalidArgument(labels.status())) return std::nullopt;
  RETURN_IF_ERROR(labels.status());
  std::vector<PodGroup> groups;
  for (const std::vector<Index>& members : MembersOf(*labels, clusters)) {
    if (members.size() < 2) return std::nullopt;
    std::vector<Index> rows = RowsWithin(members, plan().training);
    if (rows.size() >= 2) groups.push_back({{}, std::move(rows)});
  }
  if (groups.empty()) return std::nullopt;

  const Compression& compression = fitter.weighted();
  Geometry geometry = {Matrix(groups.size(), data_.cols()),
                       std::vector<Matrix>(groups.size())};
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(groups), [&](Index k) -> absl::Status {
        ASSIGN_OR_RETURN(geometry.centroids.row(k),
                         MeanOf(data_, groups[k].rows));
        groups[k].center = compression.LiftStates(geometry.centroids.row(k));
        ASSIGN_OR_RETURN(CompressedPod pod,
                         FitCompressedPod(compression, groups[k]));
        geometry.bases[k] = std::move(pod.modes);
        return absl::OkStatus();
      }));
  return geometry;
}

absl::StatusOr<Index> ValidationSet::ClustersByProjection(
    const ChartFitter& fitter, Index rank) const {
  std::vector<std::pair<Index, double>> scores;
  for (const Index clusters : ClusterLadder()) {
    ASSIGN_OR_RETURN(const std::optional<Geometry> charts,
                     Charts(fitter, clusters));
    if (!charts.has_value()) continue;
    ASSIGN_OR_RETURN(const RunErrors errors,
                     validator_.ScoreProjection(charts->Truncated(rank)));
    // Without dynamics to magnify them, errors under 0.1% are as good as none.
    scores.emplace_back(clusters, std::log(std::hypot(errors.error, 1e-3)));
  }
  double best = std::numeric_limits<double>::infinity();
  for (const auto& [clusters, score] : scores) best = std::min(best, score);
  for (const auto& [clusters, score] : scores) {
    if (score <= best + 0.1) return clusters;
  }
  return 1;
}

}  // namespace orrery::atlas
