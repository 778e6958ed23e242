add_executable(example_mlir_optimizer optimizer.cpp)
target_link_libraries(example_mlir_optimizer PRIVATE npufuse::mlir npufuse_unoptimised)

# The host's own mlir-opt reads the result back, and so verifies it.
add_test(NAME example.mlir WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND bash -o pipefail -c "\"$0\" --npufuse-rules input.mlir | \"$1\" | diff -uB expected.mlir -"
                 $<TARGET_FILE:example_mlir_optimizer> ${LLVM_TOOLS_BINARY_DIR}/mlir-opt)
set_tests_properties(example.mlir PROPERTIES LABELS mlir)
