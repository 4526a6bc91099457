# Configures the project with two libraries hidden, and checks the command that it says to run.
cmake_minimum_required(VERSION 3.22)

function(expect environment pattern)
  file(REMOVE_RECURSE ${WORK})
  execute_process(COMMAND ${CMAKE_COMMAND} -E env ${environment}
    ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/../.. -B ${WORK} -G ${GENERATOR}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DHULLSCOPE_TESTS=OFF -DHULLSCOPE_BENCHMARKS=OFF
    -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE printed)
  if(status EQUAL 0 OR NOT printed MATCHES "\n +${pattern}\n")
    message(FATAL_ERROR "no line is '${pattern}' in:\n${printed}")
  endif()
endfunction()

find_program(apt apt-get)
if(COMPILER MATCHES "-conda-linux-")
  expect(CONDA_PREFIX=$ENV{CONDA_PREFIX} "conda install -c conda-forge eigen fmt")
else()
  expect(CONDA_PREFIX=${WORK} "conda install -c conda-forge gxx_linux-64 [^\n]* eigen [^\n]* zlib")
  if(apt)
    expect(--unset=CONDA_PREFIX "sudo apt-get install libeigen3-dev libfmt-dev")
  endif()
endif()
