#include "server/service/models.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/driven/model.h"
#include "core/report/sample.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"
#include "server/store/names.h"

namespace orrery {

absl::StatusOr<const estimate::Space*> ServedModel::SpaceForSensors() const {
  const absl::MutexLock lock(&space->mutex);
  if (!space->made) {
    ASSIGN_OR_RETURN(space->made, estimate::Space::Create(model));
  }
  return &*space->made;
}

absl::StatusOr<NamedFamily> FindFamily(const Families& families,
                                       const google::protobuf::Message& message,
                                       const std::string& oneof) {
  const auto* field = message.GetReflection()->GetOneofFieldDescriptor(
      message, message.GetDescriptor()->FindOneofByName(oneof));
  const auto found = families.find(field == nullptr ? "" : field->name());
  if (found != families.end()) {
    return NamedFamily{found->first, found->second.get()};
  }
  std::vector<std::string> names;
  for (const auto& [name, family] : families) names.push_back(name);
  return InvalidArgument("the {} must name a model family: {}",
                         message.GetDescriptor()->name(),
                         fmt::join(names, ", "));
}

absl::StatusOr<ServedModel> ServeModel(const Families& families,
                                       const v1::Model& metadata,
                                       const NamedArrays& arrays) {
  ASSIGN_OR_RETURN(NamedFamily found,
                   FindFamily(families, metadata, "details"));
  if (!metadata.has_cnm() && driven::Holds(arrays))
    found.family = &DrivenFamily();
  ASSIGN_OR_RETURN(StateLayout layout, FromProto(metadata.layout()));
  ASSIGN_OR_RETURN(layout.mesh, Mesh::Load(arrays));
  RETURN_IF_ERROR(CheckLayout(layout));
  ASSIGN_OR_RETURN(LoadedModel loaded, found.family->Load(metadata, arrays));
  const Index size = loaded.model.signature().state_size();
  if (size != layout.size()) {
    return InvalidArgument(
        "the model's arrays are for states of {} values, but its layout has {}",
        size, layout.size());
  }
  const Transform& transform = loaded.model.transform();
  if (metadata.scale().empty() != (transform.scale().size() == 0)) {
    return InvalidArgument(
        "the model's scale is '{:.40}', but must be set if and only if it has "
        "the array 'state_scale'",
        metadata.scale());
  }
  if (!transform.angles().empty() &&
      (layout.shape.size() > 1 || layout.complex))
    return InvalidArgument(
        "the model has the array 'angle_values', but its state is no real "
        "table");
  const auto& training = metadata.data().trajectories();
  ServedModel served = {std::move(loaded),
                        VersionName(metadata.name(), metadata.version()),
                        found,
                        std::move(layout),
                        {training.begin(), training.end()}};
  served.created = metadata.created();
  for (const auto& [name, array] : arrays) {
    if (name.starts_with(report::kSamplePrefix)) served.sample[name] = array;
  }
  return served;
}

absl::StatusOr<std::shared_ptr<const ServedModel>> ModelCache::Get(
    const std::string& reference) {
  ASSIGN_OR_RETURN(const int64_t id, store_.Resolve(reference));
  if (auto cached = Find(id)) return cached;
  const absl::MutexLock loading(&load_mutex_);
  if (auto cached = Find(id)) return cached;
  ASSIGN_OR_RETURN(const StoredModel stored, store_.Load(reference));
  ASSIGN_OR_RETURN(ServedModel served,
                   ServeModel(families_, stored.metadata, stored.arrays));
  auto model = std::make_shared<const ServedModel>(std::move(served));
  Insert({stored.id, stored.metadata.bytes(), model});
  return model;
}

std::shared_ptr<const ServedModel> ModelCache::Find(int64_t id) {
  const absl::MutexLock lock(&mutex_);
  const auto found = std::ranges::find(entries_, id, &Entry::id);
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->model;
}

void ModelCache::Insert(Entry entry) {
  std::list<Entry> evicted;  // Freed after the lock is released.
  const absl::MutexLock lock(&mutex_);
  int64_t bytes = entry.bytes;
  const auto first_past_limit =
      std::ranges::find_if(entries_, [&](const Entry& kept) {
        return (bytes += kept.bytes) > limits_.cache_bytes;
      });
  evicted.splice(evicted.end(), entries_, first_past_limit, entries_.end());
  entries_.push_front(std::move(entry));
}

}  // namespace orrery
