// Mixed units, for every family: it fits and runs on scaled states, and users
// see their own.

#ifndef ORRERY_SERVER_SERVICE_SCALING_H_
#define ORRERY_SERVER_SERVICE_SCALING_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/families/family.h"

namespace orrery {

// Fails unless it is "none", "standard" or empty.
absl::Status CheckScale(const std::string& scale);

// The family's fit to the data as the request scales it. The scale becomes part
// of the model, and so does a sample of the data for its pictures.
absl::StatusOr<FittedModel> FitScaled(const Family& family,
                                      const FitInput& input,
                                      const Progress& progress);

// The same for a sweep, whose test data gets the training data's scale.
absl::StatusOr<v1::SweepResult> SweepScaled(const Family& family,
                                            FitInput input,
                                            std::optional<Snapshots> test,
                                            const v1::SweepRequest& request,
                                            const Progress& progress);

// The model, made to take and give unscaled states.
absl::StatusOr<std::unique_ptr<const LoadedModel>> InUsersUnits(
    std::unique_ptr<const LoadedModel> model, const v1::Model& metadata,
    const NamedArrays& arrays);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_SCALING_H_
