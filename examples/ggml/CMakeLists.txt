# A project of its own: cmake -S examples/ggml -B build/ggml -DCMAKE_PREFIX_PATH=<where ggml is installed>
cmake_minimum_required(VERSION 3.25)
project(npufuse_ggml LANGUAGES CXX)
enable_testing()
add_subdirectory(../.. npufuse)

# ggml's own package file would ask for the dependencies of all its back ends.
find_path(GGML_INCLUDE ggml.h REQUIRED)
find_library(GGML_BASE ggml-base REQUIRED)
find_library(GGML_CPU ggml-cpu REQUIRED)

foreach(name IN ITEMS transformer_block random_graphs)
  add_executable(${name} ${name}.cpp)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion)
  target_include_directories(${name} SYSTEM PRIVATE ${GGML_INCLUDE})
  target_link_libraries(${name} PRIVATE npufuse::npufuse ${GGML_BASE} ${GGML_CPU})
endforeach()

add_test(NAME transformer_block WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND bash -o pipefail -c "\"$0\" | diff -u expected.txt -" $<TARGET_FILE:transformer_block>)
add_test(NAME random_graphs COMMAND random_graphs)
