# Installs the build, moves the prefix, runs the program from there, and then builds and runs the
# outside project in consumer/ against it, and the C++ example if the build has CUDA.
cmake_minimum_required(VERSION 3.22)

macro(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endmacro()

set(prefix "${WORK}/moved prefix")
unset(ENV{LD_LIBRARY_PATH})
unset(ENV{DESTDIR})
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --config ${CONFIG} --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})

run(${prefix}/${PROGRAM} --version OUTPUT_VARIABLE printed)
if(NOT printed STREQUAL "hullscope ${VERSION}\n")
  message(FATAL_ERROR "the installed program printed '${printed}'")
endif()
run(ldd ${prefix}/${PROGRAM} OUTPUT_VARIABLE libraries)
if(NOT libraries MATCHES "libhullscope[^\n]* => [^\n]*/moved prefix/")
  message(FATAL_ERROR "the program does not load the installed library:\n${libraries}")
endif()
if(MODULE AND NOT EXISTS ${prefix}/${MODULE})
  message(FATAL_ERROR "${MODULE} was not installed")
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/consumer -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${prefix} -DVERSION=${VERSION}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS})
run(${CMAKE_COMMAND} --build ${WORK}/consumer --config Debug)
run(${CMAKE_CTEST_COMMAND} --test-dir ${WORK}/consumer -C Debug --output-on-failure --no-tests=error)

if(EXAMPLE)
  run(${CMAKE_COMMAND} -S ${EXAMPLE} -B ${WORK}/example -G ${GENERATOR}
      -DCMAKE_PREFIX_PATH=${prefix} -DCUDAToolkit_ROOT=${TOOLKIT}
      -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS}
      -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${WORK}/example>)
  run(${CMAKE_COMMAND} --build ${WORK}/example)
  run(${WORK}/example/training_loop OUTPUT_VARIABLE printed)
  if(NOT printed MATCHES "^before training: dimension [5-7]\\..*\nepoch 7: [^\n]* dimension [23]\\.")
    message(FATAL_ERROR "the training loop printed:\n${printed}")
  endif()
  run(${WORK}/example/own_buffers OUTPUT_VARIABLE printed)
  if(NOT printed MATCHES "\ninside, at distance 0.000\noutside, [^\n]* 1.000\noutside, [^\n]* 5.000")
    message(FATAL_ERROR "the example printed:\n${printed}")
  endif()
endif()
