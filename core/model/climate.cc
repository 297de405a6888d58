#include "core/model/climate.h"

#include "core/data/array_reader.h"

namespace orrery {

void Climate::Save(NamedArrays& arrays) const {
  if (empty()) return;
  arrays["climate_rest"] = ToArray(rest);
  arrays["climate_mean"] = ToArray(mean);
  arrays["climate_spread"] = ToArray(spread);
  arrays["climate_errors"] = ToArray(errors);
  arrays["climate_error_memory"] = ToArray(Vector{{error_memory}});
  arrays["climate_last"] = ToArray(last);
  arrays["climate_end_time"] = ToArray(Vector{{end_time}});
  if (modes.rows() == 0) return;
  arrays["climate_modes"] = ToArray(modes);
  arrays["climate_persistence"] = ToArray(persistence);
}

absl::StatusOr<Climate> Climate::Load(const NamedArrays& arrays, Index size) {
  Climate loaded;
  ArrayReader reader(arrays);
  if (!reader.Has("climate_mean")) return loaded;
  loaded.rest = reader.Read("climate_rest", {size});
  loaded.mean = reader.Read("climate_mean", {kAnyLength});
  const Index width = loaded.mean.size();
  loaded.spread = reader.Read("climate_spread", {kAnyLength, width});
  loaded.errors = reader.Read("climate_errors", {kAnyLength, width});
  loaded.error_memory = reader.ReadPositive("climate_error_memory");
  loaded.last = reader.Read("climate_last", {width});
  loaded.end_time = reader.ReadNumber("climate_end_time");
  if (reader.Has("climate_modes")) {
    loaded.modes = reader.Read("climate_modes", {kAnyLength, size});
    loaded.persistence =
        reader.Read("climate_persistence", {loaded.modes.rows()});
  }
  RETURN_IF_ERROR(reader.status());
  return loaded;
}

}  // namespace orrery
