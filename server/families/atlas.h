#ifndef ORRERY_SERVER_FAMILIES_ATLAS_H_
#define ORRERY_SERVER_FAMILIES_ATLAS_H_

#include <memory>

#include "server/families/family.h"

namespace orrery {

std::shared_ptr<const Family> MakeAtlasFamily();

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_ATLAS_H_
