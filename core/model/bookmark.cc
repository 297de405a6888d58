#include "core/model/bookmark.h"

#include <cstdint>

#include "core/data/array_reader.h"

namespace orrery {

void Bookmark::Save(NamedArrays& arrays) const {
  if (empty()) return;
  arrays["end_latent"] = ToArray(latent);
  arrays["end_discrete"] = ToArray(std::vector{discrete});
  arrays["end_time"] = ToArray(Vector{{time}});
  if (inputs.size() > 0) arrays["end_inputs"] = ToArray(inputs);
  if (parameters.size() > 0) arrays["end_parameters"] = ToArray(parameters);
}

absl::StatusOr<Bookmark> Bookmark::Load(const NamedArrays& arrays) {
  ArrayReader reader(arrays);
  const auto any = [&](const char* name) {
    return reader.Has(name) ? Vector(reader.Read(name, {kAnyLength}))
                            : Vector();
  };
  if (!reader.Has("end_latent")) return Bookmark();
  Bookmark end = {
      any("end_latent"), reader.ReadCount("end_discrete", 0, INT32_MAX),
      reader.ReadNumber("end_time"), any("end_inputs"), any("end_parameters")};
  RETURN_IF_ERROR(reader.status());
  return end;
}

}  // namespace orrery
