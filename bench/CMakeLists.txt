find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

orrery_generated(health_stubs LANGUAGE grpc ROOT ${GRPC_PROTO_DIR}
  PROTOS grpc/health/v1/health.proto LINK orrery::health gRPC::grpc++)

add_executable(grpc_latency)
orrery_sources(grpc_latency latency)
target_link_libraries(grpc_latency PRIVATE orrery::client orrery::health_stubs)

add_executable(grpc_updates)
orrery_sources(grpc_updates update)
target_link_libraries(grpc_updates PRIVATE orrery::client)
