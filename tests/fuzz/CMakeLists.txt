# run.sh builds the same targets for libFuzzer.
add_executable(hullscope_mutation_test mutate.cpp targets.cpp)
target_link_libraries(hullscope_mutation_test PRIVATE hullscope::files hullscope_internal)
target_compile_options(hullscope_mutation_test PRIVATE -O0)
add_test(NAME mutation COMMAND hullscope_mutation_test ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
