#include "host/readers/stored_array.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

/// Where the values lie in the file. Row r, column c is element r * row_stride + offsets[c].
struct StoredValues {
  const char* data = nullptr;
  bool swapped = false;
  std::int64_t rows = 0;
  std::int64_t row_stride = 0;
  std::vector<std::int64_t> offsets;
};

/// Copies the values into contiguous rows of `Held`.
template <class Stored, class Held>
std::shared_ptr<const void> convert(const StoredValues& source) {
  std::shared_ptr<void> values =
      allocate_values(source.rows * source.offsets.size() * sizeof(Held));
  auto* next = static_cast<Held*>(values.get());
  for (std::int64_t row = 0; row < source.rows; ++row) {
    for (const std::int64_t offset : source.offsets) {
      std::array<char, sizeof(Stored)> bytes{};
      std::memcpy(bytes.data(), source.data + (row * source.row_stride + offset) * sizeof(Stored),
                  sizeof(Stored));
      if (source.swapped) std::ranges::reverse(bytes);
      Stored value{};
      std::memcpy(&value, bytes.data(), sizeof(Stored));
      *next++ = static_cast<Held>(value);
    }
  }
  return values;
}

struct Dtype {
  std::string_view kind;
  std::size_t size;
  ElementType held;
  std::shared_ptr<const void> (*convert)(const StoredValues&);

  /// Whether a `MatrixView` can read it as it is stored.
  [[nodiscard]] bool viewable() const { return kind.ends_with('f') && size == element_size(held); }
};

template <class Stored>
constexpr Dtype narrow(std::string_view kind) {
  return {kind, sizeof(Stored), ElementType::float32, &convert<Stored, float>};
}

template <class Stored>
constexpr Dtype wide(std::string_view kind) {
  return {kind, sizeof(Stored), ElementType::float64, &convert<Stored, double>};
}

constexpr std::array dtypes{
    Dtype{"f", 2, ElementType::float16, &convert<std::uint16_t, std::uint16_t>},
    Dtype{"bf", 2, ElementType::bfloat16, &convert<std::uint16_t, std::uint16_t>},
    narrow<float>("f"),
    wide<double>("f"),
    wide<long double>("f"),
    narrow<std::uint8_t>("b"),
    narrow<std::int8_t>("i"),
    narrow<std::uint8_t>("u"),
    narrow<std::int16_t>("i"),
    narrow<std::uint16_t>("u"),
    wide<std::int32_t>("i"),
    wide<std::uint32_t>("u"),
    wide<std::int64_t>("i"),
    wide<std::uint64_t>("u")};

const Dtype& find_dtype(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const Dtype& dtype : dtypes) {
    if (code == fmt::format("{}{}", dtype.kind, dtype.size)) return dtype;
  }
  std::string_view what = "values";
  if (code.starts_with('O')) what = "pickled Python objects";
  if (code.starts_with('c')) what = "complex numbers";
  if (code.starts_with('U') || code.starts_with('S')) what = "strings";
  throw InvalidInput(fmt::format("holds {} of dtype '{}', not real numbers", what, descr));
}

bool is_swapped(std::string_view descr) {
  return descr.starts_with(native_order == '<' ? '>' : '<');
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  if (b != 0 && a > std::numeric_limits<std::int64_t>::max() / b) {
    throw InvalidInput("has a damaged header: its shape overflows 64 bits");
  }
  return a * b;
}

/// The view that the header describes. Throws if the file holds fewer values than that.
MatrixView stored_view(const NpyHeader& header, const Dtype& dtype, std::string_view values) {
  if (header.shape.empty()) throw InvalidInput("holds a single number, not rows");
  std::int64_t columns = 1;
  for (const std::int64_t length : std::span(header.shape).subspan(1)) {
    columns = checked_product(columns, length);
  }
  const std::int64_t rows = header.shape[0];
  const std::int64_t bytes =
      checked_product(checked_product(rows, columns), static_cast<std::int64_t>(dtype.size));
  if (bytes > std::ssize(values)) {
    throw InvalidInput(fmt::format("is truncated: its {} x {} values need {} bytes, but it has {}",
                                   rows, columns, bytes, values.size()));
  }
  MatrixView view(values.data(), dtype.held, rows, columns);
  if (header.fortran_order) {
    view.row_stride = 1;
    view.column_stride = rows;
  }
  return view;
}

/// Where each column of a row lies, with the last axis running fastest whatever the file's order.
std::vector<std::int64_t> column_offsets(const NpyHeader& header, std::int64_t columns) {
  std::vector<std::int64_t> offsets{0};
  std::int64_t stride = header.fortran_order ? 1 : columns;
  for (std::size_t axis = 1; axis < header.shape.size(); ++axis) {
    const std::int64_t length = header.shape[axis];
    stride = header.fortran_order ? stride * header.shape[axis - 1] : stride / length;
    if (length == 1) continue;
    std::vector<std::int64_t> finer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < length; ++i) finer.push_back(offset + i * stride);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

/// In Fortran order, the columns of two or more axes are not evenly spaced.
bool has_column_stride(const NpyHeader& header) {
  return !header.fortran_order || std::count_if(header.shape.begin() + 1, header.shape.end(),
                                                [](std::int64_t n) { return n > 1; }) <= 1;
}

}  // namespace

Rows to_rows(const StoredArray& array) {
  const NpyHeader& header = array.header;
  const Dtype& dtype = find_dtype(header.descr);
  Rows rows{stored_view(header, dtype, array.values.bytes), array.values.owner};
  MatrixView& view = rows.view;
  if (view.rows == 0 || view.columns == 0) return rows;
  const bool swapped = is_swapped(header.descr);
  const bool aligned = reinterpret_cast<std::uintptr_t>(view.data) % dtype.size == 0;
  if (!dtype.viewable() || swapped || !aligned || !has_column_stride(header)) {
    rows.storage = dtype.convert({array.values.bytes.data(), swapped, view.rows, view.row_stride,
                                  column_offsets(header, view.columns)});
    view = MatrixView(rows.storage.get(), dtype.held, view.rows, view.columns);
  }
  view.data = static_cast<const char*>(view.data) + array.row_prefix * element_size(view.type);
  view.columns -= array.row_prefix;
  return rows;
}

StoredArray open_npy(MappedFile file) {
  NpyHeader header = take_npy_header(file.bytes);
  return {std::move(header), std::move(file)};
}

}  // namespace hullscope::readers
