#ifndef ORRERY_SERVER_FAMILIES_KOOPMAN_H_
#define ORRERY_SERVER_FAMILIES_KOOPMAN_H_

#include <memory>

#include "server/families/family.h"

namespace orrery {

std::shared_ptr<const Family> MakeKoopmanFamily();

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_KOOPMAN_H_
