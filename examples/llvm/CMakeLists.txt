add_library(example_llvm_plugin MODULE plugin.cpp)
target_link_libraries(example_llvm_plugin PRIVATE npufuse::llvm npufuse_unoptimised)
set_target_properties(example_llvm_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_test(NAME example.llvm
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:example_llvm_plugin> ${LLVM_TOOLS_BINARY_DIR})
add_test(NAME example.llvm_real_code
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/real_code.sh $<TARGET_FILE:example_llvm_plugin> ${LLVM_TOOLS_BINARY_DIR})
set_tests_properties(example.llvm example.llvm_real_code PROPERTIES LABELS llvm)
