#include "core/cnm/path.h"

#include <cmath>
#include <utility>

namespace orrery::cnm {
namespace {

// The spline is solved for kWindow visits at a time. A visit's influence falls
// at least twofold from one to the next, and usually fourfold, so those beyond
// a further kLookAhead do not matter.
constexpr Index kWindow = 48;
constexpr Index kLookAhead = 32;

}  // namespace

Path::Path(const Process& process, std::span<const Index> history,
           const PathOptions& options)
    : knots_(&process.coordinates()),
      spline_(options.interpolation.value_or(process.default_interpolation()) ==
              Interpolation::kSpline),
      step_(options.step),
      walk_(process, history, Random(options.seed, options.member)),
      visits_{walk_.visit()} {
  if (spline_) bends_.setZero(kWindow + kLookAhead, knots_->cols());
  report_.Add(visits_[0]);
  DrawAhead();
}

Index Path::Bytes(Index width) {
  return static_cast<Index>(sizeof(Path) +
                            (kWindow + kLookAhead) *
                                (2 * sizeof(Visit) + width * sizeof(double)));
}

void Path::DrawAhead() {
  visits_.erase(visits_.begin(), visits_.begin() + at_);
  while (std::ssize(visits_) < kWindow + kLookAhead &&
         !visits_.back().dead_end) {
    walk_.Advance();
    visits_.push_back(walk_.visit());
  }
  if (spline_) {
    bends_.row(0) = bends_.row(at_);
    FitSpline();
  }
  at_ = 0;
}

// The tridiagonal system of a natural cubic spline, but with the second
// derivative at the first visit given.
void Path::FitSpline() {
  const Index last = std::ssize(visits_) - 1;
  const auto knot = [&](Index i) { return knots_->row(visits_[i].cluster); };
  std::vector<double> coupling(visits_.size());
  for (Index i = 1; i < last; ++i) {
    const double before = visits_[i].time - visits_[i - 1].time;
    const double after = visits_[i + 1].time - visits_[i].time;
    const double pivot = 2 * (before + after) - before * coupling[i - 1];
    coupling[i] = after / pivot;
    bends_.row(i) = 6 / (after * pivot) * (knot(i + 1) - knot(i)) -
                    6 / (before * pivot) * (knot(i) - knot(i - 1)) -
                    before / pivot * bends_.row(i - 1);
  }
  bends_.row(last).setZero();
  for (Index i = last - 1; i > 0; --i) {
    bends_.row(i) -= coupling[i] * bends_.row(i + 1);
  }
}

void Path::Step(Index steps, Eigen::Ref<Vector> sample) {
  const double time = static_cast<double>(steps_ += steps) * step_;
  while (!visits_[at_].dead_end && visits_[at_ + 1].time <= time) {
    report_.Add(visits_[++at_]);
    if (at_ == kWindow) DrawAhead();
  }
  const Visit& from = visits_[at_];
  const Visit& to = from.dead_end ? from : visits_[at_ + 1];
  const double span = to.time - from.time;
  const double along = from.dead_end ? 0 : (time - from.time) / span;
  const double bend = span * span * along * (1 - along) / 6;
  const auto a = knots_->row(from.cluster);
  const auto line = a + along * (knots_->row(to.cluster) - a);
  if (spline_ && !from.dead_end) {
    sample = line - bend * ((2 - along) * bends_.row(at_) +
                            (1 + along) * bends_.row(at_ + 1));
  } else {
    sample = line;
  }
}

Matrix Path::Advance(Index rows, Index every) {
  Matrix samples(rows, knots_->cols());
  for (auto sample : samples.rowwise()) Step(every, sample);
  return samples;
}

}  // namespace orrery::cnm
