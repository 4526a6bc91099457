find_package(CUDAToolkit 12 REQUIRED)
# CMake knows this flag from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

# wgmma exists on one architecture, whichever others are asked for.
add_library(hullscope_wgmma OBJECT scan/wgmma_product.cu)
set_target_properties(hullscope_wgmma PROPERTIES CUDA_ARCHITECTURES 90a-real POSITION_INDEPENDENT_CODE ON)

# The core opens this at run time, so nothing else depends on the driver or cuBLAS.
add_library(hullscope_cuda MODULE
  cuda_backend.cpp launch.cu module.cpp runtime.cpp
  scan/cublas_product.cpp scan/mma_product.cu scan/staged_scanner.cpp)
target_link_libraries(hullscope_cuda PRIVATE hullscope_wgmma)
foreach(target hullscope_cuda hullscope_wgmma)
  target_link_libraries(${target} PRIVATE hullscope_internal CUDA::cublas CUDA::cudart_static)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;-Xptxas=-warn-spills>")
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
endforeach()
target_link_options(hullscope_cuda PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/host/exports.map" "LINKER:--no-undefined")
set_target_properties(hullscope_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(hullscope_cuda hullscope)
