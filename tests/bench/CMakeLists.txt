add_test(NAME bench COMMAND ${CMAKE_COMMAND}
  -DBENCH=$<TARGET_FILE:hullscope-bench> -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
  -DSTORED=${PROJECT_SOURCE_DIR}/tests/stored/0.3.0
  -DSAMPLE=${PROJECT_SOURCE_DIR}/tools/sample -P ${CMAKE_CURRENT_SOURCE_DIR}/run_and_compare.cmake)
