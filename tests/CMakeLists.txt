find_package(Catch2 REQUIRED CONFIG)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(npufuse_test_settings INTERFACE)
target_include_directories(npufuse_test_settings INTERFACE .)
target_compile_definitions(npufuse_test_settings INTERFACE NPUFUSE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                                           NPUFUSE_OPT="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/npufuse-opt")
target_link_libraries(npufuse_test_settings INTERFACE npufuse::io npufuse_unoptimised Threads::Threads
                      $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)

# Catch2 and the standard library are most of a small test file. The project's headers stay out, so that editing one
# rebuilds only the tests that use it.
npufuse_sources(sources support)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "// CMake makes a precompiled header only for a file that uses it.\n")
add_library(npufuse_test_support STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(npufuse_test_support PUBLIC npufuse_test_settings)
target_precompile_headers(npufuse_test_support PRIVATE support/catch.hpp <algorithm> <charconv> <cmath> <deque>
                          <functional> <map> <memory> <optional> <random> <ranges> <set> <span> <unordered_map>
                          <unordered_set> <variant>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

option(NPUFUSE_MERGE_TESTS "Compile each test program as one file: quicker from nothing, slower after an edit" ON)

function(npufuse_test_program name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  if(NPUFUSE_MERGE_TESTS)
    set(merge ${CMAKE_CURRENT_SOURCE_DIR}/project/merge.py)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${merge} ${sources})
    execute_process(COMMAND ${Python3_EXECUTABLE} ${merge} ${CMAKE_CURRENT_BINARY_DIR}/merged/${name}.cpp ${sources}
                    OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "\n" ";" sources "${lines}")
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE npufuse_test_support)
  target_precompile_headers(test_${name} REUSE_FROM npufuse_test_support)
  if(NOT name STREQUAL "kernels")  # which is also built alone, for TSan
    target_link_libraries(test_${name} PRIVATE npufuse::compiled_io)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS ${name})
endfunction()

# One program for each folder, and one for each host, of the files that have its name in theirs.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp ascend/passes/*.cpp)
list(FILTER sources EXCLUDE REGEX "^(compatibility|compile_fail|data|fuzz|oracle|package|support)/")
set(programs "")
foreach(source IN LISTS sources)
  npufuse_host_of(program ${source})
  if(NOT program)
    string(REGEX MATCH "^[^/]+" program ${source})
  endif()
  list(APPEND programs ${program})
  list(APPEND ${program}_sources ${source})
endforeach()
list(REMOVE_DUPLICATES programs)
foreach(program IN LISTS programs)
  if(NOT program MATCHES "^(mlir|llvm)$")
    npufuse_test_program(${program} ${${program}_sources})
    add_dependencies(npufuse_tests test_${program})
  elseif(TARGET npufuse::${program})
    npufuse_test_program(${program} ${${program}_sources})
    target_link_libraries(test_${program} PRIVATE npufuse::${program})
  endif()
endforeach()

# What tests/oracle/test_ops.py asks about the op definitions.
add_executable(probe_ops oracle/probe.cpp)
target_link_libraries(probe_ops PRIVATE npufuse::compiled_io npufuse_unoptimised)

# Users' programs, each built from the headers alone.
add_custom_target(npufuse_compatibility)
add_dependencies(npufuse_compatibility npufuse-opt)
npufuse_sources(sources compatibility)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  npufuse_host_of(host ${source})
  if(host AND NOT TARGET npufuse::${host})
    continue()
  endif()
  add_executable(compatibility_${name} ${source})
  target_link_libraries(compatibility_${name} PRIVATE npufuse::npufuse npufuse_unoptimised Threads::Threads
                        $<TARGET_NAME_IF_EXISTS:npufuse::${name}>)
  add_test(NAME compatibility.${name} COMMAND compatibility_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/compatibility)
  if(host)
    add_dependencies(test_${host} compatibility_${name})
    set_tests_properties(compatibility.${name} PROPERTIES LABELS ${host})
  else()
    add_dependencies(npufuse_compatibility compatibility_${name})
    set_tests_properties(compatibility.${name} PROPERTIES LABELS compatibility)
  endif()
endforeach()
add_test(NAME compatibility.driver
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compatibility/driver.py $<TARGET_FILE:npufuse-opt>)
set_tests_properties(compatibility.driver PROPERTIES LABELS compatibility)

npufuse_sources(sources compile_fail)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_test(NAME compile_fail.${name} COMMAND_EXPAND_LISTS
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/project/compile_fail.py ${source}
                   ${CMAKE_CXX_COMPILER} -std=c++${CMAKE_CXX_STANDARD} -I${CMAKE_CURRENT_SOURCE_DIR}
                   "-I$<JOIN:$<TARGET_PROPERTY:npufuse,INTERFACE_INCLUDE_DIRECTORIES>,;-I>")
  set_tests_properties(compile_fail.${name} PROPERTIES LABELS compile_fail)
endforeach()

add_test(NAME kernels.flags COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/flags/check.sh ${CMAKE_CXX_COMPILER})
set_tests_properties(kernels.flags PROPERTIES LABELS kernels)

foreach(check IN ITEMS docs layers)
  add_test(NAME project.${check} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/project/${check}.py)
  set_tests_properties(project.${check} PROPERTIES LABELS project)
endforeach()

foreach(way IN ITEMS installed fetched with_io compiled)
  add_test(NAME package.${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${way} ${CMAKE_CXX_COMPILER} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${way} PROPERTIES LABELS package)
endforeach()

if(NPUFUSE_BUILD_FUZZERS)
  npufuse_sources(sources fuzz)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(fuzz_${name} ${source})
    target_include_directories(fuzz_${name} PRIVATE .)
    target_link_libraries(fuzz_${name} PRIVATE npufuse::compiled_io -fsanitize=fuzzer)
  endforeach()
endif()
