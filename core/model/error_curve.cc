#include "core/model/error_curve.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/base/median.h"
#include "core/base/status.h"

namespace orrery {

std::optional<double> ErrorCurve::At(Index lead) const {
  const auto next = std::ranges::lower_bound(leads, lead);
  if (next == leads.end()) return std::nullopt;
  const Index i = next - leads.begin();
  if (i == 0 || *next == lead) return errors[i];
  return std::lerp(errors[i - 1], errors[i],
                   static_cast<double>(lead - leads[i - 1]) /
                       static_cast<double>(leads[i] - leads[i - 1]));
}

double ErrorCurve::Horizon() const {
  for (size_t i = 0; i < leads.size(); ++i) {
    if (errors[i] <= kHorizonError) continue;
    if (i == 0) return 0;
    return std::lerp(
        leads[i - 1], leads[i],
        (kHorizonError - errors[i - 1]) / (errors[i] - errors[i - 1]));
  }
  return static_cast<double>(leads.back());
}

double MedianHorizon(const Matrix& errors, const std::vector<Index>& leads) {
  std::vector<double> horizons;
  for (const auto run : errors.rowwise())
    horizons.push_back(ErrorCurve{leads, {run.begin(), run.end()}}.Horizon());
  return Median(std::move(horizons));
}

void SaveValidation(const ErrorCurve& curve, NamedArrays& arrays) {
  if (curve.leads.empty()) return;
  arrays["validation_leads"] = ToArray(curve.leads);
  arrays["validation_errors"] = {{std::ssize(curve.errors)}, curve.errors};
}

absl::Status CheckLeads(const char* array, std::span<const Index> leads) {
  if (!leads.empty() && leads[0] == 1 && leads.back() <= Index{1} << 40 &&
      std::ranges::adjacent_find(leads, std::greater_equal()) == leads.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument("the array '{}' must rise from 1", array);
}

absl::StatusOr<ErrorCurve> LoadValidation(const NamedArrays& arrays) {
  if (!arrays.contains("validation_leads") &&
      !arrays.contains("validation_errors"))
    return ErrorCurve();
  ASSIGN_OR_RETURN(const auto leads,
                   FindArray<Index>(arrays, "validation_leads", {kAnyLength}));
  ASSIGN_OR_RETURN(
      const auto errors,
      FindArray<double>(arrays, "validation_errors", {leads.shape[0]}));
  RETURN_IF_ERROR(CheckLeads("validation_leads", leads.values));
  if (std::ranges::min(errors.values) < 0)
    return InvalidArgument(
        "the array 'validation_errors' must not be negative");
  return ErrorCurve{{leads.values.begin(), leads.values.end()},
                    {errors.values.begin(), errors.values.end()}};
}

std::vector<Index> SpreadLeads(Index last, Index count, Index stride) {
  last /= stride;
  std::vector<Index> leads = {1};
  for (Index i = 1; i < count && leads.back() < last; ++i) {
    const double share =
        static_cast<double>(i) / static_cast<double>(count - 1);
    leads.push_back(std::max<Index>(
        leads.back() + 1,
        std::llround(share * share * static_cast<double>(last))));
  }
  for (Index& lead : leads) lead *= stride;
  return leads;
}

}  // namespace orrery
