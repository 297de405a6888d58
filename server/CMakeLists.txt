find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED GLOBAL)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(OpenSSL REQUIRED)
find_package(gRPC CONFIG REQUIRED)

orrery_library(store
  FOLDERS store
  PUBLIC orrery::convert
  PRIVATE orrery::formats SQLiteCpp SQLite::SQLite3 PkgConfig::XXHASH
          absl::cleanup absl::time)

orrery_library(service
  FOLDERS families service
  PUBLIC orrery::store orrery::core
  PRIVATE orrery::formats OpenSSL::Crypto)

orrery_library(grpc
  FOLDERS grpc
  PUBLIC orrery::service
  PRIVATE orrery::stubs orrery::health gRPC::grpc++_reflection)
# Reflection needs the service's descriptor, which no code refers to.
target_link_options(orrery_grpc INTERFACE
  LINKER:--undefined=descriptor_table_orrery_2fv1_2forrery_2eproto)
