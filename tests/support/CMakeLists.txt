# Inputs and oracles. They use the public headers' types, and none of the library's code.
add_library(hullscope_test_support STATIC
  certificates.cpp clouds.cpp comparison_oracles.cpp generators.cpp hull_oracles.cpp matrix.cpp neighbour_oracles.cpp
  principal_axes.cpp)
target_include_directories(hullscope_test_support PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(hullscope_test_support SYSTEM PRIVATE ${GLPK_INCLUDE_DIR})
target_link_libraries(hullscope_test_support PRIVATE ${GLPK_LIBRARY})
compile_in_groups(hullscope_test_support 8)
