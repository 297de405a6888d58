// Between the inputs and parameters of requests and those of core.

#ifndef ORRERY_SERVER_SERVICE_FORCING_H_
#define ORRERY_SERVER_SERVICE_FORCING_H_

#include <optional>
#include <string>
#include <vector>

#include "orrery/v1/driven.pb.h"
#include "server/service/datasets.h"
#include "server/service/models.h"

namespace orrery {

// Inputs that a request gives apart from its states, inline or in data sets.
// Of a selection, only the rows narrow those.
absl::StatusOr<std::optional<Snapshots>> TakeInputs(
    const v1::Tensor* given,
    const google::protobuf::RepeatedPtrField<std::string>& names,
    const std::string& rows, Datasets& datasets);

// The data of a fit, with the inputs and parameters that its request names.
absl::StatusOr<Snapshots> DriveTrainingData(
    Snapshots data, const std::optional<Snapshots>& inputs,
    const v1::FitRequest& request);

// `data` as the model's states, with its inputs if they are given or are among
// the columns.
absl::StatusOr<Snapshots> ConformWithInputs(const Snapshots& data,
                                            std::optional<Snapshots> inputs,
                                            const ServedModel& served);
// The same for inline states.
absl::StatusOr<Snapshots> ConformWithInputs(const v1::Tensor& states,
                                            std::optional<Snapshots> inputs,
                                            const ServedModel& served);

// The other columns of a table, and the model's inputs if they are `given` or
// are among its columns. Without names, it has them if it has that many
// `others` beside them.
absl::StatusOr<std::pair<Snapshots, std::optional<Snapshots>>> SeparateInputs(
    const Snapshots& table, std::optional<Snapshots> given,
    const ServedModel& served, Index others);
// `states` with any `inputs`, which are put in the model's order.
absl::StatusOr<Snapshots> JoinInputs(Snapshots states,
                                     const std::optional<Snapshots>& inputs,
                                     const ServedModel& served);

// The error for inputs that a model has no use for.
absl::Status NoInputs(const ServedModel& served);

// As RunOptions::future_inputs. With `ensemble`, each row of the inputs may be
// a member's whole series.
absl::StatusOr<std::vector<Trajectory>> ReadFutureInputs(
    const std::optional<Snapshots>& inputs, const ServedModel& served,
    bool ensemble);

// The parameters that a request gives. The one without a name has the name "".
template <typename Request>
std::vector<v1::ParameterValue> GivenParameters(const Request& request) {
  std::vector given(request.parameters().begin(), request.parameters().end());
  if (request.has_parameter())
    given.emplace_back().set_value(request.parameter());
  return given;
}

// For each of the `models`, its parameters, with NaN for those not given. Fails
// on a value that none of them takes.
absl::StatusOr<std::vector<Vector>> ReadParameters(
    const std::vector<v1::ParameterValue>& given,
    const std::vector<const ServedModel*>& models);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_FORCING_H_
