// Each reader lists the numeric arrays in a file of its format.

#ifndef ORRERY_CORE_FORMATS_READ_READERS_H_
#define ORRERY_CORE_FORMATS_READ_READERS_H_

#include <string>

#include "absl/status/statusor.h"
#include "core/formats/read/variable.h"

namespace orrery {

absl::StatusOr<Contents> ReadNpy(const Bytes& bytes);
absl::StatusOr<Contents> ReadNpz(const Bytes& bytes);
// CSV in its many spellings, and the columns that solvers print: one variable
// (rows, columns), and a second for the times if there are any. The
// columns are those of --time and --runs. Those `needed` count however few of
// their cells are filled.
absl::StatusOr<Contents> ReadTable(const Bytes& bytes,
                                   const std::string& time_column = "",
                                   const std::string& runs_column = "",
                                   const std::vector<std::string>& needed = {},
                                   bool keep_empty_rows = false);

// These take the path for their library, and the same file mapped. Neither they
// nor the Contents that they return may be used without a LibraryLock.
absl::StatusOr<Contents> ReadHdf5(const std::string& path, const Bytes& bytes);
absl::StatusOr<Contents> ReadNetcdf(const std::string& path,
                                    const Bytes& bytes);
absl::StatusOr<Contents> ReadMatlab(const std::string& path,
                                    const Bytes& bytes);
absl::StatusOr<Contents> ReadMatlab73(const std::string& path,
                                      const Bytes& bytes);

// Whether netCDF wrote an HDF5 file.
bool HasNetcdfMark(const std::string& path);

// Fails if a classic file is cut short, past which netCDF would read zeros.
absl::Status CheckClassicNetcdfSize(std::string_view bytes);

// Fails, naming it, if the bytes are in a known format that has no reader.
absl::Status CheckNotForeign(std::string_view bytes);

// The error for a variable that needs an HDF5 filter. `name` may be empty.
absl::Status LackingFilter(std::string_view variable, unsigned id,
                           std::string_view name);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_READ_READERS_H_
