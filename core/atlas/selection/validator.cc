#include "core/atlas/selection/validator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/atlas/model.h"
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

absl::StatusOr<RunErrors> Validator::ScoreForecasts(
    const Forecaster& forecast) const {
  Matrix errors(runs(), std::ssize(leads_));
  RunErrors result;
  for (Index l = 0; l < errors.cols(); ++l) {
    std::vector<Index> rows = starts_;
    for (Index& row : rows) row += leads_[l];
    ASSIGN_OR_RETURN(const Matrix truth, data_.Gather(rows, {0, data_.cols()}));
    ASSIGN_OR_RETURN(const Matrix states, forecast(leads_[l], truth));
    Vector squares = (states - truth).rowwise().squaredNorm();
    if (unseen_.size() > 0) squares += unseen_(rows);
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
  return ScoreForecasts(
      [&](Index lead, const Matrix&) -> absl::StatusOr<Matrix> {
        ASSIGN_OR_RETURN(
            const Track track,
            run.Advance(1, lead - std::exchange(step, lead), progress));
        return run.model().Decode(track.members);
      });
}

absl::StatusOr<RunErrors> Validator::ScoreProjection(
    const Geometry& geometry) const {
  return ScoreForecasts([&](Index, const Matrix& truth) {
    return geometry.Decode(geometry.Encode(truth));
  });
}

absl::StatusOr<RunErrors> Validator::ScoreMean() const {
  return ScoreForecasts([&](Index, const Matrix&) {
    return Matrix(envelope_.mean.replicate(runs(), 1));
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
