orrery_library(client
  FOLDERS cpp
  PUBLIC orrery::wire
  PRIVATE orrery::stubs)

find_package(CLI11 CONFIG REQUIRED)

orrery_library(cli
  FOLDERS cli cli/commands
  PUBLIC orrery::client orrery::grpc orrery::http orrery::formats
  PRIVATE CLI11::CLI11)
target_compile_definitions(orrery_cli PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")

# orrery_program(NAME FOLDER) declares a program in the root of the build.
function(orrery_program name folder)
  add_executable(${name})
  orrery_sources(${name} ${folder})
  target_link_libraries(${name} PRIVATE orrery::cli)
  # A library path that CMake rewrites on installing ends with an empty entry,
  # which would make the built program look for libraries in the current folder.
  set_target_properties(${name} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

orrery_program(orrery cli/main)

option(ORRERY_MPI "Build orrery-mpi too, as the tests always do" OFF)
if(ORRERY_MPI OR BUILD_TESTING)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  orrery_program(orrery-mpi mpi)
  # Only headers and libraries: MPICH's flags would turn on link-time optimization.
  target_include_directories(orrery-mpi SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(orrery-mpi PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS})
  target_link_libraries(orrery-mpi PRIVATE ${MPI_CXX_LIBRARIES})
endif()

if(BUILD_TESTING)
  add_executable(client_example)
  orrery_sources(client_example example)
  target_link_libraries(client_example PRIVATE orrery::client)
endif()
