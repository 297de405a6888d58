// Reading a request and writing its reply, for every family.

#ifndef ORRERY_SERVER_FAMILIES_OPTIONS_H_
#define ORRERY_SERVER_FAMILIES_OPTIONS_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/data/layout.h"
#include "core/metrics/error_curve.h"
#include "fmt/format.h"
#include "orrery/v1/model.pb.h"
#include "server/families/loaded_model.h"

namespace orrery {

// The value of the choice that `given` names. The first is the default.
template <typename T>
absl::StatusOr<T> Choose(
    std::string_view option, std::string_view given,
    std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (given.empty() || given == name) return value;
    names.push_back(name);
  }
  return InvalidArgument("{} is '{}', but must be one of {}", option, given,
                         fmt::join(names, ", "));
}

// Sets a repeated field.
template <typename Values, typename Field>
void CopyValues(const Values& values, Field* field) {
  field->Assign(values.begin(), values.end());
}

// The metadata that every family's summary gives alike.
template <typename Summary>
v1::Model MetadataOf(const Summary& summary) {
  v1::Model metadata;
  CopyValues(summary.warnings, metadata.mutable_warnings());
  CopyValues(summary.choices, metadata.mutable_choices());
  return metadata;
}

// Adds what validation saw, up to a forecast's last step.
void AddValidation(const ErrorCurve& curve, Index steps,
                   v1::ForecastSummary& summary);

// For a family that takes whole steps from given states: fails if there are
// none, or if the options ask for what lies between steps.
absl::Status CheckSteppedEnsemble(const std::optional<Snapshots>& starts,
                                  const EnsembleOptions& options);

// A tensor with a number for each point of the state, as one for each of the N
// values.
absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_OPTIONS_H_
