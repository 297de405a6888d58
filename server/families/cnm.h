#ifndef ORRERY_SERVER_FAMILIES_CNM_H_
#define ORRERY_SERVER_FAMILIES_CNM_H_

#include <memory>

#include "server/families/family.h"

namespace orrery {

std::shared_ptr<const Family> MakeCnmFamily();

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_CNM_H_
