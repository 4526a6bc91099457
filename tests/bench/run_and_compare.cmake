# Runs hullscope-bench on its smallest workloads, and compares the results with altered copies.
cmake_minimum_required(VERSION 3.22)
file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK}/one ${WORK}/other ${WORK}/broken)

# expect(STATUS PATTERN ARGUMENT...): the program ends so, having printed a match.
function(expect status pattern)
  execute_process(COMMAND ${BENCH} ${ARGN} WORKING_DIRECTORY ${WORK}
                  RESULT_VARIABLE result OUTPUT_VARIABLE printed ERROR_VARIABLE printed)
  if(NOT result EQUAL status OR NOT printed MATCHES "${pattern}")
    message(SEND_ERROR "${ARGN}: wanted ${status} and '${pattern}', got ${result} and\n${printed}")
  endif()
endfunction()

set(quick --device=cpu --benchmark_min_time=0.001 --benchmark_repetitions=2)

# These digests hold on every machine. If one has to change, raise workload_version.
expect(0 "gaussian_1000x32/[^\n]*_cv[^\n]*input=353344c9e43a984a.*manifold[^\n]*input=a63d68827d7dba9b"
       ${quick} --benchmark_out=a.json "--benchmark_filter=^(scan|dimension)/.*(_1000x32|_2000x16)/")
expect(0 "dimension/manifold_2000x16 +cpu/[^\n]* ms ±[^\n]* 1.00\n" --compare a.json a.json)

# A result file of release 0.3.0 can be compared with today's.
expect(0 "dimension/manifold_2000x16 +cpu/avx2[^\n]* ms ±[^\n]* cpu/[^\n]* ms ±"
       --compare ${STORED}/benchmark.json a.json)

file(READ ${WORK}/a.json results)
string(REGEX REPLACE "\"real_time\": [^,]*" "\"real_time\": 6.0" slow "${results}")
string(REGEX REPLACE "\"real_time\": [^,]*" "\"real_time\": 1.5" fast "${results}")
string(REPLACE "/cpu/" "/cuda:0/" fast "${fast}")
file(WRITE ${WORK}/slow.json "${slow}")
file(WRITE ${WORK}/fast.json "${fast}")
expect(0 "6.000 ms[^\n]*cuda:0/[^\n]*1.500 ms.*for B's cuda:0: 4.00" --compare slow.json fast.json)

string(JSON newer SET "${results}" context hullscope_workloads "\"999\"")
file(WRITE ${WORK}/newer.json "${newer}")
expect(2 "workloads differ.*version 999" --compare a.json newer.json)
string(JSON unversioned REMOVE "${results}" context hullscope_workloads)
file(WRITE ${WORK}/unversioned.json "${unversioned}")
expect(2 "does not say which workloads" --compare unversioned.json a.json)
expect(2 "not a result file" --compare a.json ${SAMPLE}/README.md)
expect(2 "cannot read missing.json" --compare a.json missing.json)

# Two folders whose files have one name and different rows.
file(COPY_FILE ${SAMPLE}/test.npy ${WORK}/one/rows.npy)
file(COPY_FILE ${SAMPLE}/train.npy ${WORK}/other/rows.npy)
foreach(folder one other)
  expect(0 "knn20/rows/cpu" ${folder} ${quick} --benchmark_filter=knn20/rows
         --benchmark_out=${folder}.json)
endforeach()
expect(2 "workloads differ: knn20/rows" --compare one.json other.json)
expect(2 "share no case" --compare one.json a.json)

expect(0 "membership/train/cpu" ${SAMPLE} --benchmark_list_tests)
expect(2 "holds no .npy file" broken)
file(WRITE ${WORK}/broken/rows.npy "text")
expect(1 "ERROR[^\n]*rows.npy" broken ${quick} --benchmark_filter=dimension/rows)
expect(2 "--threads must be" --threads=none)
set(ENV{CUDA_VISIBLE_DEVICES} -1)
expect(1 "cuda is not usable" --device=cuda)
