#include "server/families/registry.h"

#include "server/families/atlas.h"
#include "server/families/cnm.h"
#include "server/families/koopman.h"

namespace orrery {

Families BuiltInFamilies() {
  return {
      {"atlas", MakeAtlasFamily()},
      {"cnm", MakeCnmFamily()},
      {"koopman", MakeKoopmanFamily()},
  };
}

}  // namespace orrery
