find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED GLOBAL)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(gRPC CONFIG REQUIRED)

orrery_library(store
  FOLDERS store
  PUBLIC orrery::convert
  PRIVATE orrery::formats SQLiteCpp SQLite::SQLite3 PkgConfig::XXHASH
          LibArchive::LibArchive absl::cleanup absl::time)

orrery_library(service
  FOLDERS families service
  PUBLIC orrery::store orrery::core
  PRIVATE orrery::formats OpenSSL::Crypto)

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
orrery_embed(orrery_http api_descriptors.h kApiDescriptors
  ${CMAKE_CURRENT_BINARY_DIR}/api.descriptors)

orrery_library(grpc
  FOLDERS grpc
  PUBLIC orrery::transport
  PRIVATE orrery::stubs orrery::health gRPC::grpc++_reflection)
# Reflection needs the service's descriptor, which no code refers to.
target_link_options(orrery_grpc INTERFACE
  LINKER:--undefined=descriptor_table_orrery_2fv1_2forrery_2eproto)
