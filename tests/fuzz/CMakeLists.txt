# A libFuzzer program for the parsers that are our own. It is a project by
# itself, built with clang by `./run test --all`, so that it compiles only them.
cmake_minimum_required(VERSION 3.25)
project(orrery_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  absl_statusor absl_strings absl_synchronization eigen3 fmt icu-uc libmagic libzip
  udunits)

set(formats ${root}/core/formats)
file(GLOB sources CONFIGURE_DEPENDS ${root}/core/data/*.cc
  ${formats}/common/*.cc ${formats}/interpret/*.cc ${formats}/read/table/*.cc)
list(APPEND sources ${root}/core/base/pages.cc
  ${formats}/read/numpy_reader.cc ${formats}/read/variable.cc)
list(FILTER sources EXCLUDE REGEX library_lock)

add_executable(parsers_fuzzer parsers_fuzzer.cc ${sources})
target_include_directories(parsers_fuzzer PRIVATE ${root})
target_link_libraries(parsers_fuzzer PRIVATE PkgConfig::LIBRARIES csv)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(parsers_fuzzer PRIVATE
  -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS ${sanitizers})
target_link_options(parsers_fuzzer PRIVATE ${sanitizers})
