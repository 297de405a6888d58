orrery_library(client
  FOLDERS cpp
  PUBLIC orrery::wire
  PRIVATE orrery::stubs)

find_package(CLI11 CONFIG REQUIRED)

add_executable(orrery)
orrery_sources(orrery cli cli/commands)
target_link_libraries(orrery PRIVATE
  orrery::client orrery::grpc orrery::http orrery::formats CLI11::CLI11)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
set_target_properties(orrery PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(BUILD_TESTING)
  add_executable(client_example)
  orrery_sources(client_example example)
  target_link_libraries(client_example PRIVATE orrery::client)
endif()
