# One program for each file. Those with mlir, llvm or halide in their name need that host.
find_package(benchmark REQUIRED CONFIG)

npufuse_sources(sources .)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  npufuse_host_of(host ${source})
  if(host AND NOT TARGET npufuse::${host})
    continue()
  endif()
  add_executable(bench_${name} ${source})
  target_compile_definitions(bench_${name} PRIVATE NPUFUSE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  # The linker takes benchmark_main only for a program that has no main of its own.
  target_link_libraries(bench_${name} PRIVATE npufuse::npufuse benchmark::benchmark_main)
  if(name MATCHES "^(rewriting|shapes)$")  # which read a model
    target_link_libraries(bench_${name} PRIVATE npufuse::compiled_io)
  endif()
  if(host)
    target_link_libraries(bench_${name} PRIVATE npufuse::${host})
  endif()
endforeach()

if(TARGET bench_llvm_real_code)
  set(example ${PROJECT_SOURCE_DIR}/examples/llvm)
  add_custom_command(OUTPUT real_code.bc DEPENDS ${example}/real_code.c
                     COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang -c -emit-llvm -O0 -Xclang -disable-O0-optnone
                             ${example}/real_code.c -o from_clang.bc
                     COMMAND ${LLVM_TOOLS_BINARY_DIR}/opt -passes=mem2reg from_clang.bc -o real_code.bc)
  target_sources(bench_llvm_real_code PRIVATE real_code.bc)
  target_compile_definitions(bench_llvm_real_code PRIVATE NPUFUSE_MODULE="${CMAKE_CURRENT_BINARY_DIR}/real_code.bc"
                                                          NPUFUSE_PEEPHOLES="${example}/peepholes.rules")
endif()

add_executable(bench_write_matchers generated/write_matchers.cpp)
add_custom_command(OUTPUT generated_matchers.cpp COMMAND bench_write_matchers generated_matchers.cpp
                   DEPENDS bench_write_matchers)
add_library(bench_generated_matchers STATIC generated_matchers.cpp)
target_include_directories(bench_generated_matchers PRIVATE .)
target_link_libraries(bench_write_matchers PRIVATE npufuse::npufuse)
target_link_libraries(bench_generated_matchers PRIVATE npufuse::npufuse)
target_link_libraries(bench_many_rules PRIVATE bench_generated_matchers)
set_target_properties(bench_generated_matchers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # nothing to lint

if(TARGET bench_halide)
  add_executable(bench_write_irmatch generated/write_irmatch.cpp)
  target_link_libraries(bench_write_irmatch PRIVATE npufuse::npufuse)
  add_custom_command(OUTPUT irmatch.cpp COMMAND bench_write_irmatch irmatch.cpp DEPENDS bench_write_irmatch)
  add_library(bench_irmatch STATIC irmatch.cpp)
  target_include_directories(bench_irmatch PRIVATE .)
  target_link_libraries(bench_irmatch PRIVATE npufuse::npufuse npufuse::halide)
  target_link_libraries(bench_halide PRIVATE bench_irmatch)
  set_target_properties(bench_irmatch PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # nothing to lint
endif()
