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

# orrery_embed(TARGET HEADER FUNCTION FILE...) lets the target include
# "embedded/HEADER", whose FUNCTION returns the bytes of the files by their
# names. The assembler copies them, which takes no time whatever their size.
function(orrery_embed target header function)
  set(root ${PROJECT_BINARY_DIR}/generated)
  set(signature "std::map<std::string_view, std::string_view> ${function}()")
  file(CONFIGURE OUTPUT ${root}/embedded/${header} CONTENT "#pragma once
#include <map>
#include <string_view>
${signature};
")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER "orrery_embedded_${name}" label)
    string(APPEND blocks "asm(R\"(.pushsection .rodata
${label}: .incbin \"${file}\"
${label}_end: .popsection)\");
extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${label}[], ${label}_end[];
")
    string(APPEND entries "{\"${name}\", {${label}, ${label}_end}},\n")
  endforeach()
  set(source ${root}/embedded/${function}.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include \"${header}\"
${blocks}${signature} { return {\n${entries}}; }
")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${target} PRIVATE ${source})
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
