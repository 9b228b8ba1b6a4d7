# Given as CMAKE_TOOLCHAIN_FILE, this shortens the build of the bundled GEOS. Most of its time goes into
# parsing the same headers, and the geos-src crate optimizes it even in Cargo's dev profile.
if("$ENV{PROFILE}" STREQUAL "debug")
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "")
endif()
set(BUILD_GEOSOP OFF CACHE BOOL "")
# It is read again once GEOS has declared its project.
set(CMAKE_PROJECT_GEOS_INCLUDE "${CMAKE_CURRENT_LIST_FILE}")
if(PROJECT_NAME STREQUAL "GEOS" AND CMAKE_CXX_COMPILER_LOADED AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  cmake_language(DEFER CALL target_precompile_headers geos PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/include/geos/geom/GeometryFactory.h>")
endif()
