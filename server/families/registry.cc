#include "server/families/registry.h"

#include "server/families/atlas.h"
#include "server/families/koopman.h"

namespace orrery {

Families BuiltInFamilies() {
  return {
      {"atlas", MakeAtlasFamily()},
      {"koopman", MakeKoopmanFamily()},
  };
}

}  // namespace orrery
