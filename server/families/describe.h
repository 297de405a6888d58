// A fit of each family as the store keeps it. The request gives the options
// that it was asked for.

#ifndef ORRERY_SERVER_FAMILIES_DESCRIBE_H_
#define ORRERY_SERVER_FAMILIES_DESCRIBE_H_

#include "core/families/families.h"
#include "server/families/family.h"

namespace orrery {

absl::StatusOr<FittedModel> DescribeFit(Fitted<atlas::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress);
absl::StatusOr<FittedModel> DescribeFit(Fitted<cnm::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress);
absl::StatusOr<FittedModel> DescribeFit(Fitted<koopman::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress);

absl::StatusOr<FittedModel> DescribeFit(Fitted<driven::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_DESCRIBE_H_
