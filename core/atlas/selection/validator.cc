#include "core/atlas/selection/validator.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/random.h"
#include "core/base/status.h"
#include "core/evaluate/statistics.h"
#include "core/evaluate/trials.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

constexpr Index kRuns = 24;
constexpr Index kMostSteps = 1000;
constexpr Index kLeads = 32;
constexpr Index kWidestDecoded = 512;
constexpr double kDivergenceDistance = 3;
constexpr double kWorstError = 10;
// Past this error a forecast is lost, and how far it then strays counts only
// this much. Otherwise a model that decays to the mean would beat one that
// follows chaos for a while.
constexpr double kLostError = 0.3;
constexpr double kLostWeight = 0.33;
// Long runs that take more work than this each are fewer in proportion.
constexpr double kLongRunWork = 1.5e9;

}  // namespace

Validator::Validator(Snapshots data, const std::vector<Range>& stretches,
                     Index window, Envelope envelope, double precision,
                     Vector unseen)
    : data_(std::move(data)),
      envelope_(std::move(envelope)),
      precision_(precision),
      unseen_(std::move(unseen)) {
  const Index length = stretches[0].size();
  // A stretch that opens a trajectory spends its first rows on the window.
  Index skipped = 0;
  for (const Range stretch : stretches) {
    skipped = std::max(
        skipped, std::min(length - 2, data_.ExtentOf(stretch.begin).begin +
                                          window - 1 - stretch.begin));
  }
  leads_ =
      SpreadLeads(std::min(kMostSteps, (length - skipped) * 3 / 4), kLeads);
  const Index room = length - skipped - steps();
  const Index each = std::clamp<Index>(kRuns / std::ssize(stretches), 1, room);
  for (const Range stretch : stretches) {
    for (Index i = 1; i <= each; ++i) {
      starts_.push_back(stretch.begin + skipped + i * room / each - 1);
    }
  }
}

Validator Validator::On(Snapshots data, Envelope envelope) const {
  Validator other = *this;
  other.data_ = std::move(data);
  other.envelope_ = std::move(envelope);
  other.unseen_ = {};
  return other;
}

std::optional<Validator> Validator::Everywhere(Index delays,
                                               bool longer) const {
  if (steps() == kMostSteps) return std::nullopt;
  Validator other = *this;
  if (longer) {
    const Index room = (data_.Longest().size() - delays) / 2;
    other.leads_ =
        SpreadLeads(std::max(steps(), std::min(room, kMostSteps)), kLeads);
  }
  other.starts_ = SpreadStarts(data_, data_.extents(), delays, other.steps(),
                               longer ? kRuns / 3 : kRuns);
  return other;
}

Index Validator::window() const {
  Index window = data_.rows();
  for (const Index start : starts_)
    window = std::min(window, start - data_.ExtentOf(start).begin + 1);
  return window;
}

std::vector<Index> Validator::RowsAt(Index lead) const {
  std::vector<Index> rows = starts_;
  for (Index& row : rows) row += leads_[lead];
  return rows;
}

absl::StatusOr<Vector> Validator::SquaredErrors(
    Index lead, const std::function<Matrix(const Matrix&)>& forecast) const {
  ASSIGN_OR_RETURN(const Matrix truth,
                   data_.Gather(RowsAt(lead), {0, data_.cols()}));
  return Vector((forecast(truth) - truth).rowwise().squaredNorm());
}

absl::StatusOr<Validator> Validator::Within(const Geometry& geometry) const {
  Validator within = *this;
  if (geometry.clusters() > 1 || !geometry.curvatures.empty() ||
      geometry.weights.size() > 0 || data_.cols() <= kWidestDecoded)
    return within;
  // Leads share rows, where the stretches are short.
  std::map<Index, Index> places;
  for (Index l = 0; l < std::ssize(leads_); ++l) {
    for (const Index row : RowsAt(l)) places[row] = 0;
  }
  std::vector<Index> rows;
  rows.reserve(places.size());
  for (auto& [row, place] : places) {
    place = std::ssize(rows);
    rows.push_back(row);
  }
  Matrix coordinates(rows.size(), geometry.rank());
  Vector rests(rows.size());
  const Blocks blocks(std::ssize(rows), BlockRows(data_.cols()));
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index b) -> absl::Status {
    const Range block = blocks[b];
    ASSIGN_OR_RETURN(
        const Matrix truth,
        data_.Gather(std::span(rows).subspan(block.begin, block.size()),
                     {0, data_.cols()}));
    const ReducedStates reduced = geometry.Encode(truth);
    coordinates.middleRows(block.begin, block.size()) = reduced.coordinates;
    rests.segment(block.begin, block.size()) =
        (geometry.Decode(reduced) - truth).rowwise().squaredNorm();
    return absl::OkStatus();
  }));
  for (Index l = 0; l < std::ssize(leads_); ++l) {
    std::vector<Index> own = RowsAt(l);
    for (Index& row : own) row = places[row];
    within.placed_.emplace_back(coordinates(own, Eigen::all), rests(own));
  }
  return within;
}

absl::StatusOr<RunErrors> Validator::Summarize(const Errors& errors_at) const {
  Matrix errors(runs(), std::ssize(leads_));
  RunErrors result;
  for (Index l = 0; l < errors.cols(); ++l) {
    ASSIGN_OR_RETURN(Vector squares, errors_at(l));
    if (unseen_.size() > 0) squares += unseen_(RowsAt(l));
    const auto diverged = squares.array().isNaN();
    result.diverged = diverged.cast<double>().mean();
    errors.col(l) = diverged.select(
        kWorstError,
        (squares.cwiseSqrt() / envelope_.spread).cwiseMin(kWorstError));
    result.curve.errors.push_back(errors.col(l).mean());
  }
  result.curve.leads = leads_;
  // Early leads lie closer together, and count for less each.
  Vector weights(errors.cols());
  for (Index l = 0; l < weights.size(); ++l)
    weights[l] = std::sqrt(leads_[l] - (l > 0 ? leads_[l - 1] : 0));
  const Matrix logs = errors.unaryExpr([&](double error) {
    const double own = std::log(std::hypot(error, precision_));
    return error < kWorstError ? std::min(own, std::lerp(std::log(kLostError),
                                                         own, kLostWeight))
                               : own;
  });
  result.score = logs.colwise().mean().dot(weights) / weights.sum();
  result.error = std::exp(errors.array().max(1e-16).log().mean());
  result.horizon = MedianHorizon(errors, leads_);
  return result;
}

absl::StatusOr<RunErrors> Validator::Score(const Model& model,
                                           const Progress& progress) const {
  ASSIGN_OR_RETURN(Run run,
                   StartRun(model, data_, starts_,
                            kDivergenceDistance * envelope_.largest_distance));
  Index step = 0;
  return Summarize([&](Index l) -> absl::StatusOr<Vector> {
    ASSIGN_OR_RETURN(
        const Track track,
        run.Advance(1, leads_[l] - std::exchange(step, leads_[l]), progress));
    if (placed_.empty())
      return SquaredErrors(
          l, [&](const Matrix&) { return run.model().Decode(track.members); });
    const auto& [truth, rests] = placed_[l];
    // The newest coordinates come first among a member's.
    return Vector((track.members.latent.leftCols(truth.cols()) - truth)
                      .rowwise()
                      .squaredNorm()
                      .transpose() +
                  rests);
  });
}

absl::StatusOr<RunErrors> Validator::ScoreProjection(
    const Geometry& geometry) const {
  return Summarize([&](Index l) {
    return SquaredErrors(l, [&](const Matrix& truth) {
      return geometry.Decode(geometry.Encode(truth));
    });
  });
}

absl::StatusOr<RunErrors> Validator::ScoreMean() const {
  return Summarize([&](Index l) {
    return SquaredErrors(l, [&](const Matrix&) {
      return Matrix(envelope_.mean.replicate(runs(), 1));
    });
  });
}

absl::StatusOr<bool> Validator::Diverges(const Model& model, Index count,
                                         double step_work,
                                         const Progress& progress) const {
  const double affordable =
      kLongRunWork /
      (step_work *
       static_cast<double>(long_run_steps() * model.dynamics->substeps()));
  std::vector<Index> rows = Random(0).Stratified(
      data_.rows(),
      std::max<Index>(2, std::lround(std::min(1.0, affordable) *
                                     static_cast<double>(count))));
  rows.back() = data_.rows() - 1;
  std::erase_if(rows, [&](Index row) {
    return row - data_.ExtentOf(row).begin + 1 < model.dynamics->delays();
  });
  if (rows.empty()) return false;
  ASSIGN_OR_RETURN(Run run,
                   StartRun(model, data_, rows,
                            kDivergenceDistance * envelope_.largest_distance));
  const Blocks stretches(long_run_steps(), 64);
  for (Index i = 0; i < stretches.count(); ++i) {
    RETURN_IF_ERROR(run.Advance(1, stretches[i].size(), progress).status());
    if (run.Report().diverged > 0) return true;
  }
  return false;
}

}  // namespace orrery::atlas
