find_package(CLI11 REQUIRED CONFIG)

# The op tables, passes and file formats are slow to compile, so the driver, tests and benchmarks share one copy.
npufuse_sources(sources npufuse-opt/parts)
add_library(npufuse_opt_parts STATIC ${sources})
target_include_directories(npufuse_opt_parts PUBLIC npufuse-opt)
target_link_libraries(npufuse_opt_parts PUBLIC npufuse::io Threads::Threads PRIVATE CLI11::CLI11)

npufuse_sources(sources npufuse-opt)
add_executable(npufuse-opt ${sources})
target_compile_definitions(npufuse-opt PRIVATE NPUFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(npufuse-opt PRIVATE npufuse_opt_parts CLI11::CLI11)
add_dependencies(npufuse_tests npufuse-opt)
if(NPUFUSE_INSTALL)
  install(TARGETS npufuse-opt OPTIONAL)  # the headers can be installed with nothing built
endif()

# A run's time goes to reading and writing ONNX, inference and the engine. The rest compiles much sooner at -O1.
file(GLOB sources npufuse-opt/*.cpp npufuse-opt/parts/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(onnx|ops|engine)[.]cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

npufuse_sources(sources .)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE npufuse_opt_parts npufuse_unoptimised)
  add_dependencies(npufuse_tests example_${name})
  add_test(NAME example.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND bash -o pipefail -c "\"$0\" | diff -u expected/${name}.txt -" $<TARGET_FILE:example_${name}>)
  set_tests_properties(example.${name} PROPERTIES LABELS example)
endforeach()

foreach(host IN ITEMS mlir llvm)
  if(TARGET npufuse::${host})
    add_subdirectory(${host})
  endif()
endforeach()
