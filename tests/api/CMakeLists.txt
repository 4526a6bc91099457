# The public API on every usable back end. The executable reads no files, so it can be copied to a
# machine with a GPU.
add_executable(hullscope_api_tests
  analysis_test.cpp checks.cpp context_test.cpp dimension_test.cpp dimension_hard_cases_test.cpp errors_test.cpp fixture.cpp
  estimators_test.cpp large_test.cpp limits_test.cpp membership_hard_cases_test.cpp membership_test.cpp
  global_methods_test.cpp heavy_tails_test.cpp rank_test.cpp interpolation_test.cpp
  neighbours_test.cpp oracles_test.cpp precision_test.cpp properties_test.cpp scaling_test.cpp
  stress_test.cpp network_test.cpp theory_test.cpp volume_test.cpp
  batched_test.cpp by_scale_test.cpp comparison_test.cpp neighbourhood_methods_test.cpp)
target_link_libraries(hullscope_api_tests PRIVATE
  hullscope::hullscope hullscope_test_support GTest::gtest_main)
# The time is spent in the library and the oracles; optimising the assertions only slows the build.
target_compile_options(hullscope_api_tests PRIVATE -O0)
add_test(NAME api COMMAND hullscope_api_tests)
compile_in_groups(hullscope_api_tests 7)
