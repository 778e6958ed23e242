# find_package(npufuse [COMPONENTS io mlir llvm]) defines npufuse::npufuse, and npufuse::<component> for each one named.

include(CMakeFindDependencyMacro)
if(NOT TARGET range-v3::range-v3)
  find_dependency(range-v3 CONFIG)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/npufuse-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/npufuse-components.cmake")

foreach(npufuse_component IN LISTS npufuse_FIND_COMPONENTS)
  npufuse_find_component(${npufuse_component} QUIET)
  if(npufuse_${npufuse_component}_FOUND)
    if(NOT TARGET npufuse::${npufuse_component})
      add_library(npufuse::${npufuse_component} INTERFACE IMPORTED)
      npufuse_link_component(${npufuse_component} npufuse::${npufuse_component})
    endif()
  elseif(npufuse_FIND_REQUIRED_${npufuse_component})
    set(npufuse_FOUND FALSE)
    string(CONCAT npufuse_NOT_FOUND_MESSAGE "The component \"${npufuse_component}\" is not available. The components "
                  "are io (needs protobuf, ONNX and nlohmann-json), mlir (needs MLIR) and llvm (needs LLVM).")
  endif()
endforeach()
