# cmake -S examples/cpp -B build-example -DCMAKE_PREFIX_PATH=WHERE_HULLSCOPE_IS_INSTALLED
cmake_minimum_required(VERSION 3.22)
project(hullscope_examples LANGUAGES CXX)

find_package(hullscope REQUIRED)

add_executable(training_loop training_loop.cpp)
target_link_libraries(training_loop PRIVATE hullscope::hullscope)

find_package(CUDAToolkit)
if(CUDAToolkit_FOUND)
  add_executable(own_buffers own_buffers.cpp)
  target_link_libraries(own_buffers PRIVATE hullscope::hullscope CUDA::cudart_static)
endif()
