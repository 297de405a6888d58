// Reading a request and writing its reply, for every family.

#ifndef ORRERY_SERVER_FAMILIES_MESSAGES_H_
#define ORRERY_SERVER_FAMILIES_MESSAGES_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/evaluate/evaluate.h"
#include "fmt/format.h"
#include "orrery/v1/model.pb.h"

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

v1::Evaluation ToProto(const Evaluation& evaluation);

// Sets its angles and seasons.
void DescribeTransform(const Transform& transform, const StateLayout& layout,
                       v1::Model& metadata);

// Sets its inputs and parameters.
void DescribeDrivers(const Drivers& drivers, v1::Model& metadata);

// The metadata that every family's fit gives alike.
template <typename FamilyFit>
v1::Model MetadataOf(const FamilyFit& fitted, Index history, Index lag = 1) {
  v1::Model metadata;
  CopyValues(fitted.summary.warnings, metadata.mutable_warnings());
  CopyValues(fitted.summary.choices, metadata.mutable_choices());
  metadata.set_history(history);
  metadata.set_lag(lag);
  metadata.set_family(fitted.family());
  metadata.set_scale(fitted.scale);
  DescribeTransform(fitted.transform, fitted.states.layout(), metadata);
  DescribeDrivers(fitted.states.layout().drivers, metadata);
  if (fitted.validation)
    *metadata.mutable_validation() = ToProto(*fitted.validation);
  return metadata;
}

// A tensor with a number for each point of the state, as one for each of the N
// values.
absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_MESSAGES_H_
