// The file is the length of a JSON header, the header, and the tensors' little-endian bytes.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/readers/formats.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

using Json = nlohmann::json;

struct TensorType {
  std::string_view name;
  std::string_view descr;
};

constexpr TensorType tensor_types[] = {
    {"F64", "<f8"}, {"F32", "<f4"}, {"F16", "<f2"}, {"BF16", bfloat16_descr}, {"I64", "<i8"},
    {"I32", "<i4"}, {"I16", "<i2"}, {"I8", "|i1"},  {"U64", "<u8"},           {"U32", "<u4"},
    {"U16", "<u2"}, {"U8", "|u1"},  {"BOOL", "|b1"}};

[[noreturn]] void throw_damaged_header(std::string_view cause) {
  throw InvalidInput(fmt::format("has a damaged .safetensors header: {}", cause));
}

Json take_header(std::string_view& bytes) {
  const std::uint64_t length = little_endian(bytes.substr(0, 8));
  if (bytes.size() < 8 || length > bytes.size() - 8) {
    throw InvalidInput("is truncated: it ends within its .safetensors header");
  }
  const std::string_view text = bytes.substr(8, length);
  bytes.remove_prefix(8 + length);
  // Each JSON item takes about a hundred bytes once it is parsed, so their number is capped. A
  // tensor needs about nine items, which leaves room for 100,000 tensors.
  if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }) > 1e6) {
    throw InvalidInput("has a .safetensors header of more than a million items");
  }
  Json header = Json::parse(text, nullptr, false);
  if (!header.is_object()) throw_damaged_header("it is not a JSON object");
  return header;
}

std::vector<std::int64_t> counts(Json& tensor, const char* key) {
  const Json& list = tensor[key];
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
  };
  if (!list.is_array() || list.size() > most_axes || !std::ranges::all_of(list, is_count)) {
    throw_damaged_header(fmt::format("{} is not a short list of whole numbers", key));
  }
  return list.get<std::vector<std::int64_t>>();
}

}  // namespace

StoredArray open_safetensors(const MappedFile& file, const std::string& name) {
  std::string_view bytes = file.bytes;
  Json header = take_header(bytes);
  std::vector<std::string> names;
  for (const auto& item : header.items()) {
    if (item.key() != "__metadata__") names.push_back(item.key());
  }
  const std::string& chosen = names[pick(names, name, "array")];
  Json& tensor = header[chosen];
  if (!tensor.is_object() || !tensor["dtype"].is_string())
    throw_damaged_header("a tensor has no dtype");
  const auto dtype_name = tensor["dtype"].get<std::string>();
  const TensorType* dtype = std::ranges::find(tensor_types, dtype_name, &TensorType::name);
  if (dtype == std::end(tensor_types)) {
    throw InvalidInput(fmt::format("holds values of dtype {}; convert them to float16 or float32",
                                   quote(dtype_name)));
  }
  const std::vector<std::int64_t> shape = counts(tensor, "shape");
  const std::vector<std::int64_t> offsets = counts(tensor, "data_offsets");
  // A double cannot overflow here, and it is exact for any size that a file can have.
  double size = dtype->descr.back() - '0';
  for (const std::int64_t length : shape) size *= static_cast<double>(length);
  if (offsets.size() != 2 || static_cast<double>(offsets[1] - offsets[0]) != size) {
    throw_damaged_header(
        fmt::format("the shape of {} does not match its data_offsets", quote(chosen)));
  }
  if (offsets[1] > std::ssize(bytes)) {
    throw InvalidInput(fmt::format("is truncated: {} ends at byte {} of the data, but it has {}",
                                   quote(chosen), offsets[1], bytes.size()));
  }
  return {{std::string(dtype->descr), false, shape},
          {file.owner, bytes.substr(offsets[0], offsets[1] - offsets[0])},
          chosen};
}

}  // namespace hullscope::readers
