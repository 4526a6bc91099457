#include <fmt/core.h>

#include "host/readers/npy_header.hpp"
#include "hullscope/npy.hpp"

namespace hullscope {
namespace {

template <class T>
void write_array(OutputFile& file, char kind, std::span<const T> values, std::size_t columns = 0) {
  const char order = sizeof(T) == 1 ? '|' : readers::native_order;
  file.write(readers::format_npy_header(fmt::format("{}{}{}", order, kind, sizeof(T)),
                                        values.size(), columns));
  file.write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

}  // namespace

void write_npy(OutputFile& file, std::span<const double> values) { write_array(file, 'f', values); }

void write_npy(OutputFile& file, std::span<const std::int64_t> values) {
  write_array(file, 'i', values);
}

void write_npy(OutputFile& file, std::span<const Status> values) { write_array(file, 'u', values); }

void write_npy_matrix(OutputFile& file, std::span<const double> values, std::size_t columns) {
  write_array(file, 'f', values, columns);
}

void write_npy_matrix(OutputFile& file, std::span<const std::int64_t> values, std::size_t columns) {
  write_array(file, 'i', values, columns);
}

void write_npy_mask(OutputFile& file, std::span<const std::uint8_t> flags) {
  write_array(file, 'b', flags);
}

}  // namespace hullscope
