add_executable(example_halide pass.cpp)
target_link_libraries(example_halide PRIVATE npufuse::npufuse npufuse::halide npufuse_unoptimised)

add_test(NAME example.halide WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND bash -o pipefail -c "\"$0\" | diff -u expected.txt -" $<TARGET_FILE:example_halide>)
set_tests_properties(example.halide PROPERTIES LABELS halide)
