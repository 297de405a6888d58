find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

orrery_test(core
  FOLDERS core/data core/linalg core/cluster core/pod core/atlas core/evaluate
          core/estimate core/export core/model core/systems core/report
  LINK orrery::core)

orrery_test(server FOLDERS server LINK orrery::service SQLiteCpp)
# For server/faulty_disk.cc.
target_link_options(server_test PRIVATE LINKER:--wrap=fsync)
orrery_test(client FOLDERS client LINK orrery::client orrery::grpc)

orrery_test(end_to_end FOLDERS end_to_end end_to_end/contract end_to_end/operations
  LINK orrery::client orrery::formats nlohmann_json::nlohmann_json SQLiteCpp)
add_dependencies(end_to_end_test orrery client_example core_example)
target_compile_definitions(end_to_end_test PRIVATE
  ORRERY_PROGRAM="$<TARGET_FILE:orrery>"
  ORRERY_CORE_EXAMPLE="$<TARGET_FILE:core_example>"
  ORRERY_CLIENT_EXAMPLE="$<TARGET_FILE:client_example>")

orrery_sources(end_to_end_test mpi)
add_dependencies(end_to_end_test orrery-mpi)
target_compile_definitions(end_to_end_test PRIVATE
  ORRERY_MPI_PROGRAM="$<TARGET_FILE:orrery-mpi>"
  ORRERY_MPIEXEC="${MPIEXEC_EXECUTABLE}")

orrery_test(formats
  FOLDERS core/formats
  LINK orrery::formats PkgConfig::FILE_LIBRARIES)

# The fuzzer is linked by tests/fuzz. Here it is only compiled and linted.
add_library(fuzz_objects OBJECT fuzz/parsers_fuzzer.cc)
target_link_libraries(fuzz_objects PRIVATE orrery::formats)

# The same for a program that tests/packaging builds on the installed headers.
add_library(consumer_objects OBJECT packaging/consumer/geometry.cc)
target_link_libraries(consumer_objects PRIVATE orrery::core)

orrery_test(cnm FOLDERS core/cnm
  LINK orrery::core orrery::formats nlohmann_json::nlohmann_json)

orrery_test(koopman FOLDERS core/driven core/koopman
  LINK orrery::core orrery::formats nlohmann_json::nlohmann_json)

orrery_test(http FOLDERS server/http LINK orrery::http orrery::grpc)

pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
orrery_sources(end_to_end_test end_to_end/serving)
target_link_libraries(end_to_end_test PRIVATE orrery::stubs PkgConfig::CURL)
