# GE's public headers, with a double in place of its libraries. The unit tests share the ABI of the other tests, whose
# libraries they use. The plug-in and the program that loads it have GE's.
npufuse_sources(sources double)
foreach(name IN ITEMS ge_double ge_double_old_abi)
  add_library(${name} SHARED ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(${name} PUBLIC double)
  target_link_libraries(${name} PRIVATE npufuse_unoptimised)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${NPUFUSE_MERGE_TESTS})
endforeach()
target_include_directories(ge_double SYSTEM PUBLIC ${NPUFUSE_GE_INCLUDE_DIR})
target_link_libraries(ge_double_old_abi PUBLIC npufuse::ge)
set_target_properties(ge_double_old_abi PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

npufuse_test_program(ge same_as_dumps.cpp traps.cpp)
target_link_libraries(test_ge PRIVATE ge_double)
add_test(NAME ge COMMAND test_ge)

target_link_libraries(npufuse_compiled_ge PRIVATE npufuse_unoptimised)
target_link_libraries(npufuse_ge_plugin PRIVATE ge_double_old_abi npufuse_unoptimised)
add_executable(run_ge_plugin run_plugin.cpp)
target_link_libraries(run_ge_plugin PRIVATE npufuse::compiled_ge ge_double_old_abi npufuse_unoptimised ${CMAKE_DL_LIBS})
add_test(NAME ge.plugin COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_plugin.sh $<TARGET_FILE:run_ge_plugin>
                                $<TARGET_FILE:npufuse_ge_plugin>)
add_test(NAME ge.package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_package.sh ${CMAKE_CXX_COMPILER}
                                 ${NPUFUSE_GE_INCLUDE_DIR})
set_tests_properties(ge ge.plugin ge.package PROPERTIES LABELS ge)

add_custom_target(npufuse_ge_tests)
add_dependencies(npufuse_ge_tests test_ge run_ge_plugin npufuse_ge_plugin npufuse-opt)
