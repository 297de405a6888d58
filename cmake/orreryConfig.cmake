# find_package(orrery [COMPONENTS client core]) gives orrery::client and
# orrery::core. It looks only for what the components asked for need.

include(CMakeFindDependencyMacro)

if(NOT orrery_FIND_COMPONENTS)
  set(orrery_FIND_COMPONENTS client core)
endif()

find_dependency(absl CONFIG)
find_dependency(Eigen3 3.4 CONFIG)

foreach(orrery_component IN LISTS orrery_FIND_COMPONENTS)
  if(orrery_component STREQUAL "client")
    find_dependency(Protobuf)
    find_dependency(gRPC CONFIG)
  elseif(orrery_component STREQUAL "core")
    find_dependency(fmt CONFIG)
    find_dependency(hwy CONFIG)
    find_dependency(TBB CONFIG)
    find_dependency(PkgConfig)
    pkg_check_modules(OPENBLAS REQUIRED QUIET IMPORTED_TARGET openblas)
    pkg_check_modules(FFTW REQUIRED QUIET IMPORTED_TARGET fftw3)
    pkg_check_modules(FILE_LIBRARIES REQUIRED QUIET IMPORTED_TARGET
      hdf5 icu-uc libmagic libzip matio netcdf udunits zlib)
  else()
    set(orrery_FOUND FALSE)
    set(orrery_NOT_FOUND_MESSAGE
      "the components are client and core, not ${orrery_component}")
    return()
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/${orrery_component}.cmake)
endforeach()
