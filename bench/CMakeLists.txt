add_library(hullscope_workloads STATIC workloads.cpp)
target_link_libraries(hullscope_workloads PUBLIC hullscope::hullscope hullscope_internal fmt::fmt)
# A fused multiply-add would change the synthetic rows' last bits from one processor to another.
target_compile_options(hullscope_workloads PRIVATE -ffp-contract=off)

add_executable(hullscope-bench cases/catalogue.cpp cases/compare.cpp cases/jobs.cpp cases/main.cpp)
target_link_libraries(hullscope-bench PRIVATE
  hullscope_workloads benchmark::benchmark nlohmann_json::nlohmann_json)
get_target_property(library_path hullscope_cli INSTALL_RPATH)
set_target_properties(hullscope-bench PROPERTIES INSTALL_RPATH ${library_path})
# Optional, so that a build of the library and the command alone can be installed.
install(TARGETS hullscope-bench OPTIONAL)

add_executable(hullscope-calibrate calibrate.cpp calibrate_inputs.cpp)
target_link_libraries(hullscope-calibrate PRIVATE hullscope_workloads)

if(TARGET hullscope_cuda)
  add_executable(hullscope-sweep sweep.cpp)
  target_link_libraries(hullscope-sweep PRIVATE hullscope_workloads hullscope_cuda_backend)
endif()
