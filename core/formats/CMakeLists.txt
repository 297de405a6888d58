pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)

# File readers and writers, apart so that the numerics link none of this.
orrery_library(formats
  FOLDERS .
  PUBLIC orrery::data
  PRIVATE absl::strings PkgConfig::ZIP)
