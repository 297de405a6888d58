// Names what is sound, but cannot be read.

#include <array>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/read/readers.h"

namespace orrery {
namespace {

struct ForeignFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view advice;
};

constexpr std::string_view kSaveTable = "Save it as CSV or .npy";
constexpr std::string_view kSaveArrays = "Save its arrays as .npy or HDF5";
constexpr std::string_view kUnpack = "Unpack it first";

constexpr auto kForeignFormats = std::to_array<ForeignFormat>({
    {"PAR1\x15", "a Parquet file", kSaveTable},
    {"ARROW1", "an Arrow or Feather file", kSaveTable},
    {"SQLite format 3", "an SQLite database", kSaveTable},
    {"\xD0\xCF\x11\xE0", "an Excel or other Office file", kSaveTable},
    {"TDSm", "a TDMS file", kSaveTable},
    {"\x80\x04\x95", "a Python pickle", kSaveArrays},
    {"\x80\x05\x95", "a Python pickle", kSaveArrays},
    {"SIMPLE  =", "a FITS file", kSaveArrays},
    {"#!TDV", "a binary Tecplot file", kSaveArrays},
    {"Octave-1-", "in Octave's binary format", "Save it with `save -v7`"},
    {"\x0E\x03\x13\x01", "an HDF4 file", "Convert it with h4toh5"},
    {"GRIB", "a GRIB file", "Convert it to NetCDF"},
    {"\x1F\x8B", "compressed with gzip", kUnpack},
    {"BZh91AY", "compressed with bzip2", kUnpack},
    {"\xFD\x37zXZ", "compressed with xz", kUnpack},
    {"\x28\xB5\x2F\xFD", "compressed with Zstandard", kUnpack},
});

}  // namespace

absl::Status CheckNotForeign(std::string_view bytes) {
  for (const auto& [signature, name, advice] : kForeignFormats) {
    if (!bytes.starts_with(signature)) continue;
    // A table's first name may start with a few capitals too.
    if (signature.size() == 4 && signature[0] >= 'A' && signature[0] <= 'Z' &&
        bytes.substr(0, 32).find('\0') == std::string_view::npos) {
      continue;
    }
    return InvalidArgument("it is {}, which Orrery does not read. {}", name,
                           advice);
  }
  if (bytes.starts_with("# vtk DataFile") ||
      bytes.substr(0, 256).find("<VTKFile") != std::string_view::npos) {
    return InvalidArgument(
        "it is a VTK file, which only the command line reads, under a name "
        "that ends as its kind does, such as in .vtk or .vtu");
  }
  // One matrix in Octave's text format is a table, but no more than that.
  constexpr std::string_view kName = "\n# name: ";
  if (bytes.starts_with("# Created by Octave") &&
      (bytes.find(kName) != bytes.rfind(kName) ||
       bytes.find("\n# ndims: ") != std::string_view::npos)) {
    return InvalidArgument(
        "it is in Octave's text format, and holds more than one matrix. Save "
        "it with `save -v7`");
  }
  return absl::OkStatus();
}

absl::Status LackingFilter(std::string_view variable, unsigned id,
                           std::string_view name) {
  // From The HDF Group's register, for files that give only the number.
  constexpr auto kFilters = std::to_array<std::pair<unsigned, const char*>>(
      {{307, "bzip2"}, {32001, "Blosc"}, {32004, "LZ4"}, {32015, "Zstandard"}});
  for (const auto& [known, known_name] : kFilters) {
    if (id == known) name = known_name;
  }
  return InvalidArgument(
      "'{}' is compressed with the HDF5 filter {}{}, which is not installed. "
      "Set HDF5_PLUGIN_PATH to a folder with its plugin, or save the file with "
      "gzip (zlib) compression",
      Printable(variable), id,
      name.empty() ? "" : " (" + Printable(name) + ")");
}

}  // namespace orrery
