#include "core/formats/read/netcdf_field.h"

#include <netcdf_filter.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/read/decoded.h"

namespace orrery {
namespace {

struct NumberType {
  nc_type id;
  ElementType type;
  double unwritten;  // What netCDF leaves where nothing was written.
};

constexpr std::array<NumberType, 10> kNumberTypes = {{
    {NC_BYTE, {ElementType::kSigned, 1}, NAN},
    {NC_UBYTE, {ElementType::kUnsigned, 1}, NAN},
    {NC_SHORT, {ElementType::kSigned, 2}, NC_FILL_SHORT},
    {NC_USHORT, {ElementType::kUnsigned, 2}, NC_FILL_USHORT},
    {NC_INT, {ElementType::kSigned, 4}, NC_FILL_INT},
    {NC_UINT, {ElementType::kUnsigned, 4}, NC_FILL_UINT},
    {NC_INT64, {ElementType::kSigned, 8}, static_cast<double>(NC_FILL_INT64)},
    {NC_UINT64,
     {ElementType::kUnsigned, 8},
     static_cast<double>(NC_FILL_UINT64)},
    {NC_FLOAT, {ElementType::kFloat, 4}, NC_FILL_FLOAT},
    {NC_DOUBLE, {ElementType::kFloat, 8}, NC_FILL_DOUBLE},
}};

// Reads from index `first` of `axis` on.
absl::StatusOr<Decoder> DecoderOf(const std::shared_ptr<const int>& file,
                                  const NetcdfField& field, int axis,
                                  Index first) {
  int group = *file;
  if (const size_t slash = field.name.rfind('/'); slash != std::string::npos) {
    RETURN_IF_ERROR(CheckNetcdf(nc_inq_grp_full_ncid(
        *file, field.name.substr(0, slash).c_str(), &group)));
  }
  return Decoder([file, group, id = field.id, name = field.name, axis, first](
                     const std::vector<Index>& start,
                     const std::vector<Index>& count, char* out) {
    std::vector<size_t> from(start.begin(), start.end());
    from[axis] += first;
    const int code = nc_get_vara(
        group, id, from.data(),
        std::vector<size_t>(count.begin(), count.end()).data(), out);
    size_t filters = 0;
    if (code == NC_ENOFILTER)
      nc_inq_var_filter_ids(group, id, &filters, nullptr);
    if (filters == 0) return CheckNetcdf(code);
    std::vector<unsigned> ids(filters);
    nc_inq_var_filter_ids(group, id, &filters, ids.data());
    // Those that are built in have the lowest numbers.
    return LackingFilter(name, std::ranges::max(ids), "");
  });
}

// For each read along an unlimited dimension, netCDF looks at every variable of
// the file. So where there are many, HDF5 reads those that are written whole.
std::optional<StoredArray> LoadThroughHdf5(hid_t file, const Bytes& bytes,
                                           const Variable& variable,
                                           bool coordinate, int axis,
                                           Range range) {
  const std::vector<Variable> stored =
      DescribeDataSet(std::make_shared<const Hdf5Handle>(
                          H5Dopen2(file, variable.name.c_str(), H5P_DEFAULT)),
                      variable.name, bytes);
  // A data set that is marked as a dimension is no other variable of its name.
  if (stored.size() != 1 || stored[0].shape != variable.shape ||
      (!coordinate && H5Aexists_by_name(file, variable.name.c_str(), "CLASS",
                                        H5P_DEFAULT) > 0)) {
    return {};
  }
  absl::StatusOr<StoredArray> array = stored[0].load(axis, range);
  if (!array.ok() || array->type.bytes() != variable.type.bytes()) return {};
  array->type.kind = variable.type.kind;
  return *std::move(array);
}

}  // namespace

absl::Status CheckNetcdf(int code) {
  if (code == NC_NOERR) return absl::OkStatus();
  return InvalidArgument(
      "netCDF cannot read it; it may be truncated or corrupt ({})",
      nc_strerror(code));
}

absl::StatusOr<std::shared_ptr<const int>> OpenNetcdf(const std::string& path) {
  // A canonical path, since netCDF would fetch one that looks like a URL.
  std::error_code error;
  int id = 0;
  RETURN_IF_ERROR(CheckNetcdf(nc_open(
      std::filesystem::canonical(path, error).c_str(), NC_NOWRITE, &id)));
  return std::shared_ptr<const int>(new int(id), [](const int* open) {
    nc_close(*open);
    delete open;
  });
}

bool NetcdfField::HoldsNumbers() const {
  return std::ranges::count(kNumberTypes, type, &NumberType::id) > 0;
}

Attribute NetcdfField::Numbers(const char* attribute) const {
  nc_type kind = NC_NAT;
  size_t count = 0;
  nc_inq_att(group, id, attribute, &kind, &count);
  std::vector<double> values(count);
  if (count == 0 ||
      nc_get_att_double(group, id, attribute, values.data()) != NC_NOERR) {
    return {};
  }
  return {std::move(values), kind == NC_FLOAT || kind == NC_DOUBLE};
}

std::string NetcdfField::Text(const char* attribute) const {
  nc_type kind = NC_NAT;
  size_t count = 0;
  nc_inq_att(group, id, attribute, &kind, &count);
  std::string text(kind == NC_CHAR ? count : 0, '\0');
  char* held = nullptr;
  if (kind == NC_CHAR) {
    nc_get_att_text(group, id, attribute, text.data());
  } else if (kind == NC_STRING && count == 1 &&
             nc_get_att_string(group, id, attribute, &held) == NC_NOERR &&
             held != nullptr) {
    text = held;
    nc_free_string(1, &held);
  }
  return text.substr(0, text.find('\0'));
}

std::vector<std::string> NetcdfField::Words(const char* attribute) const {
  return absl::StrSplit(Text(attribute), ' ', absl::SkipEmpty());
}

Variable ToVariable(const NetcdfField& field,
                    const std::shared_ptr<const int>& file,
                    const SharedHdf5& beneath, const Bytes& bytes) {
  const NumberType& number =
      *std::ranges::find(kNumberTypes, field.type, &NumberType::id);
  Variable variable = {
      .name = field.name, .shape = field.shape, .type = number.type};
  const auto read_packing = [&] {
    return ReadPacking(variable.type,
                       [&](const char* key) { return field.Numbers(key); });
  };
  Packing packing = read_packing();
  // Bytes are also unsigned if their valid range says so.
  if (number.type.kind == ElementType::kSigned &&
      (absl::EqualsIgnoreCase(field.Text("_Unsigned"), "true") ||
       (number.id == NC_BYTE && packing.lowest >= 0 && packing.highest > 127 &&
        packing.highest < 256))) {
    variable.type.kind = ElementType::kUnsigned;
    packing = read_packing();
  }
  if (field.Numbers("_FillValue").values.empty()) {
    packing.missing.push_back(number.unwritten);
  }
  // Coordinates are never missing, and joining files leaves their range stale.
  if (field.coordinate || field.time_mark != TimeMark::kNone) {
    packing.lowest = -HUGE_VAL;
    packing.highest = HUGE_VAL;
  }
  variable.value_unit = Printable(field.Text("units"));
  variable.load = [file, beneath, bytes, field, variable, packing](
                      int axis, Range range) -> absl::StatusOr<StoredArray> {
    RETURN_IF_ERROR(CheckClaim(variable, std::ssize(bytes.view)));
    if (beneath) {
      if (auto array = LoadThroughHdf5(**beneath, bytes, variable,
                                       field.coordinate, axis, range)) {
        array->packing = packing;
        return *std::move(array);
      }
    }
    std::vector<Index> shape = field.shape;
    if (shape.empty()) shape = {1};
    shape[axis] = range.size();
    int storage = NC_CONTIGUOUS;
    std::vector<size_t> chunk(shape.size(), 1);
    nc_inq_var_chunking(field.group, field.id, &storage, chunk.data());
    if (storage != NC_CHUNKED) chunk.assign(shape.size(), 1);
    ASSIGN_OR_RETURN(Decoder decoder,
                     DecoderOf(file, field, axis, range.begin));
    const auto reopen =
        [field, axis,
         range](const std::string& path) -> absl::StatusOr<Decoder> {
      ASSIGN_OR_RETURN(const auto again, OpenNetcdf(path));
      return DecoderOf(again, field, axis, range.begin);
    };
    ASSIGN_OR_RETURN(StoredArray array, (Decode(bytes, variable.type, shape,
                                                {chunk.begin(), chunk.end()},
                                                std::move(decoder), reopen)));
    array.packing = packing;
    return array;
  };
  return variable;
}

}  // namespace orrery
