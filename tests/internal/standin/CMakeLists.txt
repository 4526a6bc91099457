# The CUDA module, built against a stand-in for CUDA; machine.hpp describes that. With this folder
# first in LD_LIBRARY_PATH, any program that uses the library sees two cards. Nothing is installed.
set(folder ${PROJECT_BINARY_DIR}/standin)

add_library(hullscope_standin SHARED
  cublas.cpp cusolver.cpp machine.cpp runtime_devices.cpp runtime_memory.cpp ../mock/device_memory.cpp)
target_include_directories(hullscope_standin SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(hullscope_standin PUBLIC hullscope hullscope_internal
  PRIVATE hullscope_gpu_model Eigen3::Eigen)
target_link_options(hullscope_standin PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:--no-undefined")
set_source_files_properties(cublas.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")

# kernels.cpp takes the place of the .cu files.
file(GLOB_RECURSE module_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cpp)
add_library(hullscope_standin_module MODULE ${module_sources} kernels.cpp)
target_link_libraries(hullscope_standin_module PRIVATE
  hullscope_standin hullscope_gpu_model Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hullscope_standin_module PRIVATE "LINKER:--no-undefined" "LINKER:-Bsymbolic")
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-math-errno")
compile_in_groups(hullscope_standin_module 0)
set_target_properties(hullscope_standin_module PROPERTIES OUTPUT_NAME hullscope_cuda)
set_target_properties(hullscope_standin hullscope_standin_module PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder})

# The loader looks for the module beside the core, and for the driver and the libraries by name.
file(MAKE_DIRECTORY ${folder})
get_target_property(soversion hullscope SOVERSION)
file(CREATE_LINK ../lib/libhullscope.so.${soversion} ${folder}/libhullscope.so.${soversion} SYMBOLIC)
foreach(name IN ITEMS libcuda.so.1 libcublas.so.12 libcusolver.so.11)
  file(CREATE_LINK libhullscope_standin.so ${folder}/${name} SYMBOLIC)
endforeach()

add_executable(hullscope_standin_tests
  failures_test.cpp planted_faults_test.cpp sharing_test.cpp transfers_test.cpp
  ../../gpu/device_arrays_test.cpp ../../gpu/every_kernel_test.cpp)
target_link_libraries(hullscope_standin_tests PRIVATE
  hullscope_standin hullscope_test_support GTest::gtest_main)
target_compile_options(hullscope_standin_tests PRIVATE -O0)
add_dependencies(hullscope_standin_tests hullscope_standin_module)
compile_in_groups(hullscope_standin_tests 0)

# The shared suites take the second card, so that an operation that does not make it current fails.
add_test(NAME standin COMMAND hullscope_standin_tests)
# These few have inputs so large that they would take as long as all the others.
set(large "*.ARoomyRankAsks*:*.CircleAndSphereToOnePercent*:Limits.OnRowsWidthAndK*")
add_test(NAME standin_api COMMAND hullscope_api_tests
  --gtest_filter=*cuda1*:Devices.*:cuda.Runs*-${large})
add_test(NAME standin_contracts COMMAND hullscope_internal_tests --gtest_filter=*cuda1*)
set_tests_properties(standin standin_api standin_contracts PROPERTIES ENVIRONMENT
  "LD_LIBRARY_PATH=${folder};HULLSCOPE_REQUIRE_GPU=1")
