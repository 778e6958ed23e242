# Also a project of its own, on an installed npufuse: cmake -S examples/ge -B build/ge -DNPUFUSE_GE_ROOT=<CANN>
cmake_minimum_required(VERSION 3.25)
project(npufuse_ge_plugin LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(npufuse REQUIRED COMPONENTS compiled_ge)
endif()

add_library(npufuse_ge_plugin MODULE plugin.cpp)
target_link_libraries(npufuse_ge_plugin PRIVATE npufuse::compiled_ge)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT EXISTS ${NPUFUSE_GE_INCLUDE_DIR}/register/register_custom_pass.h)
  set_target_properties(npufuse_ge_plugin PROPERTIES EXCLUDE_FROM_ALL ON)  # the tests supply that header
endif()
