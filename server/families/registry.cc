#include "server/families/registry.h"

#include "server/families/atlas.h"

namespace orrery {

Families BuiltInFamilies() {
  return {
      {"atlas", MakeAtlasFamily()},
  };
}

}  // namespace orrery
