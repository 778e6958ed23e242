# What the optional components need. Both the build and the installed package use this file.

# ONNX's headers compile only with the protobuf that generated them. So one that is installed beside ONNX comes before
# any other, such as that of a conda environment on the PATH.
function(npufuse_find_protobuf)
  string(REGEX REPLACE "/(lib[^/]*(/[^/]+)?|share)/cmake/[^/]+/?$" "" prefix "${ONNX_DIR}")
  if(NOT DEFINED Protobuf_ROOT AND EXISTS "${prefix}/include/google/protobuf")
    set(Protobuf_ROOT "${prefix}")
    set(only_there PATHS "${prefix}" NO_DEFAULT_PATH)
    set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)  # or another version's protoc would be found, and warned of
  endif()
  # Only protobuf's own package file knows that recent versions need Abseil; Debian ships none.
  find_package(Protobuf QUIET CONFIG ${only_there})
  if(NOT Protobuf_FOUND)
    find_package(Protobuf ${ARGN})
  endif()
endfunction()

# Sets npufuse_<component>_FOUND. Further arguments (REQUIRED, QUIET) go to find_package.
macro(npufuse_find_component component)
  set(npufuse_${component}_FOUND FALSE)
  if("${component}" STREQUAL "compiled")
    set(npufuse_compiled_FOUND TRUE)
  elseif("${component}" STREQUAL "compiled_io")
    set(npufuse_compiled_io_FOUND ${npufuse_io_FOUND})
  elseif("${component}" STREQUAL "compiled_ge")
    set(npufuse_compiled_ge_FOUND ${npufuse_ge_FOUND})
  elseif("${component}" STREQUAL "ge")
    set(NPUFUSE_GE_ROOT "$ENV{ASCEND_HOME_PATH}" CACHE PATH "A CANN installation, or a folder of GE's public headers")
    find_path(NPUFUSE_GE_INCLUDE_DIR graph/gnode.h HINTS ${NPUFUSE_GE_ROOT} PATH_SUFFIXES include)
    if(NPUFUSE_GE_INCLUDE_DIR)
      set(npufuse_ge_FOUND TRUE)
    elseif("${ARGN}" STREQUAL "REQUIRED")
      message(FATAL_ERROR "graph/gnode.h was not found. Set NPUFUSE_GE_ROOT to a CANN installation, or to a folder of "
                          "GE's public headers.")
    endif()
  elseif("${component}" STREQUAL "io")
    find_package(ONNX ${ARGN} CONFIG)
    if(ONNX_FOUND AND NOT TARGET protobuf::libprotobuf)
      npufuse_find_protobuf(${ARGN})
    endif()
    find_package(nlohmann_json ${ARGN} CONFIG)
    if(ONNX_FOUND AND TARGET protobuf::libprotobuf AND nlohmann_json_FOUND)
      set(npufuse_io_FOUND TRUE)
    endif()
  elseif("${component}" MATCHES "^(mlir|llvm)$")
    enable_language(C)  # LLVM's package file compiles C probes
    # Debian keeps each LLVM under a prefix of its own, where CMake does not look. LLVM_DIR and MLIR_DIR come first.
    find_program(NPUFUSE_LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config)
    set(npufuse_llvm_prefix "")
    if(NPUFUSE_LLVM_CONFIG)
      execute_process(COMMAND ${NPUFUSE_LLVM_CONFIG} --prefix OUTPUT_VARIABLE npufuse_llvm_prefix
                      OUTPUT_STRIP_TRAILING_WHITESPACE)
    endif()
    string(TOUPPER ${component} npufuse_host)
    if(NOT ${npufuse_host}_FOUND)
      find_package(${npufuse_host} ${ARGN} CONFIG HINTS ${npufuse_llvm_prefix})
    endif()
    set(npufuse_${component}_FOUND ${${npufuse_host}_FOUND})
  endif()
endmacro()

# Makes the interface library `target` carry a component that was found.
function(npufuse_link_component component target)
  target_link_libraries(${target} INTERFACE npufuse::npufuse)
  if(component STREQUAL "io")
    target_link_libraries(${target} INTERFACE $<IF:$<TARGET_EXISTS:ONNX::onnx>,ONNX::onnx,onnx> protobuf::libprotobuf
                                              nlohmann_json::nlohmann_json)
    return()
  endif()
  if(component STREQUAL "ge")
    target_include_directories(${target} SYSTEM INTERFACE ${NPUFUSE_GE_INCLUDE_DIR})
    target_compile_definitions(${target} INTERFACE _GLIBCXX_USE_CXX11_ABI=0)  # as CANN's libraries are built
    # A folder of headers has none of these. GE's process then supplies their symbols when it loads a plug-in.
    foreach(name IN ITEMS graph graph_base register)
      find_library(NPUFUSE_GE_${name}_LIBRARY ${name} PATHS ${NPUFUSE_GE_INCLUDE_DIR}/../lib64 NO_DEFAULT_PATH)
      if(NPUFUSE_GE_${name}_LIBRARY)
        target_link_libraries(${target} INTERFACE ${NPUFUSE_GE_${name}_LIBRARY})
      endif()
    endforeach()
    return()
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  if(component STREQUAL "mlir")
    target_include_directories(${target} SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS})
  endif()
  # A host built without its shared libraries links its own choice of static ones.
  if(TARGET LLVM)
    if(component STREQUAL "mlir" AND TARGET MLIR)
      target_link_libraries(${target} INTERFACE MLIR)
    endif()
    target_link_libraries(${target} INTERFACE LLVM)
  endif()
endfunction()

# Defines npufuse::compiled or npufuse::compiled_io: a static library of the sources under `include_dir`, built with the
# project's own compiler and flags, and only if something links it.
function(npufuse_add_compiled component include_dir)
  file(GLOB sources CONFIGURE_DEPENDS "${include_dir}/npufuse/compiled/src/*.cpp")
  if(component STREQUAL "compiled_io")
    list(FILTER sources INCLUDE REGEX "/io_[^/]*$")
    set(libraries npufuse::compiled npufuse::io)
  else()
    list(FILTER sources EXCLUDE REGEX "/io_[^/]*$")
    set(libraries npufuse::npufuse)
  endif()
  add_library(npufuse_${component} STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(npufuse::${component} ALIAS npufuse_${component})
  target_link_libraries(npufuse_${component} PUBLIC ${libraries})
  # Only the engine runs notably faster at -O2. The rest compiles much sooner at -O1.
  list(FILTER sources EXCLUDE REGEX "/engine[.]cpp$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endfunction()

# Defines npufuse::compiled_ge: the code of npufuse::compiled again, with GE's ABI and fit for a plug-in. It is one file,
# which takes the least time in all.
function(npufuse_add_compiled_ge include_dir)
  file(GLOB sources CONFIGURE_DEPENDS "${include_dir}/npufuse/compiled/src/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/io_[^/]*$")
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"")
  list(JOIN sources "\n" includes)
  file(CONFIGURE OUTPUT npufuse_compiled_ge.cpp CONTENT "${includes}\n" @ONLY)
  add_library(npufuse_compiled_ge STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/npufuse_compiled_ge.cpp)
  add_library(npufuse::compiled_ge ALIAS npufuse_compiled_ge)
  target_link_libraries(npufuse_compiled_ge PUBLIC npufuse::ge)
  target_compile_options(npufuse_compiled_ge PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(npufuse_compiled_ge PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
endfunction()
