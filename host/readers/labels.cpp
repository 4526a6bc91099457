#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>

#include "host/readers/column_names.hpp"
#include "host/readers/formats.hpp"
#include "host/readers/text/table.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

using Words = std::vector<std::string>;

void require_count(std::int64_t labels, std::int64_t rows) {
  if (labels != rows) throw InvalidInput(fmt::format("has {} labels for {} rows", labels, rows));
}

std::int64_t whole_label(double value, std::size_t row) {
  // From 2^53 on, distinct labels may have been rounded to one.
  if (value != std::trunc(value) || std::abs(value) >= 0x1p53) {
    throw InvalidInput(fmt::format(
        "has the label {} at row {}; labels are text or whole numbers below 2^53", value, row));
  }
  return static_cast<std::int64_t>(value);
}

Labels encode(const Words& words) {
  Labels labels;
  std::vector<Cell> cells;
  for (const std::string& word : words) cells.push_back(classify(word, '.'));
  bool text = false;
  std::map<double, std::string_view> spellings;
  for (std::size_t row = 0; row < words.size() && !text; ++row) {
    const auto [kind, value] = cells[row];
    // Two spellings of one integer, such as 01 and 1, are different codes and so count as text.
    text = kind == CellKind::text || kind == CellKind::garbled || kind == CellKind::vector ||
           is_among(words[row], "|true|false|") ||
           (kind == CellKind::integer &&
            spellings.try_emplace(value, words[row]).first->second != words[row]);
  }
  std::map<std::string_view, std::int64_t> codes;
  for (std::size_t row = 0; row < words.size(); ++row) {
    // Among text labels only an empty cell is missing: "none" and "NA" may name classes.
    if (text ? words[row].empty() : !is_number(cells[row].kind)) {
      throw InvalidInput(fmt::format("has no label at row {}", row));
    }
    if (text) {
      codes[words[row]];
    } else {
      labels.values.push_back(whole_label(cells[row].value, row));
    }
  }
  if (!text) return labels;
  for (auto& [word, code] : codes) {
    code = std::ssize(labels.names);
    labels.names.emplace_back(word);
  }
  for (const std::string& word : words) labels.values.push_back(codes[word]);
  return labels;
}

/// NumPy's strings have a fixed length, in bytes ('S') or code points ('U'), and end in zeros.
Words array_words(const StoredArray& array, std::int64_t rows) {
  require_count(array.header.shape[0], rows);
  const std::string& descr = array.header.descr;
  const std::size_t unit = descr[1] == 'U' ? 4 : 1;
  std::uint32_t length = 0;
  std::from_chars(descr.data() + 2, descr.data() + descr.size(), length);
  const std::string_view bytes = array.values.bytes;
  if (length == 0 || bytes.size() / unit / length < static_cast<std::size_t>(rows)) {
    throw InvalidInput("is truncated: it holds fewer strings than its header claims");
  }
  Words words;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::string_view item = bytes.substr(row * length * unit, length * unit);
    if (unit == 1) {
      words.emplace_back(item.substr(0, item.find('\0')));
      continue;
    }
    std::u32string points;
    for (std::size_t at = 0; at < item.size(); at += unit) {
      std::string point(item.substr(at, unit));
      if (descr[0] == '>') std::ranges::reverse(point);
      points += static_cast<char32_t>(little_endian(point));
    }
    try {
      words.push_back(std::filesystem::path(points.c_str()).string());
    } catch (const std::filesystem::filesystem_error&) {
      throw InvalidInput(fmt::format("has a label that is not Unicode at row {}", row));
    }
  }
  return words;
}

bool holds_words(const StoredArray& array) {
  const auto& [descr, fortran_order, shape] = array.header;
  return descr.size() > 2 && (descr[1] == 'U' || descr[1] == 'S') && shape.size() == 1;
}

void append_numbers(std::vector<std::int64_t>& numbers, const StoredArray& array,
                    std::int64_t rows) {
  const auto [view, storage] = to_rows(array);
  if (view.columns != 1) {
    throw InvalidInput(fmt::format("has {} columns, but labels are one column", view.columns));
  }
  require_count(view.rows, rows);
  if (element_size(view.type) == 2) throw InvalidInput("holds 16-bit floats; save integer labels");
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t at = row * view.row_stride;
    numbers.push_back(whole_label(view.type == ElementType::float32
                                      ? static_cast<const float*>(view.data)[at]
                                      : static_cast<const double*>(view.data)[at],
                                  row));
  }
}

/// The separator that splits the most of the first lines, or none if the text is a lone column. A
/// label may hold spaces, so they separate only quoted cells or named columns.
char label_separator(std::string_view text, bool named) {
  char best = 0;
  int most = 0;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (separator == ' ' && best != 0) break;
    int lines = 0;
    int split = 0;
    bool quoted = true;
    for (Records records(text, {separator}); !records.done() && lines < 100; ++lines) {
      quoted = quoted && records.line().starts_with('"');
      split += records.take().size() > 1;
    }
    if (split <= most || 2 * split <= lines || (separator == ' ' && !named && !quoted)) continue;
    best = separator;
    most = split;
  }
  return best;
}

/// The column that is asked for or named as labels, or else the only one with a name.
std::size_t label_column(const Words& names, const std::string& wanted) {
  if (wanted.empty()) {
    const auto is_label = [&](const std::string& name) { return is_label_name(name, names); };
    if (std::ranges::count_if(names, is_label) == 1) {
      return std::ranges::find_if(names, is_label) - names.begin();
    }
    if (std::ranges::count(names, "") + 1 == std::ssize(names) && !names.back().empty()) {
      return names.size() - 1;
    }
  }
  return pick(names, wanted, "column");
}

/// A column of a table, whose header and other lines are found as those of a table of rows are.
Words table_words(std::string_view text, char separator, const std::string& wanted) {
  const Layout layout =
      find_layout(text, {.header = true, .decimal = separator == ';' ? ',' : '.'}, separator);
  const std::size_t column = label_column(layout.names, wanted);
  Words words;
  for (Records records = layout.body; !records.done();) {
    const Records start = records;
    const Words cells = records.take();
    const bool fits = cells.size() > column && cells.size() >= layout.filled &&
                      std::ranges::none_of(
                          std::span(cells).subspan(std::min(cells.size(), layout.columns.size())),
                          &std::string::size);
    if (start.line() == layout.header_line || std::ranges::all_of(cells, &std::string::empty))
      continue;
    if (start.is_comment() && !(fits && layout.columns[0].kind == CellKind::text)) {
      records = start;
      records.skip_line();
    } else if (fits) {
      words.push_back(cells[column]);
    } else {
      throw InvalidInput(fmt::format("has rows of {} cells, but line {} has {}", layout.filled,
                                     start.line_number(), cells.size()));
    }
  }
  return words;
}

/// Whether the first of a lone column's `words` is its header. A header never recurs. It is named
/// as labels are, or is a word above numbers or pandas' 0 above words, or is the only word that
/// occurs once. Among other rare labels, only a line to `spare` shows it.
bool has_header(const Words& words, bool spare) {
  std::map<std::string_view, int> counts;
  for (const std::string& word : words) ++counts[word];
  if (counts[words[0]] > 1 || words.size() == 1) return false;
  const auto numbers = std::ranges::count_if(
      counts, [](const auto& entry) { return is_number(classify(entry.first, '.').kind); });
  const bool zero = words[0] == "0";
  if (!zero && is_number(classify(words[0], '.').kind)) return false;
  const bool other_kind = zero ? numbers == 1 : numbers + 1 == std::ssize(counts);
  const auto singles =
      std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
  return is_label_name(words[0], {}) || other_kind ||
         (singles == 1 && std::ssize(words) > convincing_rows) ||
         (spare && singles < std::ssize(counts));
}

Words lone_words(std::string_view text, const std::string& wanted, std::int64_t rows) {
  Words words;
  for (Records records(text, {'\n'}); !records.done();) {
    const bool comment = records.line().starts_with("# ");
    std::string word = records.take()[0];
    // NumPy writes its header as a comment.
    if (comment && (wanted.empty() || word != "# " + wanted)) continue;
    words.push_back(comment ? wanted : std::move(word));
  }
  if (words.empty()) throw InvalidInput("has only blank lines");
  const bool spare = std::ssize(words) == rows + 1;
  if (wanted.empty() && !has_header(words, spare)) {
    if (!spare) return words;
    throw InvalidInput(
        fmt::format("has {} labels for {} rows; if the first is a header, name it as FILE:{}",
                    rows + 1, rows, words[0]));
  }
  pick({words[0]}, wanted, "column");
  if (std::ssize(words) == rows && wanted.empty()) {
    throw InvalidInput(fmt::format(
        "has {} labels for {} rows, below the header {}; if that is a label, put a header above it",
        rows - 1, rows, quote(words[0])));
  }
  words.erase(words.begin());
  return words;
}

Words text_words(std::string_view text, const std::string& wanted, std::int64_t rows) {
  const bool lone = Records(text, {'\n'}).take_cell() == wanted;
  const char separator = lone ? '\0' : label_separator(text, !wanted.empty());
  Words words =
      separator != 0 ? table_words(text, separator, wanted) : lone_words(text, wanted, rows);
  require_count(std::ssize(words), rows);
  return words;
}

}  // namespace

void LabelColumn::append(const MappedFile& file, const Source& source, std::int64_t rows) {
  const std::optional<StoredArray> array = open_contents(file, source, 0).array;
  if (array && array->name.empty() && !source.name.empty()) {
    throw InvalidInput("has no arrays with names");
  }
  if (array && !holds_words(*array)) {
    append_numbers(numbers_, *array, rows);
  } else {
    const Words words =
        array ? array_words(*array, rows) : text_words(file.bytes, source.name, rows);
    words_.insert(words_.end(), words.begin(), words.end());
  }
  if (!words_.empty() && !numbers_.empty()) {
    throw InvalidInput("holds labels of another type than the files before it");
  }
}

Labels LabelColumn::labels() const { return words_.empty() ? Labels{numbers_} : encode(words_); }

}  // namespace hullscope::readers
