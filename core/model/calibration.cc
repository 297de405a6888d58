#include "core/model/calibration.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/data/array_reader.h"

namespace orrery {

Vector Calibration::ErrorsNear(const Vector& place, Range skipped) const {
  const Vector distances = (places.rowwise() - place).rowwise().squaredNorm();
  std::vector<Index> order;
  for (Index i = 0; i < places.rows(); ++i) {
    if (i < skipped.begin || i >= skipped.end) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](Index i) {
    return std::isnan(distances[i]) ? HUGE_VAL : distances[i];
  });
  const auto wanted =
      static_cast<double>(std::max<Index>(4, places.rows() / 24));
  Vector near = errors;
  for (Index l = 0; l < near.size(); ++l) {
    double sum = 0;
    double count = 0;
    for (auto i = order.begin(); i != order.end() && count < wanted; ++i) {
      if (place_errors(*i, l) < 0) continue;
      sum += place_errors(*i, l);
      ++count;
    }
    if (count > 0) near[l] = sum / count;
  }
  return near;
}

void Calibration::Save(NamedArrays& arrays) const {
  if (empty()) return;
  arrays["error_leads"] = ToArray(leads);
  arrays["error_sizes"] = ToArray(errors);
  arrays["error_deviations"] = ToArray(deviations);
  arrays["error_quantiles"] = ToArray(quantiles);
  arrays["error_factors"] = ToArray(factors);
  arrays["error_persistence"] = ToArray(persistence);
  arrays["error_perturbation"] = ToArray(Vector{{perturbation}});
  arrays["error_lacking"] = ToArray(lacking);
  if (probes.empty()) return;
  arrays["error_probes"] = ToArray(probes);
  arrays["error_places"] = ToArray(places);
  arrays["error_sizes_by_place"] = ToArray(place_errors);
}

absl::StatusOr<Calibration> Calibration::Load(const NamedArrays& arrays,
                                              Index size, Index inner_size) {
  Calibration loaded;
  ArrayReader reader(arrays);
  if (!reader.Has("error_leads")) return loaded;
  const auto steps = reader.View<Index>("error_leads", {kAnyLength}).values;
  loaded.leads.assign(steps.begin(), steps.end());
  const Index count = std::ssize(steps);
  loaded.errors = reader.Read("error_sizes", {count});
  loaded.deviations = reader.Read("error_deviations", {kAnyLength, size});
  loaded.quantiles =
      reader.Read("error_quantiles", {count, std::ssize(kNormalSizes)});
  loaded.factors = reader.Read("error_factors", {kAnyLength, size});
  loaded.persistence = reader.Read("error_persistence", {count});
  loaded.perturbation = reader.ReadNumber("error_perturbation");
  loaded.lacking = reader.Read("error_lacking", {count});
  if (reader.Has("error_probes")) {
    const auto values = reader.View<Index>("error_probes", {kAnyLength}).values;
    loaded.probes.assign(values.begin(), values.end());
    loaded.places =
        reader.Read("error_places", {kAnyLength, std::ssize(values)});
    loaded.place_errors =
        reader.Read("error_sizes_by_place", {loaded.places.rows(), count});
  }
  RETURN_IF_ERROR(reader.status());
  RETURN_IF_ERROR(CheckLeads("error_leads", steps));
  const auto outside = [&](Index value) {
    return value < 0 || value >= inner_size;
  };
  if (std::ranges::any_of(loaded.probes, outside))
    return InvalidArgument(
        "the array 'error_probes' must name values of the state");
  for (const auto& [name, least] :
       {std::pair("error_sizes", loaded.errors.minCoeff()),
        {"error_deviations", loaded.deviations.minCoeff()},
        {"error_quantiles", loaded.quantiles.minCoeff()},
        {"error_persistence", loaded.persistence.minCoeff()}}) {
    if (least < 0)
      return InvalidArgument("the array '{}' must not be negative", name);
  }
  if (loaded.persistence.maxCoeff() > 1)
    return InvalidArgument("the array 'error_persistence' must be at most 1");
  return loaded;
}

Outlook::Outlook(const Calibration& calibration, const Vector& place,
                 ErrorCurve usual)
    : calibration_(&calibration),
      errors_(calibration.errors),
      curve_(std::move(usual)) {
  if (calibration.probes.empty()) return;
  errors_ = calibration.ErrorsNear(place);
  curve_ = {calibration.leads, {errors_.begin(), errors_.end()}};
}

Outlook::Blend Outlook::BlendAt(double lead) const {
  const std::vector<Index>& leads = calibration_->leads;
  const auto at = [&](Index l) { return static_cast<double>(leads[l]); };
  const Index last = std::ssize(leads) - 1;
  const Index next = std::ranges::lower_bound(
                         leads, lead, {},
                         [](Index step) { return static_cast<double>(step); }) -
                     leads.begin();
  if (next == 0) return {0, 0, 0, errors_[0]};
  if (next <= last) {
    Blend blend = {next - 1, next,
                   (lead - at(next - 1)) / (at(next) - at(next - 1))};
    blend.error = blend.Of(errors_);
    return blend;
  }
  const Index earlier = std::max<Index>(0, last - 2);
  const double power = std::log(errors_[last] / errors_[earlier]) /
                       std::log(at(last) / at(earlier));
  const double grown =
      errors_[last] * std::pow(lead / at(last), std::isfinite(power)
                                                    ? std::max(0.0, power)
                                                    : 0.5);
  return {last, last, 0,
          std::min(grown, std::max(std::numbers::sqrt2, errors_[last]))};
}

Vector Outlook::Deviations(const Blend& blend,
                           std::span<const Index> values) const {
  const Matrix& all = calibration_->deviations;
  const auto row = [&](Index l) {
    return all.row(l * all.rows() / errors_.size());
  };
  const auto blended = blend.error * ((1 - blend.share) * row(blend.before) +
                                      blend.share * row(blend.after));
  return values.empty() ? Vector(blended) : Vector(blended(values));
}

Vector Outlook::Quantiles(const Blend& blend, const Vector& sizes) const {
  // A broken line from the origin, whose last piece has no end. Each knot adds
  // its change of slope.
  const Matrix& kept = calibration_->quantiles;
  Vector quantiles = Vector::Zero(sizes.size());
  double knot = 0;
  double height = 0;
  double slope = 0;
  for (Index k = 0; k < std::ssize(kNormalSizes); ++k) {
    const double next =
        std::lerp(kept(blend.before, k), kept(blend.after, k), blend.share);
    const double onward = (next - height) / (kNormalSizes[k] - knot);
    quantiles +=
        (onward - slope) * (sizes - sizes.cwiseMax(-knot).cwiseMin(knot));
    knot = kNormalSizes[k];
    height = next;
    slope = onward;
  }
  return quantiles;
}

absl::Status NoCalibration(std::string_view option) {
  return Error(
      absl::StatusCode::kFailedPrecondition,
      "{} needs the model's errors on held-out rows, and it has none. They are "
      "measured when dynamics are learned from 25 rows or more and, for a cnm "
      "with parameters, from enough values of them: fit it again",
      option);
}

double NormalSizeFor(double level) {
  double low = 0;
  double high = 10;
  for (int i = 0; i < 50; ++i) {
    const double middle = std::midpoint(low, high);
    (std::erf(middle / std::numbers::sqrt2) < level ? low : high) = middle;
  }
  return high;
}

}  // namespace orrery
