// NumPy's .npz format: a ZIP archive of .npy files.

#ifndef ORRERY_CORE_FORMATS_NPZ_H_
#define ORRERY_CORE_FORMATS_NPZ_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/array.h"
#include "core/formats/variable.h"

namespace orrery {

// The arrays of strings that name the columns, and the unit of `dt`.
inline constexpr const char* kNpzColumns = "columns";
inline constexpr const char* kNpzTimeUnit = "time_unit";

// Every array of numbers of an .npz file, in memory. Real numbers become
// float64, complex ones complex128, and integers other than uint8 become int64.
absl::StatusOr<NamedArrays> ReadNamedArrays(const std::string& path);

// Writes by rename a file that numpy.load opens without pickles.
absl::Status WriteNamedArrays(const std::string& path,
                              const NamedArrays& arrays);

// Lists the numeric arrays of an archive.
absl::StatusOr<Contents> ReadNpz(const Bytes& bytes);

// Writes by rename an uncompressed archive. Each array is given as the pieces
// of its .npy file.
absl::Status WriteNpz(
    const std::string& path,
    const std::map<std::string, std::vector<std::string_view>>& arrays);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_NPZ_H_
