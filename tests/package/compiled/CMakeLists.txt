# A user of the compiled components. FROM is package, subdirectory or fetch, and COMPONENT is the one that is linked.
if(FROM STREQUAL "package")
  find_package(npufuse 1.0 REQUIRED COMPONENTS ${COMPONENT})
  find_package(npufuse 1.0 REQUIRED COMPONENTS ${COMPONENT})  # as a second dependency might
else()
  set(NPUFUSE_WITH_COMPILED ON)
  string(COMPARE EQUAL ${COMPONENT} compiled_io NPUFUSE_WITH_IO)
  if(FROM STREQUAL "subdirectory")
    add_subdirectory(${SOURCE} npufuse)
  else()
    include(FetchContent)
    FetchContent_Declare(npufuse SOURCE_DIR ${SOURCE})
    FetchContent_MakeAvailable(npufuse)
  endif()
endif()

add_executable(user user.cpp)
set_target_properties(user PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(user PRIVATE npufuse::${COMPONENT})

# The project's own build compiles every source. To keep this test quick, it compiles only those that user.cpp needs.
if(ONLY_NEEDED)
  get_target_property(sources npufuse_compiled SOURCES)
  list(FILTER sources INCLUDE REGEX "/(engine|verify)[.]cpp$")
  set_target_properties(npufuse_compiled PROPERTIES SOURCES "${sources}")
endif()
