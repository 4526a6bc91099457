#pragma once

// Recognises a file's format, and opens the array or the text in it.
//
// The parsers see bytes rather than files, so their `InvalidInput` messages have no subject: one
// says "is truncated", and `naming_file` in shards.hpp puts the file's name before that.

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/readers/stored_array.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/files.hpp"

namespace hullscope::readers {

/// An argument of the form PATH or PATH:NAME, where NAME picks an array or a column in the file.
struct Source {
  std::string path;
  std::string name;
};

Source parse_source(const std::string& source);

struct Contents {
  /// The format's name, as `MatrixFile::format` reports it.
  std::string format;
  /// It is unset for a text file, which has no stored array.
  std::optional<StoredArray> array;
};

/// Whether the file's extension alone tells its format.
bool is_known_by_extension(std::string_view path);

/// Tells the format by the first bytes, or by the extension for one without a signature. For a
/// format that is known but not read, the error says what to do.
Contents open_contents(const MappedFile& file, const Source& source, std::size_t memory_limit);

StoredArray open_npz(const MappedFile& file, const Source& source, std::size_t memory_limit);
StoredArray open_safetensors(const MappedFile& file, const std::string& name);

/// The position of `wanted` in `names`, or of the only name if `wanted` is empty.
std::size_t pick(const std::vector<std::string>& names, const std::string& wanted,
                 std::string_view noun);

/// Throws `InvalidInput` with a formatted message.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw InvalidInput(fmt::format(message, std::forward<Values>(values)...));
}

/// Text from a file, between quotes and cut to a length that suits a message.
std::string quote(std::string_view text);

/// Applies `options.columns` to an array's rows, and notes a column that looks like row numbers.
void select_in_array(MatrixFile& matrix, const ReadOptions& options);

/// Does what `read_matrix` does, for one file whose bytes are already in memory.
MatrixFile parse_matrix(const MappedFile& file, const Source& source, const ReadOptions& options);

/// Collects the labels of several files. Text labels are numbered only after the last file, so that
/// a word has the same number in all of them.
class LabelColumn {
 public:
  void append(const MappedFile& file, const Source& source, std::int64_t rows);
  [[nodiscard]] Labels labels() const;

 private:
  std::vector<std::string> words_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace hullscope::readers
