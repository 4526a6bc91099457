# These sources are template-heavy and their inputs small, so higher optimisation would not pay.
add_compile_options(-O1)

add_library(hullscope_gpu_model STATIC
  gpu_model/fibers.cpp gpu_model/model_products.cpp gpu_model/model_ptx.cpp
  gpu_model/shared_memory.cpp gpu_model/tensor_arithmetic.cpp gpu_model/thread_block.cpp)
target_link_libraries(hullscope_gpu_model PUBLIC hullscope_internal)
set_target_properties(hullscope_gpu_model PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(hullscope_gpu_model PRIVATE -fno-semantic-interposition)

add_library(hullscope_mock_device STATIC
  mock/device_memory.cpp mock/mock_device.cpp mock/mock_scanner.cpp scan_problem.cpp
  gpu_model/model_device.cpp ${PROJECT_SOURCE_DIR}/cuda/scan/staged_scanner.cpp)
# The model's inner loops are most of the tests' time.
set_source_files_properties(
  gpu_model/model_device.cpp gpu_model/model_ptx.cpp gpu_model/shared_memory.cpp
  gpu_model/tensor_arithmetic.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Sanitizers would keep a record of every frame at the bottom of a fiber, since those never return.
set_source_files_properties(gpu_model/fibers.cpp gpu_model/thread_block.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")
target_link_libraries(hullscope_mock_device PUBLIC
  hullscope hullscope_gpu_model hullscope_test_support GTest::gtest)

add_executable(hullscope_internal_tests
  backend_contract_test.cpp dense_algebra_test.cpp dense_contract_test.cpp
  mock_estimators_test.cpp mock_failures_test.cpp mock_streaming_test.cpp mock_batched_test.cpp
  near_copies_test.cpp numerics_test.cpp simplex_driver.cpp simplex_test.cpp thread_pool_test.cpp
  gpu_model/fused_pass_test.cpp gpu_model/layout_test.cpp gpu_model/model_test.cpp
  gpu_model/staged_scanner_test.cpp container_test.cpp)
target_include_directories(hullscope_internal_tests SYSTEM PRIVATE ${GLPK_INCLUDE_DIR})
target_link_libraries(hullscope_internal_tests PRIVATE
  hullscope_mock_device Eigen3::Eigen ${GLPK_LIBRARY} GTest::gtest_main)
compile_in_groups(hullscope_internal_tests 6)
# Their `Matrix` is Eigen's, and not that of the other tests.
set_source_files_properties(dense_algebra_test.cpp dense_contract_test.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_in_groups(hullscope_mock_device 8)
add_test(NAME internal COMMAND hullscope_internal_tests)

# It needs only the toolkit's headers, so a build for the CPU alone can have it too.
if(NOT CMAKE_CROSSCOMPILING)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(standin)
endif()

# ThreadSanitizer cannot be combined with the other sanitizers.
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
get_directory_property(options COMPILE_OPTIONS)
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${configuration}} ${options}" MATCHES
   "-fsanitize=[a-z,]*(address|leak|memory|undefined)")
  return()
endif()

# The kernels are templates, so instrumenting the sources that instantiate them is enough.
add_executable(hullscope_race_tests
  teams/cooperative_kernels_test.cpp teams/cooperative_runner.cpp teams/scan_kernels_test.cpp
  teams/team_test.cpp teams/thread_lanes.cpp)
target_compile_options(hullscope_race_tests PRIVATE -fsanitize=thread -g1)
target_link_options(hullscope_race_tests PRIVATE -fsanitize=thread)
target_link_libraries(hullscope_race_tests PRIVATE hullscope_mock_device GTest::gtest_main)
compile_in_groups(hullscope_race_tests 5)
add_test(NAME races COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/teams/run_with_fixed_addresses.sh $<TARGET_FILE:hullscope_race_tests>)
# Warps that diverge wait for each other for ever.
set_tests_properties(races PROPERTIES TIMEOUT 600)
