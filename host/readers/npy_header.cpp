#include "host/readers/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// Reads the header's Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw InvalidInput("holds a structured array; save one numeric field");
        header.descr = string();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order && !accept("False")) fail("True or False");
      } else if (key == "shape") {
        header.shape.clear();
        sequence("(", ")", [&] {
          if (header.shape.size() == most_axes) fail("at most 64 axes");
          header.shape.push_back(length());
        });
      } else {
        fail("only descr, fortran_order and shape");
      }
      keys.insert(key);
    });
    if (keys.size() != 3) fail("descr, fortran_order and shape");
    return header;
  }

 private:
  [[noreturn]] static void fail(std::string_view expected) {
    throw InvalidInput(fmt::format("has a damaged .npy header: expected {}", expected));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  /// Reads items between brackets, with an optional comma after the last.
  template <class Item>
  void sequence(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  /// Reads a quoted string. It must be short and printable, so that an error message can quote it.
  std::string_view string() {
    constexpr std::size_t longest = 32;
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'' && !accept("'")) fail("a quoted name");
    const std::size_t end = rest_.find(quote);
    const std::string_view text = rest_.substr(0, end);
    if (end > longest || std::ranges::any_of(text, [](char c) { return c < ' ' || c > '~'; })) {
      fail("a quoted name");
    }
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::int64_t length() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) fail("an axis length from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 marks long integers.
    return value;
  }

  std::string_view rest_;
};

std::string_view take(std::string_view& file, std::size_t count) {
  if (count > file.size()) throw InvalidInput("is truncated: it ends within its .npy header");
  const std::string_view front = file.substr(0, count);
  file.remove_prefix(count);
  return front;
}

std::size_t take_number(std::string_view& file, std::size_t bytes) {
  return little_endian(take(file, bytes));
}

}  // namespace

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; const unsigned char byte : bytes) {
    value |= std::uint64_t{byte} << shift;
    shift += 8;
  }
  return value;
}

NpyHeader take_npy_header(std::string_view& file) {
  if (file.starts_with("PK\x03\x04")) {
    throw InvalidInput(
        "is a zip archive (.npz or .pt), not a .npy file; write one array with numpy.save");
  }
  if (!magic.starts_with(file.substr(0, magic.size()))) {
    throw InvalidInput("is not a .npy file; write the array with numpy.save");
  }
  take(file, magic.size());
  const std::size_t major = take_number(file, 1);
  const std::size_t minor = take_number(file, 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw InvalidInput(
        fmt::format("has .npy version {}.{}; the known ones are 1.0, 2.0 and 3.0", major, minor));
  }
  const std::size_t length = take_number(file, major == 1 ? 2 : 4);
  return HeaderParser(take(file, length)).parse();
}

std::string format_npy_header(std::string_view descr, std::size_t count, std::size_t columns) {
  // The format pads the header to a multiple of 64 bytes, and 128 have room for any shape.
  constexpr std::size_t length = 128 - magic.size() - 4;
  const std::string shape =
      columns > 0 ? fmt::format("{}, {}", count / columns, columns) : fmt::format("{},", count);
  const std::string literal =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", descr, shape);
  return std::string(magic) + std::string{1, 0, char{length}, 0} +
         fmt::format("{:<{}}\n", literal, length - 1);
}

}  // namespace hullscope::readers
