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

option(ORRERY_MESH "Build orrery-mesh too, which needs VTK" OFF)
if(ORRERY_MESH)
  # VTK's own CMake package asks for all of Qt, Java and MPI, so this finds just
  # its headers, where ./run unpacks them if need be, and a few of its libraries.
  find_path(VTK_HEADERS vtkPOpenFOAMReader.h REQUIRED
    PATHS ${PROJECT_SOURCE_DIR}/.cache/vtk/usr/include PATH_SUFFIXES vtk-9.1)
  add_executable(orrery-mesh)
  orrery_sources(orrery-mesh mesh)
  target_include_directories(orrery-mesh SYSTEM PRIVATE ${VTK_HEADERS})
  foreach(part sys CommonCore CommonDataModel CommonExecutionModel FiltersCore FiltersVerdict
      IOEnSight IOExodus IOGeometry IOLegacy IOParallel IOXML IOXMLParser ParallelCore)
    find_library(VTK_${part} NAMES vtk${part}-9.1 libvtk${part}-9.1.so.1 REQUIRED)
    target_link_libraries(orrery-mesh PRIVATE ${VTK_${part}})
  endforeach()
  target_link_libraries(orrery-mesh PRIVATE
    absl::statusor absl::strings fmt::fmt nlohmann_json::nlohmann_json)
  set_target_properties(orrery-mesh PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install(TARGETS orrery-mesh COMPONENT mesh EXCLUDE_FROM_ALL OPTIONAL)
endif()

if(BUILD_TESTING)
  add_executable(client_example)
  orrery_sources(client_example example)
  target_link_libraries(client_example PRIVATE orrery::client)
endif()
