add_executable(example_mlir_optimizer optimizer.cpp)
target_link_libraries(example_mlir_optimizer PRIVATE npufuse::mlir npufuse_unoptimised)

add_test(NAME example.mlir
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:example_mlir_optimizer> ${LLVM_TOOLS_BINARY_DIR})
set_tests_properties(example.mlir PROPERTIES LABELS mlir)
