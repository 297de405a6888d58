find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

# orrery_generated(NAME LANGUAGE cpp|grpc ROOT dir PROTOS file... LINK lib...)
# declares the library orrery::NAME of protoc's output for files under ROOT.
function(orrery_generated name)
  cmake_parse_arguments(ARG "" "LANGUAGE;ROOT" "PROTOS;LINK" ${ARGN})
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  if(ARG_LANGUAGE STREQUAL grpc)
    set(suffix grpc.pb)
    set(plugin --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix pb)
  endif()
  list(TRANSFORM ARG_PROTOS REPLACE "(.*)proto$" "${out}/\\1${suffix}.cc"
       OUTPUT_VARIABLE sources)
  list(TRANSFORM sources REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
  list(TRANSFORM ARG_PROTOS PREPEND ${ARG_ROOT}/)
  add_custom_command(OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I ${ARG_ROOT} ${plugin}
            --${ARG_LANGUAGE}_out=${out} ${ARG_PROTOS}
    DEPENDS ${ARG_PROTOS})
  add_library(orrery_${name} STATIC ${sources})
  add_library(orrery::${name} ALIAS orrery_${name})
  set_target_properties(orrery_${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(orrery_${name} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${out}>)
  target_link_libraries(orrery_${name} PUBLIC ${ARG_LINK})
endfunction()

file(GLOB protos RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  orrery/v1/*.proto)
orrery_generated(messages LANGUAGE cpp ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  PROTOS ${protos} LINK protobuf::libprotobuf)
orrery_generated(stubs LANGUAGE grpc ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  PROTOS orrery/v1/orrery.proto LINK orrery::messages gRPC::grpc++)

# Reflection can describe the health service only if its messages are linked.
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto
  PATH_SUFFIXES share/grpc-proto REQUIRED)
orrery_generated(health LANGUAGE cpp ROOT ${GRPC_PROTO_DIR}
  PROTOS grpc/health/v1/health.proto LINK protobuf::libprotobuf)

# Tensors in streams, for both ends. The client links it, so it needs no more
# than the client may.
orrery_library(wire
  FOLDERS wire
  PUBLIC orrery::messages absl::base absl::status absl::statusor absl::strings
         Eigen3::Eigen)

# Messages to and from the types of core/, and to JSON.
orrery_library(convert
  FOLDERS convert
  PUBLIC orrery::wire orrery::data orrery::formats nlohmann_json::nlohmann_json)
