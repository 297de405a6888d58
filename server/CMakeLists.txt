find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED GLOBAL)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(gRPC CONFIG REQUIRED)

orrery_library(store
  FOLDERS store
  PUBLIC orrery::convert absl::synchronization
  PRIVATE orrery::formats SQLiteCpp SQLite::SQLite3 PkgConfig::XXHASH
          LibArchive::LibArchive absl::cleanup absl::time)

orrery_library(web
  FOLDERS web
  PRIVATE absl::strings fmt::fmt OpenSSL::Crypto)
# Debian ships plotly.js unminified, at more than twice the size.
find_file(PLOTLY_JS plotly.js PATH_SUFFIXES share/python3-plotly REQUIRED)
find_program(ESBUILD esbuild REQUIRED)
add_custom_command(OUTPUT plotly.js
  COMMAND ${ESBUILD} ${PLOTLY_JS} --minify --legal-comments=inline
          "--banner:js=/*! plotly.js, copyright Plotly, Inc., MIT licence */"
          --log-level=error --outfile=plotly.js
  DEPENDS ${PLOTLY_JS} VERBATIM)
file(GLOB web_files CONFIGURE_DEPENDS web/static/*)
orrery_embed(orrery_web web_files.h EmbeddedWebFiles
  ${web_files} ${CMAKE_CURRENT_BINARY_DIR}/plotly.js)

orrery_library(service
  FOLDERS export families families/atlas families/cnm families/driven
    families/koopman report service
  PUBLIC orrery::store orrery::core orrery::web absl::synchronization
  PRIVATE orrery::formats OpenSSL::Crypto absl::cleanup
          PkgConfig::XXHASH ${CMAKE_DL_LIBS})
set(runtime_files runtime.h runtime.c fmi2.c model.h.in model.c.in ../LICENSE)
list(TRANSFORM runtime_files PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
orrery_embed(orrery_service runtime_files.h RuntimeFiles
  ${runtime_files} ${PROJECT_BINARY_DIR}/runtime/liborrery_fmu.so)
add_dependencies(orrery_service orrery_fmu)

find_package(spdlog CONFIG REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(RAPIDJSON REQUIRED RapidJSON)

orrery_library(transport
  FOLDERS transport
  PUBLIC orrery::service
  PRIVATE OpenSSL::Crypto spdlog::spdlog PkgConfig::PROMETHEUS)

orrery_library(http
  FOLDERS http
  PUBLIC orrery::transport
  PRIVATE orrery::formats PkgConfig::MICROHTTPD absl::cleanup absl::cord)
# The OpenAPI document quotes the comments of the .proto files, which the
# generated code leaves out.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/orrery/v1/*.proto)
add_custom_command(OUTPUT api.descriptors
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --include_imports
          --include_source_info -o api.descriptors orrery/v1/orrery.proto
  DEPENDS ${protos})
orrery_embed(orrery_http api_descriptors.h ApiDescriptors
  ${CMAKE_CURRENT_BINARY_DIR}/api.descriptors)

orrery_library(grpc
  FOLDERS grpc
  PUBLIC orrery::transport
  PRIVATE orrery::stubs orrery::health gRPC::grpc++_reflection absl::cleanup)
# Reflection needs the service's descriptor, which no code refers to.
target_link_options(orrery_grpc INTERFACE
  LINKER:--undefined=descriptor_table_orrery_2fv1_2forrery_2eproto)
