#include "core/koopman/convergence.h"

#include <algorithm>
#include <cmath>

#include "core/evaluate/statistics.h"

namespace orrery::koopman {

absl::StatusOr<std::optional<ImpliedTimeScale>> FindLongerTimeScale(
    const Fitted& fitted, const Snapshots& data) {
  constexpr double kConvergedRatio = 1.25;
  const Model& model = fitted.model;
  const auto slowest = std::ranges::find_if(
      model.eigenvalues,
      [](Complex value) { return std::abs(value - 1.0) > 1e-6; });
  if (slowest == model.eigenvalues.end() || slowest->imag() != 0 ||
      !(slowest->real() > 0 && slowest->real() < 1))
    return std::nullopt;
  const double stated =
      -static_cast<double>(model.lag) / std::log(slowest->real());
  Range rows = data.Longest();
  rows.begin =
      std::max(rows.begin + model.history() - 1,
               rows.end - std::min<Index>(20'000, (1 << 22) / data.cols()));
  const Index longest = rows.size() / 20;
  if (2 * model.lag > longest || stated > static_cast<double>(longest))
    return std::nullopt;
  ASSIGN_OR_RETURN(const Matrix psi, model.Encode(data, rows));
  const Matrix vector = model.right.col(slowest - model.eigenvalues.begin())
                            .head(model.rank())
                            .real();
  const Vector correlations = Autocorrelation(Times(psi, vector), longest + 1);
  const ImpliedTimeScale found = ConvergeTimeScale(
      model.lag, longest, [&](Index lag) { return correlations[lag]; });
  if (found.lag == model.lag || !(found.rows > kConvergedRatio * stated))
    return std::nullopt;
  return found;
}

}  // namespace orrery::koopman
