# Finds nvcc and chooses the architectures. It sets `build_cuda` if the CUDA back end is to be built.

set(build_cuda OFF)
if(HULLSCOPE_LOCAL_GPUS)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE printed ERROR_QUIET)
  string(REGEX MATCHALL "[^\n]+" cards "${printed}")
  # The back end needs sm_75 or newer. A line that is no version is a complaint of the driver's.
  list(FILTER cards INCLUDE REGEX "^(7\\.5|([89]|[1-9][0-9])\\.[0-9])$")
  list(TRANSFORM cards REPLACE "\\." "")
  if(NOT cards)
    message(STATUS "This machine has no usable GPU: building for the CPU alone")
    return()
  endif()
endif()

check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "nvcc was not found: building for the CPU alone")
  return()
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner
                COMMAND_ERROR_IS_FATAL ANY)
set(nvcc_version 0)
if(nvcc_banner MATCHES "release ([0-9.]+)")
  set(nvcc_version ${CMAKE_MATCH_1})
endif()
if(nvcc_version VERSION_LESS 12)
  message(WARNING "${CMAKE_CUDA_COMPILER} is not from CUDA 12 or newer: building for the CPU alone")
  return()
endif()

# CUDA 13 needs sm_75 or newer, which CMake's own default does not know. Code for sm_86 also runs
# on sm_89. Other new cards compile the one PTX, which needs a driver as new as the toolkit.
set(architectures 75-real 80-real 86-real 90)
set(with_ptx 90)
if(nvcc_version VERSION_GREATER_EQUAL 12.8)
  set(architectures 75-real 80-real 86-real 90-real 100 120-real)
  set(with_ptx 100)
endif()
if(DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures")
endif()
set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")

if(HULLSCOPE_LOCAL_GPUS)
  # A card runs the newest code of its own generation that is not newer than it is. This variable
  # hides the cached one, so the folder builds for all cards again once the option is off.
  set(CMAKE_CUDA_ARCHITECTURES "")
  foreach(card IN LISTS cards)
    math(EXPR generation "${card} / 10 * 10")
    set(chosen ${with_ptx})
    foreach(architecture IN LISTS architectures)
      string(REPLACE -real "" number ${architecture})
      if(number GREATER_EQUAL generation AND number LESS_EQUAL card)
        set(chosen ${number}-real)
      endif()
    endforeach()
    list(APPEND CMAKE_CUDA_ARCHITECTURES ${chosen})
  endforeach()
  list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")

enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
# CMake knows this flag from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit 12 REQUIRED)

# A toolkit can be installed in parts, and nvcc alone is not enough.
foreach(header IN ITEMS cublas_v2.h cusolverDn.h nvtx3/nvToolsExt.h)
  unset(found)
  find_file(found ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS} NO_CACHE)
  if(found)
    continue()
  endif()
  if(DEFINED ENV{CONDA_PREFIX})
    stop_for_packages("nvcc was found, but not ${header}." "# cuda:")
  endif()
  message(FATAL_ERROR "nvcc was found, but not ${header}. Install the whole CUDA toolkit, or build "
    "for the CPU alone with -DHULLSCOPE_CUDA=OFF (for pip, -Ccmake.define.HULLSCOPE_CUDA=OFF).")
endforeach()
set(build_cuda ON)
