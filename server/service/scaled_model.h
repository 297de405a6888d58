#ifndef ORRERY_SERVER_SERVICE_SCALED_MODEL_H_
#define ORRERY_SERVER_SERVICE_SCALED_MODEL_H_

#include <memory>

#include "server/families/loaded_model.h"

namespace orrery {

// A model of states divided by `scale` (N), as a model of the states
// themselves. `spread` is that of their Climate.
std::unique_ptr<const LoadedModel> WithScale(
    std::unique_ptr<const LoadedModel> model, Vector scale, double spread);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_SCALED_MODEL_H_
