target_sources(hullscope PRIVATE
  mapped_file.cpp matching_paths.cpp npy_header.cpp npy_matrix.cpp npy_writer.cpp output_file.cpp
  stored_array.cpp)

# A library of its own, so that a program that brings its own rows needs none of these.
add_library(hullscope_files SHARED
  files.cpp formats.cpp labels.cpp npz.cpp safetensors.cpp selection.cpp shards.cpp
  column_names.cpp text/layout.cpp text/records.cpp text/table.cpp)
target_sources(hullscope_files PRIVATE
  decoded.cpp decoded_format.cpp folders.cpp python_decoder.cpp zip_archive.cpp)
add_library(hullscope::files ALIAS hullscope_files)
target_include_directories(hullscope_files SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(hullscope_files PUBLIC hullscope PRIVATE
  hullscope_internal fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(hullscope_files PRIVATE -fno-semantic-interposition)
target_link_options(hullscope_files PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/host/exports.map")
set_target_properties(hullscope_files PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  EXPORT_NAME files INSTALL_RPATH "$ORIGIN")
# These see only the first lines of a file, and compile faster so.
set_source_files_properties(
  formats.cpp labels.cpp safetensors.cpp shards.cpp text/layout.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
# These run once for each input, and their JSON library is slow to optimise.
set_source_files_properties(decoded.cpp folders.cpp PROPERTIES COMPILE_OPTIONS -O0)
compile_in_groups(hullscope_files 8)
