# find_package(npufuse [COMPONENTS io mlir llvm compiled compiled_io]) defines npufuse::npufuse, and
# npufuse::<component> for each one named.

include(CMakeFindDependencyMacro)
if(NOT TARGET range-v3::range-v3)
  find_dependency(range-v3 CONFIG)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/npufuse-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/npufuse-components.cmake")

set(npufuse_components ${npufuse_FIND_COMPONENTS})
if(npufuse_components MATCHES "compiled_io")
  list(PREPEND npufuse_components io compiled)
  list(REMOVE_DUPLICATES npufuse_components)
endif()

foreach(npufuse_component IN LISTS npufuse_components)
  npufuse_find_component(${npufuse_component} QUIET)
  if(npufuse_${npufuse_component}_FOUND)
    if(TARGET npufuse::${npufuse_component})
      continue()
    elseif(npufuse_component MATCHES "^compiled")
      get_target_property(npufuse_include_dir npufuse::npufuse INTERFACE_INCLUDE_DIRECTORIES)
      npufuse_add_compiled(${npufuse_component} "${npufuse_include_dir}")
    else()
      add_library(npufuse::${npufuse_component} INTERFACE IMPORTED)
      npufuse_link_component(${npufuse_component} npufuse::${npufuse_component})
    endif()
  elseif(npufuse_FIND_REQUIRED_${npufuse_component})
    set(npufuse_FOUND FALSE)
    string(CONCAT npufuse_NOT_FOUND_MESSAGE "The component \"${npufuse_component}\" is not available. The components "
                  "are io and compiled_io (need protobuf, ONNX and nlohmann-json), mlir (needs MLIR), llvm (needs LLVM) "
                  "and compiled.")
  endif()
endforeach()
