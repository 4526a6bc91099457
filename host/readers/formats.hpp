#pragma once

// Every function here throws `InvalidInput` with a predicate, to go after the file's name.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/readers/stored_array.hpp"
#include "hullscope/files.hpp"

namespace hullscope::detail {

/// PATH:NAME in its parts. `name` is empty if there is none.
struct Source {
  std::string path;
  std::string name;
};

Source parse_source(const std::string& source);

struct Contents {
  /// As in `MatrixFile`.
  std::string format;
  /// Unset for text.
  std::optional<StoredArray> array;
};

/// Tells the format by the first bytes, or by the extension for one without a signature. For a
/// format that is known but not read, the error says how to convert it.
Contents open_contents(const MappedFile& file, const Source& source, std::size_t memory_limit);

StoredArray open_npz(const MappedFile& file, const Source& source, std::size_t memory_limit);
StoredArray open_safetensors(const MappedFile& file, const std::string& name);

/// The position of `wanted` in `names`, or of the only name if `wanted` is empty.
std::size_t pick(const std::vector<std::string>& names, const std::string& wanted,
                 std::string_view noun);

/// The predicate for a file of PyTorch's.
std::string torch_advice(const Source& source);

/// Text from a file, between quotes and cut to a length that suits a message.
std::string quote(std::string_view text);

/// `read_matrix` on bytes that are in memory.
MatrixFile parse_matrix(const MappedFile& file, const Source& source, const ReadOptions& options);

/// The labels of one file after another. Words become numbers only once all are known.
class LabelColumn {
 public:
  void append(const MappedFile& file, const Source& source, std::int64_t rows);
  [[nodiscard]] Labels labels() const;

 private:
  std::vector<std::string> words_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace hullscope::detail
