# It runs the `hullscope` beside it on files that it writes, so bin/ and lib/ can be copied together
# to another machine.
add_executable(hullscope_cli_tests
  bad_input_test.cpp files_test.cpp fixture.cpp interrupt_test.cpp json_test.cpp measures_test.cpp
  labels_test.cpp npy_test.cpp process.cpp theory_test.cpp)
target_link_libraries(hullscope_cli_tests PRIVATE
  hullscope::files hullscope_test_support nlohmann_json::nlohmann_json GTest::gmock
  GTest::gtest_main util)
# The time is spent in the program; optimising the assertions only slows the build.
target_compile_options(hullscope_cli_tests PRIVATE -O0)
add_dependencies(hullscope_cli_tests hullscope_cli)
add_test(NAME cli COMMAND hullscope_cli_tests)
compile_in_groups(hullscope_cli_tests 6)
