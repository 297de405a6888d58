#include "core/koopman/rivals.h"

#include <algorithm>
#include <utility>

#include "core/evaluate/held_out.h"
#include "core/koopman/optimized.h"

namespace orrery::koopman {
namespace {

// Below this error in the first step there is no noise to speak of. A wide
// state's own values are only worth a try where its modes miss a good part of
// it.
constexpr double kNoiselessError = 1e-3;
constexpr double kMissedByModes = 0.1;

}  // namespace

absl::Status TryRivals(const Snapshots& data, const EmbeddedData& embedded,
                       uint64_t seed, const Progress& progress,
                       Fitted& fitted) {
  const std::optional<HoldOut> split = PlanHoldOut(data.extents());
  if (!split || !fitted.finalist) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Ratings alone, RateHeldOut({Borrow(*fitted.finalist)},
                                                    data, seed, progress));
  if (alone.of.empty() || alone.of[0].first_error < kNoiselessError)
    return absl::OkStatus();
  const double first_error = alone.of[0].first_error;

  // The operator's settings were chosen on the held-out rows too, which
  // flatters it, so a rival wins a tie.

  // Noise on oscillations is all that either fit leaves. Chaos leaves far more.
  ASSIGN_OR_RETURN(
      std::optional<Fitted> optimized,
      Optimize(fitted, embedded, {},
               std::min(0.8, 0.05 + 10 * first_error * first_error), progress));
  bool refined = false;
  if (optimized && optimized->finalist) {
    ASSIGN_OR_RETURN(
        const Ratings both,
        RateHeldOut({Borrow(*fitted.finalist), Borrow(*optimized->finalist)},
                    data, seed, progress));
    refined =
        !both.of.empty() && both.of[1].score < both.of[0].score + both.chance;
  }
  if (refined) {
    fitted = *std::move(optimized);
    fitted.summary.choices = {
        fmt::format("rank {}, optimized: the exponentials that stand out of "
                    "the noise in whole "
                    "trajectories, as a fit to single steps does no better on "
                    "held-out rows",
                    fitted.summary.rank)};
  }

  if (!fitted.finalist ||
      (embedded.embedding.basis && first_error < kMissedByModes))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(auto trial, Autoregression::Fit(data, split->training,
                                                   embedded.extent, progress));
  if (!trial) return absl::OkStatus();
  Model rival = *fitted.finalist;
  rival.columns = std::make_shared<const Autoregression>(*std::move(trial));
  ASSIGN_OR_RETURN(const Ratings both,
                   RateHeldOut({Borrow(*fitted.finalist), Borrow(rival)}, data,
                               seed, progress));
  // With no other value to learn from, the operator is only a restricted
  // autoregression.
  const double margin = refined ? -1 : data.cols() > 1 ? 1 : 4;
  if (both.of.empty() ||
      both.of[1].score > both.of[0].score + margin * both.chance)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(
      auto columns,
      Autoregression::Fit(data, data.extents(), embedded.extent, progress));
  if (!columns) return absl::OkStatus();
  fitted.summary.column_order = columns->order();
  fitted.summary.choices.push_back(
      fmt::format("forecasts by an autoregression of each value alone, on up "
                  "to {} rows: the operator does no better on held-out rows",
                  columns->order()));
  fitted.model.columns =
      std::make_shared<const Autoregression>(*std::move(columns));
  fitted.finalist = std::move(rival);
  return absl::OkStatus();
}

}  // namespace orrery::koopman
