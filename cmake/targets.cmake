# How every Orrery library and test program is declared.

# Adds the .cc files of the given folders to a target, with the project's
# warnings and include root.
#
# Most of a file's compile time goes to the headers of Eigen, protobuf and
# GoogleTest, so the presets compile up to ten files of a folder as one unit.
# Names in anonymous namespaces must therefore differ within a folder.
function(orrery_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    target_sources(${target} PRIVATE ${sources})
    list(LENGTH sources count)
    set(index 0)
    foreach(source IN LISTS sources)
      math(EXPR unit "${index} * ((${count} + 9) / 10) / ${count}")
      math(EXPR index "${index} + 1")
      string(MAKE_C_IDENTIFIER "${folder}_${unit}" group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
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

# orrery_embed(TARGET HEADER NAME FILE) lets the target include
# "embedded/HEADER", which holds the file's bytes as the std::string_view NAME.
function(orrery_embed target header name file)
  set(root ${PROJECT_BINARY_DIR}/generated)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${root}/embedded/${header}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${file}
            -DOUTPUT=${root}/embedded/${header} -P ${script}
    DEPENDS ${file} ${script})
  target_sources(${target} PRIVATE ${root}/embedded/${header})
  target_include_directories(${target} SYSTEM PRIVATE ${root})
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
  # Optimizing tests takes longer than it saves.
  target_compile_options(${name}_test PRIVATE -Og)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
