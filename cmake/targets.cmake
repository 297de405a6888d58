# How every Orrery library and test program is declared.

# Adds the .cc files of the given folders to a target, with the project's
# warnings and include root.
function(orrery_sources target)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
endfunction()

# orrery_library(NAME FOLDERS folder... [PUBLIC lib...] [PRIVATE lib...])
# declares the static library orrery::NAME.
function(orrery_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;PUBLIC;PRIVATE" ${ARGN})
  add_library(orrery_${name} STATIC)
  add_library(orrery::${name} ALIAS orrery_${name})
  orrery_sources(orrery_${name} ${ARG_FOLDERS})
  target_link_libraries(orrery_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# orrery_test(NAME FOLDERS folder... LINK lib...) declares the GoogleTest
# program NAME_test.
function(orrery_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINK" ${ARGN})
  add_executable(${name}_test)
  orrery_sources(${name}_test ${ARG_FOLDERS})
  target_link_libraries(${name}_test PRIVATE ${ARG_LINK} GTest::gmock_main)
  target_compile_definitions(${name}_test PRIVATE
    ORRERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
