# One program for each file. Those with mlir or llvm in their name need that host.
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
