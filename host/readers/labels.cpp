#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <span>

#include "host/readers/formats.hpp"
#include "host/readers/text/columns.hpp"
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
    text = kind == CellKind::text || kind == CellKind::garbled ||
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

/// The first separator that splits the second record as it does the first, give or take R's row
/// names. A label may hold spaces, so they separate only quoted cells or named columns.
char label_separator(Records records, bool named) {
  for (const char separator : {'\t', ';', ',', ' '}) {
    Records ahead = records;
    const std::size_t first = ahead.take(separator).cells.size();
    const bool quoted = ahead.line().starts_with('"');
    if (separator == ' ' && !named && !quoted) break;
    const std::size_t second = ahead.done() ? first : ahead.take(separator).cells.size();
    if (second > 1 && (second == first || (quoted && second == first + 1))) return separator;
  }
  return '\0';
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

/// The share of `words` that occur once. That is Good and Turing's estimate of the chance that one
/// more label would be a new one.
double share_of_singles(std::span<const std::string> words) {
  std::map<std::string_view, int> counts;
  for (const std::string& word : words) ++counts[word];
  const auto singles =
      std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
  // Adding one keeps the estimate from being 0 when there are only a few labels.
  return static_cast<double>(singles + 1) / static_cast<double>(words.size() + 1);
}

/// Whether `first` is the header of a single column of labels, `rest`, rather than one of them.
/// A word that `rest` lacks counts as a header if the chance of a new label is at most `chance`.
bool is_header(const std::string& first, std::span<const std::string> rest, double chance) {
  const CellKind kind = classify(first, '.').kind;
  // The only number that heads a column is the 0 that pandas gives.
  if ((is_number(kind) && first != "0") || std::ranges::count(rest, first) > 0) return false;
  const auto alike = [kind](const std::string& word) { return classify(word, '.').kind == kind; };
  return is_label_name(first, {}) || (!rest.empty() && std::ranges::none_of(rest, alike)) ||
         share_of_singles(rest) <= chance;
}

Words text_words(std::string_view text, const std::string& wanted, std::int64_t rows) {
  Records records(text);
  if (records.done()) throw InvalidInput("has only blank lines");
  const char separator = label_separator(records, !wanted.empty());
  std::int64_t lines = 0;
  for (Records ahead = records; !ahead.done(); ahead.take(separator)) ++lines;

  // One line more than there are rows means a header. The checks at the end refuse a file whose
  // first line contradicts that, because a label too few or too many would shift all the others.
  Words names;
  if (lines == rows + 1) names = records.take(separator).cells;
  if (names.empty()) require_count(lines, rows);
  if (records.done()) return {};
  const std::size_t width = Records(records).take(separator).cells.size();
  if (!names.empty() && names.size() + 1 == width) names.insert(names.begin(), "");
  if (names.empty() && (width != 1 || !wanted.empty())) {
    throw InvalidInput(fmt::format(
        "has {0} lines for {0} rows, so no header by which to find its column of labels", rows));
  }
  const std::size_t column = names.empty() ? 0 : label_column(names, wanted);

  Words words;
  while (!records.done()) {
    Record record = records.take(separator);
    if (record.cells.size() != width || column >= width) {
      throw InvalidInput(fmt::format("has {} cells in line {}, where {} are expected",
                                     record.cells.size(), record.line,
                                     std::max(width, names.size())));
    }
    words.push_back((record.comment && column == 0 ? "#" : "") + record.cells[column]);
  }
  if (names.empty() && is_header(words[0], std::span(words).subspan(1), 0.02)) {
    throw InvalidInput(fmt::format(
        "has {} labels for {} rows, below the header {}; if that is a label, put a header above it",
        rows - 1, rows, quote(words[0])));
  }
  if (width == 1 && !names.empty() && wanted.empty() && !is_header(names[0], words, 0.5)) {
    throw InvalidInput(
        fmt::format("has {} labels for {} rows; if the first is a header, name it as FILE:{}",
                    lines, rows, names[0]));
  }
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
