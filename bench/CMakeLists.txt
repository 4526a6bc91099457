find_package(benchmark REQUIRED)
find_package(fmt REQUIRED)

add_library(hullscope_workloads STATIC workloads.cpp)
target_link_libraries(hullscope_workloads PUBLIC hullscope::hullscope hullscope_internal fmt::fmt)

add_executable(hullscope-bench benchmarks.cpp)
target_link_libraries(hullscope-bench PRIVATE hullscope_workloads benchmark::benchmark)

add_executable(hullscope-calibrate calibrate.cpp)
target_link_libraries(hullscope-calibrate PRIVATE hullscope_workloads)

if(TARGET hullscope_cuda)
  # Only the shapes that are not in the library are compiled here.
  add_library(hullscope_sweep_mma OBJECT sweep/mma_shapes.cu)
  add_library(hullscope_sweep_wgmma OBJECT sweep/wgmma_shapes.cu)
  set_target_properties(hullscope_sweep_mma PROPERTIES CUDA_ARCHITECTURES 80)
  set_target_properties(hullscope_sweep_wgmma PROPERTIES CUDA_ARCHITECTURES 90a-real)
  target_link_libraries(hullscope_sweep_mma PRIVATE hullscope_cuda_settings)
  target_link_libraries(hullscope_sweep_wgmma PRIVATE hullscope_cuda_settings)
  add_executable(hullscope-sweep sweep/sweep.cpp)
  target_link_libraries(hullscope-sweep PRIVATE
    hullscope_workloads hullscope_sweep_mma hullscope_sweep_wgmma hullscope_cuda_backend)
endif()
