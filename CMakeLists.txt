cmake_minimum_required(VERSION 3.22)
# tools/dependencies.cmake enables C++, so that it can say how to get a compiler.
project(hullscope VERSION 0.4.0 LANGUAGES NONE
        DESCRIPTION "Intrinsic dimension, interpolation probability and hull volume of embeddings")

option(HULLSCOPE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(HULLSCOPE_LOCAL_GPUS "Build CUDA code only for this machine's cards, and none if it has none" OFF)
option(HULLSCOPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HULLSCOPE_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(HULLSCOPE_PYTHON "Build the Python extension, as pip does" OFF)
option(HULLSCOPE_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
set(HULLSCOPE_GROUP_SIZE "" CACHE STRING
    "Sources in a group: 1 compiles each alone, 0 a whole target at once, and empty as each chooses")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The core looks for the CUDA module beside itself, in the build tree as in an installation.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(tools/dependencies.cmake)
include(GNUInstallDirs)
# Most sources take less time than the headers that they share, for the compiler and for clang-tidy, so
# targets with many compile them in groups. Sources must compile however they are grouped: a size of
# 1 finds a missing include, and a size of 0 finds a name that two sources define.
function(compile_in_groups target size)
  if(NOT HULLSCOPE_GROUP_SIZE STREQUAL "")
    set(size ${HULLSCOPE_GROUP_SIZE})
  endif()
  if(NOT size EQUAL 1)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${size})
  endif()
endfunction()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(HULLSCOPE_WARNINGS_AS_ERRORS)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()

# conda's compilers ask for the old kind of run path, which LD_LIBRARY_PATH cannot override.
add_link_options(LINKER:--enable-new-dtags)

add_subdirectory(host)
add_subdirectory(host/readers)
add_subdirectory(host/api/report)
if(HULLSCOPE_CUDA)
  include(tools/find_cuda.cmake)
  if(build_cuda)
    add_subdirectory(cuda)
  endif()
endif()
add_subdirectory(tools)
include(tools/install.cmake)
if(HULLSCOPE_PYTHON)
  add_subdirectory(python)
endif()
if(HULLSCOPE_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(HULLSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
