#include <fmt/core.h>

#include <algorithm>

#include "host/readers/decoded.hpp"
#include "host/readers/zip_archive.hpp"

namespace hullscope::readers {
namespace {

using namespace std::string_view_literals;

constexpr DecodedFormat parquet_format{"parquet", "a Parquet file", "arrow"};
constexpr DecodedFormat arrow_format{"arrow", "an Arrow file", "arrow"};
constexpr DecodedFormat json_lines_format{"jsonl", "a JSON Lines file", "arrow"};
constexpr DecodedFormat hdf5_format{"hdf5", "an HDF5 file", "hdf5"};
constexpr DecodedFormat torch_format{"torch", "a PyTorch file", "torch"};

/// Whether a text opens with these marks, with any blanks before each.
bool opens_with(std::string_view text, std::string_view marks) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  for (const char mark : marks) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with(mark)) return false;
    text.remove_prefix(1);
  }
  return true;
}

const DecodedFormat* format_of(std::string_view bytes, std::string_view path) {
  if (is_known_by_extension(path)) return nullptr;
  // A text may start with the letters PAR1 too, but has no Thrift field after them.
  if (bytes.starts_with("PAR1\x15")) return &parquet_format;
  if (bytes.starts_with("PAR1") && bytes.ends_with("PAR1")) return &parquet_format;
  // The second is how a stream starts, and Hugging Face's files are streams.
  if (bytes.starts_with("ARROW1\0\0"sv) || bytes.starts_with("\xff\xff\xff\xff")) {
    return &arrow_format;
  }
  // An HDF5 file may have a block of other data before its signature.
  for (std::size_t at = 0; at < bytes.size(); at = std::max<std::size_t>(2 * at, 512)) {
    if (bytes.substr(at, 8) == "\x89HDF\r\n\x1a\n") return &hdf5_format;
    if (!path.ends_with(".h5") && !path.ends_with(".hdf5")) break;
  }
  const auto is_pickle = [](const ZipMember& member) { return member.name.ends_with("/data.pkl"); };
  if (is_zip(bytes) && std::ranges::any_of(list_zip(bytes), is_pickle)) return &torch_format;
  // The size of a .safetensors header may be spelled like the start of an object.
  const bool text = bytes.substr(0, 8).find('\0') == std::string_view::npos;
  const bool packed = path.ends_with(".jsonl.gz") || path.ends_with(".jsonl.zst");
  // An object has a key, which a cell such as {1,2,3} lacks.
  const bool objects = opens_with(bytes, "{\"") || opens_with(bytes, "[{\"");
  const bool lists = path.ends_with(".json") && opens_with(bytes, "[[");
  return packed || (text && (objects || lists)) ? &json_lines_format : nullptr;
}

}  // namespace

const DecodedFormat* decoded_format(const Sources& sources) {
  const DecodedFormat* common = nullptr;
  std::string first;
  for (const std::string& path : sources.paths) {
    naming_file(sources.subject(path), [&] {
      const MappedFile file = map_shard(path);
      if (file.bytes.empty()) return;
      const DecodedFormat* format = format_of(file.bytes, path);
      if (first.empty()) {
        first = path;
        common = format;
      } else if (format != common) {
        throw InvalidInput(fmt::format("is {}{}, unlike {}", format != nullptr ? "" : "not ",
                                       (format != nullptr ? format : common)->description, first));
      }
    });
  }
  return common;
}

}  // namespace hullscope::readers
