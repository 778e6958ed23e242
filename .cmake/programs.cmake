# Settings for the project's own programs. None of this reaches the library's users.

set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of the project's own programs")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion)
find_package(Threads REQUIRED)

# For code that runs once, where compiling takes longer than running: no optimisation, and assertions on.
add_library(npufuse_unoptimised INTERFACE)
target_compile_options(npufuse_unoptimised INTERFACE -O0 -UNDEBUG)

# Everything that the tests run, apart from npufuse_compatibility and those that need MLIR or LLVM.
add_custom_target(npufuse_tests)

# Sets `result` to the .cpp files directly in `folder`.
function(npufuse_sources result folder)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to mlir or llvm if the name of `file` holds that word, and otherwise to nothing.
function(npufuse_host_of result file)
  cmake_path(GET file STEM name)
  string(REGEX MATCH "mlir|llvm" host ${name})
  set(${result} "${host}" PARENT_SCOPE)
endfunction()
