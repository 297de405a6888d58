#include "core/koopman/run.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/parallel.h"

namespace orrery::koopman {
namespace {

// A readout multiplies by far less than this is short of overflow.
constexpr double kSafeNorm = 1e100;
// What has decayed this far would soon be subnormal, which is slow.
constexpr double kDecayed = 1e-150;

}  // namespace

Run::Run(const Model& model, Matrix psi, std::optional<double> max_norm)
    : model_(&model),
      psi_(std::move(psi)),
      max_norm_(max_norm),
      safe_norm_(kSafeNorm),
      diverged_at_(psi_.rows()) {
  if (max_norm.has_value()) {
    const double room =
        *max_norm - (model.readout.offset - model.extent.mean).norm();
    safe_norm_ = std::min(safe_norm_, room / model.readout.matrix.norm());
  }
}

bool Run::LeadsOutOfBounds(const Vector& psi) const {
  if (psi.norm() <= safe_norm_) return false;
  const Vector offset = model_->readout.Apply(psi) - model_->extent.mean;
  return !offset.allFinite() ||
         (max_norm_ && offset.stableNorm() > *max_norm_) ||
         (model_->observable && !model_->observable->Apply(psi).allFinite());
}

absl::Status Run::AdvanceMember(Index member, Index every,
                                const Progress& progress, MatrixRef kept) {
  const Affine& step = model_->step;
  Vector psi = psi_.row(member);
  Vector next(psi.size());
  kept.setConstant(NAN);
  for (Index k = 1; k <= kept.rows() * every && !diverged_at_[member]; ++k) {
    if (k % 4096 == 0) RETURN_IF_ERROR(progress.Report("propagating", 0));
    if (LeadsOutOfBounds(psi)) {
      diverged_at_[member] = steps_ + k;
      break;
    }
    if (k % every == 0) kept.row(k / every - 1) = psi;
    next = step.offset;
    for (Index i = 0; i < psi.size(); ++i) next += psi[i] * step.matrix.row(i);
    psi = (next.array().abs() < kDecayed).select(0, next);
  }
  psi_.row(member) = psi;
  return absl::OkStatus();
}

absl::StatusOr<Matrix> Run::Advance(Index rows, Index every,
                                    const Progress& progress) {
  RETURN_IF_ERROR(progress.Report("propagating", 0));
  Matrix kept(psi_.rows() * rows, psi_.cols());
  RETURN_IF_ERROR(TryParallelFor(psi_.rows(), [&](Index member) {
    return AdvanceMember(member, every, progress,
                         kept.middleRows(member * rows, rows));
  }));
  steps_ += rows * every;
  return kept;
}

}  // namespace orrery::koopman
