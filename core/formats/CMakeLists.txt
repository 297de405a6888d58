pkg_check_modules(FILE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL
  hdf5 icu-uc libmagic libzip matio netcdf udunits zlib)
find_library(CSV_LIBRARY csv REQUIRED)

# File readers and writers, apart so that the numerics link none of this.
orrery_library(formats
  FOLDERS . common interpret mesh read read/table write
  PUBLIC orrery::data
  PRIVATE absl::strings absl::synchronization PkgConfig::FILE_LIBRARIES ${CSV_LIBRARY}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
