// One variable of a NetCDF file: its attributes, and how its values are loaded.

#ifndef ORRERY_CORE_FORMATS_READ_NETCDF_FIELD_H_
#define ORRERY_CORE_FORMATS_READ_NETCDF_FIELD_H_

#include <netcdf.h>

#include <memory>
#include <string>
#include <vector>

#include "core/formats/read/hdf5_objects.h"
#include "core/formats/read/variable.h"

namespace orrery {

absl::Status CheckNetcdf(int code);
// Its id, which is closed with the last copy.
absl::StatusOr<std::shared_ptr<const int>> OpenNetcdf(const std::string& path);

// What says that a variable holds times, from the weakest to the surest.
enum class TimeMark { kNone, kUnit, kName, kStandardName };

struct NetcdfField {
  int group = 0;
  int id = 0;
  std::string name = {};
  nc_type type = NC_NAT;
  std::vector<int> dimensions = {};
  std::vector<Index> shape = {};
  // Whether it has the name of its one dimension.
  bool coordinate = false;
  TimeMark time_mark = TimeMark::kNone;

  std::string Leaf() const { return name.substr(name.rfind('/') + 1); }

  bool HoldsNumbers() const;

  // Of its attributes. Each is empty if there is none of that kind.
  Attribute Numbers(const char* attribute) const;
  std::string Text(const char* attribute) const;
  std::vector<std::string> Words(const char* attribute) const;
};

// For a field that holds numbers. `beneath` is the same file as HDF5 has opened
// it, or null.
Variable ToVariable(const NetcdfField& field,
                    const std::shared_ptr<const int>& file,
                    const SharedHdf5& beneath, const Bytes& bytes);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_NETCDF_FIELD_H_
