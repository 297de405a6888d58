# The C runtime: a library for the service's derivatives, the binary that every
# FMU carries, and both of their sources for exports to copy.

add_library(orrery_runtime STATIC runtime.c)
add_library(orrery_fmu MODULE fmi2.c)
foreach(target orrery_runtime orrery_fmu)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE -pedantic -Wall -Wextra)
  target_link_libraries(${target} PRIVATE m)
endforeach()
target_link_options(orrery_fmu PRIVATE -s)
