target_sources(hullscope PRIVATE
  mapped_file.cpp npy_header.cpp npy_matrix.cpp npy_writer.cpp output_file.cpp)
