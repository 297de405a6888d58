#ifndef ORRERY_SERVER_FAMILIES_REGISTRY_H_
#define ORRERY_SERVER_FAMILIES_REGISTRY_H_

#include <map>
#include <memory>
#include <string>

#include "server/families/family.h"

namespace orrery {

// By the name of each one's field in FitRequest and Model.
using Families = std::map<std::string, std::shared_ptr<const Family>>;

Families BuiltInFamilies();

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_REGISTRY_H_
