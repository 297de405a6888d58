#include "core/model/spanned_rom.h"

#include <utility>

#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/factors.h"

namespace orrery {
namespace {

constexpr Index kMostSharedCoordinates = 192;
// The share of the fields' variance below which a direction is left out.
constexpr double kLeastSharedVariance = 1e-7;

}  // namespace

SpannedRom::SpannedRom(Signature signature, ConstMatrixRef fields, Index delays)
    : basis_(LeadingRows(fields, kMostSharedCoordinates)),
      signature_(std::move(signature)) {
  const double least = kLeastSharedVariance * basis_.squaredNorm();
  Index kept = basis_.rows();
  while (kept > 1 && basis_.row(kept - 1).squaredNorm() <= least) --kept;
  basis_.conservativeResize(kept, Eigen::NoChange);
  OrthonormalizeRows(basis_);
  signature_.width = delays * kept;
  signature_.discrete_states = 1;
}

Matrix SpannedRom::Place(ConstMatrixRef states) const {
  return TimesTransposed(states.rowwise() - signature_.extent.mean, basis_);
}

Matrix SpannedRom::Decode(const Members& members,
                          std::span<const Index> values) const {
  const auto newest = members.latent.leftCols(basis_.rows());
  const Vector& mean = signature_.extent.mean;
  if (values.empty()) return Times(newest, basis_).rowwise() + mean;
  return Times(newest, basis_(Eigen::all, values)).rowwise() +
         Vector(mean(values));
}

absl::StatusOr<Projection> SpannedRom::Project(ConstMatrixRef states,
                                               const Snapshots& /*data*/,
                                               Range /*rows*/) const {
  return Projection{{}, Decode({Place(states), {}}, {})};
}

}  // namespace orrery
