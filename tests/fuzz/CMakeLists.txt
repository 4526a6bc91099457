# run.sh builds the same targets for libFuzzer.
add_executable(hullscope_mutation_test mutate.cpp targets.cpp)
target_compile_options(hullscope_mutation_test PRIVATE -O0)
target_link_libraries(hullscope_mutation_test PRIVATE hullscope_internal)
add_test(NAME mutation COMMAND hullscope_mutation_test ${CMAKE_CURRENT_SOURCE_DIR}/seeds)

# A build that has a sanitizer of its own tests the library as it is.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=" OR CMAKE_CROSSCOMPILING)
  target_link_libraries(hullscope_mutation_test PRIVATE hullscope::files)
  return()
endif()

# Otherwise the readers are compiled a second time, with AddressSanitizer, because a read past the
# end of a buffer seldom crashes without it. One unoptimised group keeps that quick.
file(GLOB_RECURSE readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/readers/*.cpp)
add_library(hullscope_sanitized_readers OBJECT ${readers})
compile_in_groups(hullscope_sanitized_readers 0)
target_include_directories(hullscope_sanitized_readers SYSTEM PRIVATE
  ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(hullscope_sanitized_readers PRIVATE
  hullscope hullscope_internal fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
# The standard library's assertions catch an index that leaves a view but not its allocation.
target_compile_options(hullscope_sanitized_readers PUBLIC
  -O0 -g1 -fsanitize=address -D_GLIBCXX_ASSERTIONS)
# Where the kernel randomises more than 28 bits of an address, it may load a position-independent
# program into the range that older runtimes of the sanitizer reserve.
target_link_options(hullscope_sanitized_readers PUBLIC -fsanitize=address -no-pie)
# clang-tidy already reads these sources with the library.
set_target_properties(hullscope_sanitized_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(hullscope_mutation_test PRIVATE hullscope_sanitized_readers)
# The search for leaks needs ptrace, which many containers forbid. run.sh looks for them.
set_tests_properties(mutation PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
