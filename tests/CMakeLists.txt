find_package(Catch2 REQUIRED CONFIG)

add_library(npufuse_test_settings INTERFACE)
target_include_directories(npufuse_test_settings INTERFACE .)
target_compile_definitions(npufuse_test_settings INTERFACE NPUFUSE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                                           NPUFUSE_OPT="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/npufuse-opt"
                                                           NPUFUSE_RULES="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/npufuse-rules")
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

function(npufuse_test_program name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  if(NPUFUSE_MERGE_TESTS)
    npufuse_merge(sources ${name} ${sources})
  endif()
  add_executable(test_${name} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(test_${name} PRIVATE npufuse_test_support)
  if(NOT name MATCHES "optimised")  # the header is precompiled at -O0
    target_precompile_headers(test_${name} REUSE_FROM npufuse_test_support)
  endif()
  if(NOT name MATCHES "kernels|optimised")  # which are built with nothing else
    target_link_libraries(test_${name} PRIVATE npufuse::compiled_io)
  endif()
endfunction()

# Each file is in the program of its folder, or of the host that its name holds. Those are for working on one part.
# A whole run builds far fewer programs, since each has to compile the library again: one for the hosts, one for models
# and files, and one for the rest. A file that replaces operator new stays alone, as ASan checks less in its program.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp ascend/passes/*.cpp)
list(FILTER sources EXCLUDE REGEX "^(compatibility|compile_fail|data|fuzz|oracle|package|support)/")
set(programs "")
set(programs_to_run "")
foreach(source IN LISTS sources)
  npufuse_host_of(host ${source})
  set(program ${host})
  if(NOT host)
    string(REGEX MATCH "^[^/]+" program ${source})
  elseif(NOT TARGET npufuse::${host})
    continue()
  endif()
  file(STRINGS ${source} replaces_new REGEX "^[^ ].* operator new[(]")
  if(NOT NPUFUSE_MERGE_TESTS)
    set(to_run ${program})
  elseif(replaces_new)
    string(REGEX REPLACE "/(.*)[.]cpp" "_\\1" to_run ${source})
  elseif(host)
    set(to_run all_hosts)
  elseif(program MATCHES "^(ascend|driver|io|ir|kernels|nn|prove|verify)$")
    set(to_run all_models)
  else()
    set(to_run all_engine)
  endif()
  list(APPEND programs_to_run ${to_run})
  foreach(name IN ITEMS ${program} ${to_run})
    list(APPEND programs ${name})
    list(APPEND ${name}_sources ${source})
    list(APPEND ${name}_hosts ${host})
  endforeach()
endforeach()

add_custom_target(npufuse_host_tests)
list(REMOVE_DUPLICATES programs)
foreach(program IN LISTS programs)
  list(REMOVE_DUPLICATES ${program}_sources)
  npufuse_test_program(${program} ${${program}_sources})
  foreach(host IN LISTS ${program}_hosts)
    target_link_libraries(test_${program} PRIVATE npufuse::${host})
  endforeach()
  if(program IN_LIST programs_to_run)
    set_target_properties(test_${program} PROPERTIES EXCLUDE_FROM_ALL OFF)
    add_test(NAME ${program} COMMAND test_${program})
    set_tests_properties(${program} PROPERTIES LABELS "${program};${${program}_hosts}" COST 1)  # so it starts first
    if(${program}_hosts)
      add_dependencies(npufuse_host_tests test_${program})
    else()
      add_dependencies(npufuse_tests test_${program})
    endif()
  endif()
endforeach()

if(TARGET npufuse::ge)
  add_subdirectory(adapters/ge)
endif()

# The random rule sets and patterns at -O2, with no compiled part.
npufuse_test_program(optimised match/bindings.cpp match/brute_force.cpp match/rule_sets.cpp)
set_target_properties(test_optimised PROPERTIES NPUFUSE_OPTIMISE ON EXPORT_COMPILE_COMMANDS OFF)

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
    add_dependencies(npufuse_host_tests compatibility_${name})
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
                   $<$<STREQUAL:${CMAKE_CXX_COMPILER_ID},Clang>:-fpch-instantiate-templates>
                   "-I$<JOIN:$<TARGET_PROPERTY:npufuse,INTERFACE_INCLUDE_DIRECTORIES>,;-I>")
  set_tests_properties(compile_fail.${name} PROPERTIES LABELS compile_fail)
endforeach()

# Each rule of these files must be proved, at up to 8 bits and in float16.
foreach(file IN ITEMS tests/data/rule/identities.rules examples/llvm/peepholes.rules)
  cmake_path(GET file STEM name)
  add_test(NAME proofs.${name} COMMAND npufuse-rules --prove --wide-seconds 0 ${PROJECT_SOURCE_DIR}/${file})
  set_tests_properties(proofs.${name} PROPERTIES LABELS proofs FAIL_REGULAR_EXPRESSION ": (passed|undecided) ")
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
set_tests_properties(package.compiled PROPERTIES COST 1)  # the longest, which would otherwise run last and alone

if(NPUFUSE_BUILD_FUZZERS)
  npufuse_sources(sources fuzz)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(fuzz_${name} ${source})
    target_include_directories(fuzz_${name} PRIVATE .)
    target_link_libraries(fuzz_${name} PRIVATE npufuse::compiled_io -fsanitize=fuzzer)
  endforeach()
endif()
