# cmake -S examples/cpp -B build-example -DCMAKE_PREFIX_PATH=WHERE_HULLSCOPE_IS_INSTALLED
cmake_minimum_required(VERSION 3.22)
project(own_buffers LANGUAGES CXX)

find_package(hullscope REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(own_buffers own_buffers.cpp)
target_link_libraries(own_buffers PRIVATE hullscope::hullscope CUDA::cudart_static)
