#ifndef ORRERY_SERVER_SERVICE_MODELS_H_
#define ORRERY_SERVER_SERVICE_MODELS_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "core/estimate/space.h"
#include "server/families/family.h"
#include "server/service/limits.h"
#include "server/store/models.h"

namespace orrery {

struct NamedFamily {
  std::string name;
  const Family* family;
};

// A loaded version. Holding it keeps it usable, even if it is deleted.
struct ServedModel : LoadedModel {
  // NAME@VERSION.
  std::string name;
  NamedFamily family;
  StateLayout layout;
  // Where the training data came from.
  std::vector<v1::Trajectory> training;
  // The arrays that only pictures need.
  NamedArrays sample = {};
  // In RFC 3339.
  std::string created = {};

  // What a filter works in. The first call makes it.
  absl::StatusOr<const estimate::Space*> SpaceForSensors() const;
  struct LazySpace {
    absl::Mutex mutex;
    std::optional<estimate::Space> made ABSL_GUARDED_BY(mutex);
  };
  std::shared_ptr<LazySpace> space = std::make_shared<LazySpace>();

  const Signature& signature() const { return model.signature(); }
  // The time that one step of a forecast spans.
  double step() const {
    return layout.step() * static_cast<double>(signature().lag);
  }
};

// The family whose field is set in a message's oneof.
absl::StatusOr<NamedFamily> FindFamily(const Families& families,
                                       const google::protobuf::Message& message,
                                       const std::string& oneof);

// Fails unless the metadata and the arrays make a model together.
absl::StatusOr<ServedModel> ServeModel(const Families& families,
                                       const v1::Model& metadata,
                                       const NamedArrays& arrays);

// Keeps the models that were used last in memory.
class ModelCache {
 public:
  ModelCache(ModelStore& store, const Families& families, const Limits& limits)
      : store_(store), families_(families), limits_(limits) {}

  // Asks the store each time what `reference` means, so it follows what other
  // processes do.
  absl::StatusOr<std::shared_ptr<const ServedModel>> Get(
      const std::string& reference);

 private:
  struct Entry {
    int64_t id;
    int64_t bytes;
    std::shared_ptr<const ServedModel> model;
  };

  std::shared_ptr<const ServedModel> Find(int64_t id);
  void Insert(Entry entry);

  ModelStore& store_;
  const Families& families_;
  const Limits& limits_;
  // Held through a load, so that many first calls make one copy.
  absl::Mutex load_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // Last used first.
};

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_MODELS_H_
