if(CMAKE_CROSSCOMPILING)
  return()
endif()

if(TARGET hullscope_cuda)
  set(module ${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:hullscope_cuda>)
  set(example ${PROJECT_SOURCE_DIR}/examples/cpp)
  find_package(CUDAToolkit REQUIRED)
endif()
add_test(NAME package COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DCONFIG=$<CONFIG>
  -DVERSION=${PROJECT_VERSION} -DPROGRAM=${CMAKE_INSTALL_BINDIR}/hullscope -DMODULE=${module}
  -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
  -DEXAMPLE=${example} -DTOOLKIT=${CUDAToolkit_BIN_DIR}/..
  -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.cmake)
add_test(NAME missing_packages COMMAND ${CMAKE_COMMAND}
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/missing -DGENERATOR=${CMAKE_GENERATOR}
  -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/missing_packages.cmake)

# Never built: it puts the outside projects' sources in the compilation database, for clang-tidy.
add_library(hullscope_consumer_lint OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(hullscope_consumer_lint PRIVATE hullscope::hullscope)
if(example)
  target_sources(hullscope_consumer_lint PRIVATE ${example}/own_buffers.cpp
                                                 ${example}/training_loop.cpp)
  target_link_libraries(hullscope_consumer_lint PRIVATE CUDA::cudart_static)
endif()
