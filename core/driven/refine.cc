#include "core/driven/refine.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <utility>

#include "core/base/random.h"
#include "core/driven/latent.h"
#include "core/evaluate/split.h"
#include "core/linalg/decompose.h"
#include "core/linalg/parallel.h"
#include "core/linalg/serial_product.h"

namespace orrery::driven {
namespace {

constexpr Index kRowsInAGram = 192;
// Steps that together gain less than this share of the error end the descent.
constexpr Index kStepsWatched = 6;
constexpr double kLeastGain = 2e-3;
constexpr double kMostLink = 0.85;
// Of the RMS error.
constexpr double kDitherShare = 0.03;
constexpr double kFirstDamping = 1e-3;
constexpr double kMostDamping = 1e4;

}  // namespace

std::vector<Range> PlanShots(const Series& series,
                             const std::vector<Range>& ranges, Index history,
                             Index length, Index most_rows) {
  std::vector<Range> all;
  for (Range range : ranges) {
    range.begin =
        std::max(range.begin, series.ExtentOf(range.begin).begin + history - 1);
    const Index count = (range.size() + length - 1) / length;
    for (Index i = 0; i < count && range.size() > 1; ++i) {
      all.push_back({range.begin + i * range.size() / count,
                     range.begin + (i + 1) * range.size() / count});
    }
  }
  std::vector<Range> shots;
  const Index wanted =
      1 + std::ssize(all) * most_rows / std::max<Index>(1, CountRows(all));
  for (const Index i : Random(0).Stratified(std::ssize(all), wanted))
    shots.push_back(all[i]);
  return shots;
}

void Refinement::Misfit::operator+=(const Misfit& other) {
  values += other.values;
  raw.squares += other.raw.squares;
  raw.neighbours += other.raw.neighbours;
  whitened.squares += other.whitened.squares;
  whitened.neighbours += other.whitened.neighbours;
}

// The Gram matrix of the errors' slopes and of the errors, in lower triangles.
struct Refinement::Normals {
  Matrix shared;  // (P + 1, P + 1): of the weights, and then the errors.
  // For each shot (D, P + 1 + D): its start with those, and with itself.
  std::vector<Matrix> own;
  Eigen::ArrayXd sizes = {};  // (P): the mean square of each weight's slopes.
};

Refinement::Refinement(const Series& series, StepMap map,
                       std::vector<Range> shots)
    : series_(&series),
      map_(std::move(map)),
      shots_(std::move(shots)),
      starts_(shots_.size(), map_.width()) {
  ParallelFor(starts_.rows(), [&](Index i) {
    starts_.row(i) = series.StartAt(map_, shots_[i].begin);
  });
  misfit_ = Simulate(map_, starts_);
  Begin();
}

Refinement Refinement::WithUnits(Index units, uint64_t seed,
                                 uint64_t stream) const {
  Refinement other = *this;
  other.map_ = driven::WithUnits(map_, units, seed, stream);
  other.Begin();
  return other;
}

void Refinement::Begin() {
  damping_ = kFirstDamping;
  errors_.clear();
  prior_ = Prior(map_);
}

Refinement Refinement::Average(const std::vector<Refinement>& members) {
  if (members.size() == 1) return members[0];
  std::vector<StepMap> maps;
  maps.reserve(members.size());
  for (const Refinement& member : members) maps.push_back(member.map_);
  Refinement mean = members[0];
  mean.map_ = MeanOf(maps);
  mean.dither_ = 0;
  const Index r = mean.map_.observed;
  const Index drivers = mean.map_.width() - mean.map_.size;
  mean.starts_.setZero(mean.starts_.rows(), mean.map_.width());
  mean.starts_.rightCols(drivers) = members[0].starts_.rightCols(drivers);
  for (Index first = r; const Refinement& member : members) {
    const Index latent = member.map_.size - r;
    mean.starts_.leftCols(r) +=
        member.starts_.leftCols(r) / static_cast<double>(members.size());
    mean.starts_.middleCols(first, latent) =
        member.starts_.middleCols(r, latent);
    first += latent;
  }
  mean.misfit_ = mean.Simulate(mean.map_, mean.starts_);
  return mean;
}

Refinement::Misfit Refinement::Simulate(const StepMap& map,
                                        const Matrix& starts) const {
  if (shots_.empty()) return {1, {HUGE_VAL}, {HUGE_VAL}};
  const auto shoot = [&](Index i) -> absl::StatusOr<Misfit> {
    Misfit misfit = {static_cast<double>(shots_[i].size() * map.observed)};
    Stepper stepper(map);
    Vector state = starts.row(i);
    Vector before = Vector::Zero(map.observed);
    Vector raws = before;
    for (Index row = shots_[i].begin; row < shots_[i].end; ++row) {
      if (row > shots_[i].begin) {
        stepper.Step(state.data(), series_->inputs.row(row).data());
        stepper.Dither(dither_, row, state.data());
      }
      for (Index j = 0; j < map.observed; ++j) {
        const double raw = series_->coordinates(row, j) - state[j];
        const double whitened = raw - link_ * raws[j];
        misfit.raw.squares += raw * raw;
        misfit.raw.neighbours += raw * std::exchange(raws[j], raw);
        misfit.whitened.squares += whitened * whitened;
        misfit.whitened.neighbours +=
            whitened * std::exchange(before[j], whitened);
      }
    }
    if (std::isnan(misfit.raw.squares)) misfit.raw.squares = HUGE_VAL;
    return misfit;
  };
  return *ParallelSum<Misfit>({0, starts.rows()}, shoot);
}

// (P + 1 + D, P + 1 + D), for the weights, the errors and the start.
Matrix Refinement::ShotGram(Index shot) const {
  const Index n = map_.size;
  const Index r = map_.observed;
  const Index p = map_.weights();
  const Index width = p + 1 + map_.moving();
  const bool continuous = map_.substeps > 0;
  Stepper stepper(map_);
  Vector state = starts_.row(shot);
  // The slopes of the state. Its delays are a ring that starts at `newest`.
  Matrix ring = Matrix::Zero(map_.moving(), width);
  ring.rightCols(map_.moving()).setIdentity();
  Index newest = 0;
  Matrix turned(n, map_.moving());
  Matrix next;
  Matrix gram = Matrix::Zero(width, width);
  Matrix rows((kRowsInAGram / r + 1) * r, width);
  Matrix earlier = Matrix::Zero(r, width);
  Index held = 0;
  for (Index row = shots_[shot].begin; row < shots_[shot].end; ++row) {
    if (row > shots_[shot].begin) {
      stepper.Feed(state.data(), series_->inputs.row(row).data());
      // An equation's terms count half at each end of a step.
      if (continuous) {
        stepper.Evaluate(state.data());
        stepper.AddWeightSlopes(0.5, ring);
      }
      const Matrix& slopes = stepper.AdvanceWithSlopes(state.data());
      stepper.Dither(dither_, row, state.data());
      turned.rightCols(turned.cols() - newest) =
          slopes.leftCols(turned.cols() - newest);
      turned.leftCols(newest) = slopes.rightCols(newest);
      MultiplyInto(turned, ring, Transposed::kNeither, next);
      stepper.AddWeightSlopes(continuous ? 0.5 : 1, next);
      newest = (newest > 0 ? newest : ring.rows()) - n;
      ring.middleRows(newest, n) = next;
    }
    rows.middleRows(held, r) = ring.middleRows(newest, r);
    rows.col(p).segment(held, r) =
        series_->coordinates.row(row).head(r) - state.head(r);
    if (link_ > 0) {
      rows.middleRows(held, r).swap(earlier);
      rows.middleRows(held, r) = earlier - link_ * rows.middleRows(held, r);
    }
    held += r;
    if (held == rows.rows() || row + 1 == shots_[shot].end) {
      AddColumnGram(rows.topRows(std::exchange(held, 0)), gram);
      // What has decayed this far would soon be subnormal, which is slow.
      ring = (ring.array().abs() < 1e-30).select(0, ring);
    }
  }
  return gram;
}

Refinement::Normals Refinement::Linearize() const {
  const Index shared = map_.weights() + 1;
  Normals normals = {{}, std::vector<Matrix>(shots_.size())};
  normals.shared = *ParallelSum<Matrix>(
      {0, starts_.rows()}, [&](Index i) -> absl::StatusOr<Matrix> {
        const Matrix gram = ShotGram(i);
        normals.own[i] = gram.bottomRows(map_.moving());
        return Matrix(gram.topLeftCorner(shared, shared));
      });
  return normals;
}

// The starts are eliminated shot by shot, by their Schur complements.
bool Refinement::TryStep(const Normals& normals, double variance) {
  const Index p = map_.weights();
  const Index d = map_.moving();
  std::vector<Eigen::LLT<Matrix>> factors(shots_.size());
  Matrix whitened(starts_.rows() * d, p + 1);
  for (Index i = 0; i < starts_.rows(); ++i) {
    Matrix own = normals.own[i].rightCols(d);
    own.diagonal().array() += damping_ * (own.diagonal().array() + 1);
    factors[i].compute(own);
    whitened.middleRows(i * d, d) =
        factors[i].matrixL().solve(normals.own[i].leftCols(p + 1));
  }
  Matrix reduced = Matrix::Zero(p + 1, p + 1);
  AddColumnGram(whitened, reduced);
  reduced = normals.shared - reduced;
  Matrix curvature = reduced.topLeftCorner(p, p);
  // Between Levenberg's damping and Marquardt's, which leaves idle units free.
  curvature.diagonal().array() +=
      damping_ * misfit_.values * (normals.sizes + 1e-6).sqrt();
  const std::optional<Matrix> change = SolvePositiveDefinite(
      std::move(curvature), reduced.row(p).head(p).transpose());
  if (!change) return false;
  StepMap map = map_;
  map.AddToWeights(change->transpose());
  Matrix starts = starts_;
  for (Index i = 0; i < starts.rows(); ++i) {
    const auto own = whitened.middleRows(i * d, d);
    const Eigen::VectorXd rest = own.col(p) - own.leftCols(p) * change->col(0);
    starts.row(i).head(d) += factors[i].matrixU().solve(rest).transpose();
  }
  const Misfit misfit = Simulate(map, starts);
  if (!(misfit.whitened.squares + variance * prior_.Cost(map) <
        misfit_.whitened.squares + variance * prior_.Cost(map_))) {
    return false;
  }
  map_ = std::move(map);
  starts_ = std::move(starts);
  misfit_ = misfit;
  return true;
}

void Refinement::Step() {
  errors_.push_back(error());
  const double link = std::min(misfit_.raw.link(), kMostLink);
  const double dither = kDitherShare * std::sqrt(error());
  if (map_.layer.size() > 0 &&
      (std::abs(link - link_) > 0.02 || std::abs(dither_ / dither - 1) > 0.3)) {
    link_ = link;
    dither_ = dither;
    misfit_ = Simulate(map_, starts_);
  }
  Normals normals = Linearize();
  normals.sizes =
      normals.shared.diagonal().head(map_.weights()).array() / misfit_.values;
  // Of an independent error, against which the prior weighs.
  const double variance = misfit_.whitened.squares /
                          (misfit_.values * misfit_.whitened.independence());
  prior_.AddTo(map_, variance, normals.shared);
  damping_ = std::max(damping_ / 3, 1e-15);
  while (damping_ < kMostDamping && !TryStep(normals, variance)) damping_ *= 4;
}

bool Refinement::settled() const {
  return !(error() > 1e-26 && error() < 1e4) || damping_ >= kMostDamping ||
         (std::ssize(errors_) >= kStepsWatched &&
          std::abs(error() / *(errors_.end() - kStepsWatched) - 1) <
              kLeastGain);
}

double Refinement::StepWork() const {
  const auto width = static_cast<double>(map_.weights() + map_.moving());
  const auto n = static_cast<double>(map_.size);
  const auto terms = static_cast<double>(map_.terms());
  const auto stages = static_cast<double>(1 + 4 * map_.substeps);
  const auto starts =
      static_cast<double>(starts_.rows() * (2 * map_.moving() + 40));
  return (misfit_.values + starts + width) * width * width +
         misfit_.values / static_cast<double>(map_.observed) *
             (n * width * (4 * static_cast<double>(map_.moving()) + 20) +
              30 * stages * (n + 4) * terms + 8000);
}

StepMap Refinement::Filtered(double process) const {
  const Index d = map_.moving();
  StepMap map = map_;
  StepMap::Filter& filter = map.filter;
  filter.noise = std::clamp(error(), 1e-14, 1.0);
  filter.mean.setZero(d);
  filter.prior = filter.noise * Matrix::Identity(d, d);
  Matrix shape = Matrix::Identity(map.size, map.size);
  if (map.size > map.observed) {
    Matrix states(CountRows(shots_), d);
    Stepper stepper(map_);
    for (Index i = 0, k = 0; i < starts_.rows(); ++i) {
      Vector state = starts_.row(i);
      for (Index row = shots_[i].begin; row < shots_[i].end; ++row) {
        if (row > shots_[i].begin)
          stepper.Step(state.data(), series_->inputs.row(row).data());
        states.row(k++) = state.head(d);
      }
    }
    filter.mean = states.colwise().mean();
    states.rowwise() -= filter.mean;
    shape =
        TransposedTimes(states, states) / static_cast<double>(states.rows());
    // A new recording may start further out than this one went.
    filter.prior = 4 * shape;
  }
  filter.process = process * filter.noise * shape;
  return map;
}

}  // namespace orrery::driven
