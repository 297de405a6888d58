// A start that needs no data to go with it, for a model that leaves the
// service.

#ifndef ORRERY_CORE_MODEL_BOOKMARK_H_
#define ORRERY_CORE_MODEL_BOOKMARK_H_

#include "core/data/array.h"

namespace orrery {

struct Bookmark {
  // As in Members. Empty if there is no start.
  Vector latent;
  Index discrete = 0;
  double time = 0;
  // Those of its row.
  Vector inputs;
  Vector parameters;

  bool empty() const { return latent.size() == 0; }

  // Among a model's arrays, as the end of its training data.
  void Save(NamedArrays& arrays) const;
  // The arrays are checked. Empty if they hold none.
  static absl::StatusOr<Bookmark> Load(const NamedArrays& arrays);
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_BOOKMARK_H_
