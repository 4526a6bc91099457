if(CMAKE_CROSSCOMPILING)
  return()
endif()

if(TARGET hullscope_cuda)
  set(module ${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:hullscope_cuda>)
endif()
add_test(NAME package COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DCONFIG=$<CONFIG>
  -DVERSION=${PROJECT_VERSION} -DPROGRAM=${CMAKE_INSTALL_BINDIR}/hullscope -DMODULE=${module}
  -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.cmake)

# Never built: it puts the outside project's source in the compilation database, for clang-tidy.
add_library(hullscope_consumer_lint OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(hullscope_consumer_lint PRIVATE hullscope::hullscope)
