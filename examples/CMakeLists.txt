find_package(CLI11 REQUIRED CONFIG)

npufuse_sources(sources npufuse-opt)
add_executable(npufuse-opt ${sources})
target_compile_definitions(npufuse-opt PRIVATE NPUFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(npufuse-opt PRIVATE npufuse::compiled_io CLI11::CLI11)
target_compile_options(npufuse-opt PRIVATE $<$<CONFIG:Release>:-O1>)  # a run spends little time in these files
set_target_properties(npufuse-opt PROPERTIES UNITY_BUILD ${NPUFUSE_MERGE_DRIVER} UNITY_BUILD_BATCH_SIZE 0)
# CLI11 and nlohmann-json are slow to optimise.
set_source_files_properties(npufuse-opt/options.cpp npufuse-opt/findings.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(npufuse_tests npufuse-opt)

npufuse_sources(sources npufuse-rules)
add_executable(npufuse-rules ${sources})
target_compile_definitions(npufuse-rules PRIVATE NPUFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(npufuse-rules PRIVATE npufuse::compiled CLI11::CLI11)
target_compile_options(npufuse-rules PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(npufuse-rules/options.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise
add_dependencies(npufuse_tests npufuse-rules)

if(NPUFUSE_INSTALL)
  install(TARGETS npufuse-opt npufuse-rules OPTIONAL)  # the headers can be installed with nothing built
endif()

function(npufuse_example name)
  add_executable(example_${name} ${ARGN})
  target_link_libraries(example_${name} PRIVATE npufuse::compiled_io npufuse_unoptimised Threads::Threads)
endfunction()

npufuse_sources(sources .)
set(apart ${sources})
if(NPUFUSE_MERGE_EXAMPLES AND NPUFUSE_BUILD_TESTS)
  npufuse_merge(apart all ${sources})
  list(POP_FRONT apart merged)
  npufuse_example(all ${merged})
  set_target_properties(example_all PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(npufuse_tests example_all)
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  npufuse_example(${name} ${source})
  if(source IN_LIST apart)
    add_dependencies(npufuse_tests example_${name})
    set(command $<TARGET_FILE:example_${name}>)
  else()
    set(command $<TARGET_FILE:example_all> ${name})
  endif()
  add_test(NAME example.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND bash -o pipefail -c "\"$0\" \"$@\" | diff -u expected/${name}.txt -" ${command})
  set_tests_properties(example.${name} PROPERTIES LABELS example)
endforeach()

foreach(host IN ITEMS mlir llvm halide ge)
  if(TARGET npufuse::${host})
    add_subdirectory(${host})
  endif()
endforeach()
