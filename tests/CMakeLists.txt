find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

orrery_test(core
  FOLDERS core/data core/linalg core/cluster core/pod core/atlas core/metrics
          core/systems
  LINK orrery::core)

orrery_test(server FOLDERS server LINK orrery::service SQLiteCpp)
orrery_test(client FOLDERS client LINK orrery::client orrery::grpc)
