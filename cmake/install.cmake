# What `./run install` installs and `./run package` puts into a .deb: the
# program, the manual, and the CMake package with its libraries.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(include_root ${CMAKE_INSTALL_INCLUDEDIR}/orrery)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orrery)

# Installs the libraries of one component of find_package(orrery).
function(orrery_component component)
  foreach(name IN LISTS ARGN)
    set_target_properties(orrery_${name} PROPERTIES EXPORT_NAME ${name})
    target_compile_features(orrery_${name} INTERFACE cxx_std_20)
    install(TARGETS orrery_${name} EXPORT ${component}
      INCLUDES DESTINATION ${include_root})
  endforeach()
  install(EXPORT ${component} NAMESPACE orrery:: DESTINATION ${package_dir})
endfunction()

orrery_component(client client wire stubs messages)
orrery_component(core core data formats runtime)

# Installs headers of core/ with those that they include, and no others.
function(orrery_public_headers)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST done)
      continue()
    endif()
    list(APPEND done ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${include_root}/${folder})
    file(STRINGS ${header} includes REGEX "^#include \"(core|runtime)/")
    list(TRANSFORM includes REPLACE "^#include \"(.*)\".*" "\\1")
    list(APPEND pending ${includes})
  endwhile()
endfunction()

orrery_public_headers(core/families/families.h core/families/patterns.h
  core/model/ensemble.h core/estimate/estimator.h core/estimate/placement.h
  core/export/program.h core/export/derivatives.h core/flat/recipe.h
  core/atlas/sweep.h core/atlas/dynamics/kinds.h core/atlas/dynamics/galerkin.h
  core/atlas/dynamics/chart_pairs.h core/systems/registry.h
  core/data/select.h core/data/views.h core/linalg/parallel.h
  core/formats/open.h core/formats/npz.h core/formats/writer.h
  core/formats/conform.h core/formats/places.h)
install(FILES client/cpp/client.h DESTINATION ${include_root}/client/cpp)
install(DIRECTORY proto/wire DESTINATION ${include_root}/proto
  FILES_MATCHING PATTERN *.h)
install(DIRECTORY proto/orrery ${PROJECT_BINARY_DIR}/generated/orrery
  DESTINATION ${include_root} FILES_MATCHING PATTERN *.h PATTERN *.proto)

write_basic_package_version_file(orreryConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/orreryConfig.cmake
  ${PROJECT_BINARY_DIR}/orreryConfigVersion.cmake DESTINATION ${package_dir})

install(TARGETS orrery)
install(DIRECTORY docs deploy TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES /usr/share/doc/python3-plotly/copyright TYPE DOC
  RENAME copyright.plotly OPTIONAL)
install(FILES /usr/share/doc/liblapacke-dev/copyright TYPE DOC
  RENAME copyright.lapack OPTIONAL)
install(FILES deploy/orrery.service DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Orrery project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
  "small, fast models from recordings of dynamical systems")
set(CPACK_PACKAGE_DESCRIPTION
  "The orrery program and server, and the C++ client and numerics libraries.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The OpenMP build of OpenBLAS would compete with Orrery's own threads.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-pthread)
# What find_package(orrery) looks for.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS
  libabsl-dev libeigen3-dev libgrpc++-dev libprotobuf-dev
  protobuf-compiler-grpc pkg-config libfmt-dev libhwy-dev libtbb-dev
  libopenblas-pthread-dev liblapacke-dev libfftw3-dev
  libzip-dev libhdf5-dev libmatio-dev libnetcdf-dev libcsv-dev libicu-dev
  libmagic-dev libudunits2-dev)
include(CPack)
