#include "core/model/error_paths.h"

#include <utility>

#include "absl/random/gaussian_distribution.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"
#include "core/linalg/rows.h"

namespace orrery {

ErrorPaths::ErrorPaths(Outlook outlook, std::vector<Angle> angles, double step,
                       uint64_t seed)
    : outlook_(std::move(outlook)),
      angles_(std::move(angles)),
      step_(step),
      seed_(seed),
      own_((1 - SumOfRows(outlook_.calibration().factors.cwiseAbs2()).array())
               .max(0)
               .sqrt()) {
  if (own_.maxCoeff() < 1e-3) own_ = {};
}

void ErrorPaths::StartGroup(Range group) {
  engines_.clear();
  for (Index member = group.begin; member < group.end; ++member)
    engines_.emplace_back(seed_, member);
  amounts_.setZero(group.size(), outlook_.calibration().factors.rows());
  steps_ = 0;
}

Matrix ErrorPaths::Advance(Index rows, Index every) {
  const Index count = amounts_.cols();
  absl::gaussian_distribution<> normal;
  Matrix draws(amounts_.rows() * rows, count + 2);
  for (Index row = 0; row < rows * every; ++row) {
    const double lead = static_cast<double>(++steps_) * step_;
    const Vector& persistence = outlook_.calibration().persistence;
    const double kept =
        steps_ == 1
            ? 0
            : std::pow(persistence[outlook_.BlendAt(lead).after], step_);
    const double fresh = std::sqrt(1 - kept * kept);
    for (Index i = 0; i < amounts_.rows(); ++i) {
      SplitMix& engine = engines_[i];
      for (double& amount : amounts_.row(i))
        amount = kept * amount + fresh * normal(engine);
      // The last names the row's own stream, in as many bits as a double holds.
      draws.row(i * rows + row / every) << amounts_.row(i), lead,
          static_cast<double>(engine() >> 11);
    }
  }
  return draws;
}

void ErrorPaths::AddTo(MatrixRef states, ConstMatrixRef draws) const {
  const Calibration& calibration = outlook_.calibration();
  const Index count = calibration.factors.rows();
  Matrix sizes = Times(draws.leftCols(count), calibration.factors);
  const auto add_row = [&](Index i) {
    const Outlook::Blend blend = outlook_.BlendAt(draws(i, count));
    const double share = blend.Of(calibration.lacking);
    if (share == 0) return;
    SplitMix engine(seed_, static_cast<uint64_t>(draws(i, count + 1)));
    absl::gaussian_distribution<> normal;
    for (Index j = 0; j < own_.size(); ++j)
      sizes(i, j) += own_[j] * normal(engine);
    states.row(i) += share * outlook_.Quantiles(blend, sizes.row(i))
                                 .cwiseProduct(outlook_.Deviations(blend));
    for (const Angle& angle : angles_)
      states(i, angle.value) = angle.Wrap(states(i, angle.value));
  };
  const Blocks blocks(states.rows(), (1 << 14) / states.cols());
  ParallelFor(blocks.count(), [&](Index b) {
    for (Index i = blocks[b].begin; i < blocks[b].end; ++i) add_row(i);
  });
}

}  // namespace orrery
