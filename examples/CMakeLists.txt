find_package(CLI11 REQUIRED CONFIG)

npufuse_sources(sources npufuse-opt)
add_executable(npufuse-opt ${sources})
target_compile_definitions(npufuse-opt PRIVATE NPUFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(npufuse-opt PRIVATE npufuse::compiled_io CLI11::CLI11)
target_compile_options(npufuse-opt PRIVATE $<$<CONFIG:Release>:-O1>)  # a run spends little time in these files
add_dependencies(npufuse_tests npufuse-opt)
if(NPUFUSE_INSTALL)
  install(TARGETS npufuse-opt OPTIONAL)  # the headers can be installed with nothing built
endif()

npufuse_sources(sources .)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE npufuse::compiled_io npufuse_unoptimised Threads::Threads)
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
