add_executable(hullscope_cli
  arguments.cpp command.cpp job.cpp json_report.cpp main.cpp row_files.cpp signal_watcher.cpp
  plot.cpp terminal.cpp
  commands/comparisons.cpp
  commands/devices.cpp
  commands/interpolate.cpp
  commands/measures.cpp
  commands/queries.cpp
  commands/theory.cpp
  commands/scaling.cpp scaling_plot.cpp
  commands/shape.cpp)
target_include_directories(hullscope_cli PRIVATE ${PROJECT_SOURCE_DIR})
# The program only reads its options and formats a report, and its libraries take twice as long to
# compile with optimisation. One file writes a line for each row.
target_compile_options(hullscope_cli PRIVATE -O0)
set_source_files_properties(row_files.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(hullscope_cli PRIVATE
  hullscope::files CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(hullscope_cli PROPERTIES
  OUTPUT_NAME hullscope INSTALL_RPATH "$ORIGIN/${library_folder}")
compile_in_groups(hullscope_cli 0)
