find_package(cereal CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
# The shared LAPACKE would load a second BLAS and LAPACK at every start.
find_library(LAPACKE_LIBRARY NAMES liblapacke.a lapacke REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)

# What file readers and numerics have in common. It links no numerical library.
orrery_library(data
  FOLDERS base data
  PUBLIC absl::status absl::statusor Eigen3::Eigen fmt::fmt)

orrery_library(core
  FOLDERS model evaluate estimate export flat families linalg cluster pod features
    atlas atlas/charts atlas/dynamics atlas/selection
    cnm koopman driven systems report
  PUBLIC orrery::data orrery::formats orrery_runtime
  PRIVATE absl::cleanup absl::random_distributions absl::strings absl::synchronization
          hwy::hwy TBB::tbb ${LAPACKE_LIBRARY} PkgConfig::OPENBLAS PkgConfig::FFTW
          $<BUILD_INTERFACE:cereal::cereal>)

add_subdirectory(formats)
# Highway includes these files once for each instruction set. They are always
# optimized, or the sanitizers would check every vector on the stack.
set_source_files_properties(linalg/exponential.cc linalg/kernels.cc
  linalg/quadratic_map.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)

if(BUILD_TESTING)
  add_executable(core_example)
  orrery_sources(core_example example)
  target_link_libraries(core_example PRIVATE orrery::core)
endif()
