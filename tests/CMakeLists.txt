find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

orrery_test(core
  FOLDERS core/data core/linalg core/cluster core/pod core/atlas core/metrics
          core/systems
  LINK orrery::core)
