# Settings for the project's own programs. None of this reaches the library's users.

set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of the project's own programs")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion)
# g++ is quicker if it collects no garbage below 2 GB. The code is the same.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-pipe;--param=ggc-min-heapsize=2000000>")
find_package(Threads REQUIRED)
if(NPUFUSE_BUILD_TESTS)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
endif()

# Most of a file's compile time goes to the library's headers. Merged files are quicker from nothing, and slower after
# an edit.
option(NPUFUSE_MERGE_TESTS "Compile the unit tests as a few large files" ON)
option(NPUFUSE_MERGE_DRIVER "Compile npufuse-opt and the compiled component as a few large files" ON)
option(NPUFUSE_MERGE_EXAMPLES "Test the examples as one program" ON)

# For code that runs once, where compiling takes longer than running: no optimisation, and assertions on. A target
# with the property NPUFUSE_OPTIMISE gets -O2 all the same.
add_library(npufuse_unoptimised INTERFACE)
target_compile_options(npufuse_unoptimised INTERFACE $<IF:$<BOOL:$<TARGET_PROPERTY:NPUFUSE_OPTIMISE>>,-O2,-O0> -UNDEBUG
                       $<$<CXX_COMPILER_ID:GNU>:-ffold-simple-inlines>)

# Everything that the tests run, apart from npufuse_compatibility and those that need MLIR or LLVM.
add_custom_target(npufuse_tests)

# Halide is a host for one example and one benchmark. Its own CMake package needs a later CMake than we do.
set(NPUFUSE_HALIDE "" CACHE PATH "The folder of the Python package halide, for the example and benchmark that use it")
if(NPUFUSE_HALIDE AND EXISTS ${NPUFUSE_HALIDE})
  add_library(npufuse::halide SHARED IMPORTED)
  set_target_properties(npufuse::halide PROPERTIES IMPORTED_LOCATION ${NPUFUSE_HALIDE}/lib64/libHalide.so
                                                   INTERFACE_INCLUDE_DIRECTORIES ${NPUFUSE_HALIDE}/include)
endif()

# Sets `result` to the .cpp files directly in `folder`.
function(npufuse_sources result folder)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to mlir, llvm or halide if the name of `file` holds that word, and otherwise to nothing.
function(npufuse_host_of result file)
  cmake_path(GET file STEM name)
  string(REGEX MATCH "mlir|llvm|halide" host ${name})
  set(${result} "${host}" PARENT_SCOPE)
endfunction()

# Joins the files that follow into merged/`name`.cpp, and sets `result` to what is then left to compile.
function(npufuse_merge result name)
  set(merge ${PROJECT_SOURCE_DIR}/tests/project/merge.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${merge} ${ARGN})
  execute_process(COMMAND ${Python3_EXECUTABLE} ${merge} ${CMAKE_CURRENT_BINARY_DIR}/merged/${name}.cpp ${ARGN}
                  OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" lines "${lines}")
  set(${result} ${lines} PARENT_SCOPE)
endfunction()

# Compiles a compiled component as one file. In a release build, the sources that are to be fully optimised stay apart.
# CMake's UNITY_BUILD would merge just those, since the others have options of their own.
function(npufuse_merge_component target)
  get_target_property(sources ${target} SOURCES)
  set(includes "")
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    if(options OR CMAKE_BUILD_TYPE STREQUAL "Debug")
      string(APPEND includes "#include \"${source}\"\n")
      set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
    endif()
  endforeach()
  set(merged ${PROJECT_BINARY_DIR}/merged/${target}.cpp)
  file(CONFIGURE OUTPUT ${merged} CONTENT "${includes}" @ONLY)
  target_sources(${target} PRIVATE ${merged})
  set_source_files_properties(${merged} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endfunction()
