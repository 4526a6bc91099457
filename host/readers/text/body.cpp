#include "host/readers/text/body.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/readers/formats.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

/// Lines of one kind among the rows.
struct Skipped {
  const char* reason;
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;

  void add(std::int64_t line) {
    if (count++ == 0) first = line;
    last = line;
  }
};

/// Reads the chosen columns of every row.
class BodyReader {
 public:
  BodyReader(const Layout& layout, const Positions& positions, bool all)
      : layout_(layout), slots_(layout.kinds.size(), -1), width_(positions.size()), all_(all) {
    for (std::size_t i = 0; i < width_; ++i) slots_[positions[i]] = static_cast<int>(i);
    // The fast path does not look into cells that it passes over.
    plain_ =
        std::ranges::count(std::span(layout.kinds).first(layout.filled), ColumnKind::empty) == 0;
  }

  Rows read(std::vector<LeftOut>& left_out) {
    Records records = layout_.body;
    // A cell takes two bytes or more. The next row overwrites a line that is skipped.
    const std::size_t most_rows =
        std::min(records.most_lines(), records.bytes_left() / (2 * width_) + 2);
    const std::shared_ptr<void> storage = allocate_values(most_rows * width_ * sizeof(double));
    auto* const values = static_cast<double*>(storage.get());
    std::int64_t rows = 0;
    std::int64_t empty_above = 0;
    const auto plain_slots = std::span(slots_).first(layout_.filled);
    while (!records.done()) {
      if (layout_.dialect.separator == '\t' && records.line_of_tabs() > 0)
        empty_.add(records.line_of_tabs());
      if (records.line() == layout_.header_line) {
        headers_.add(records.take(layout_.dialect.separator).line);
        continue;
      }
      const Records start = records;
      double* row = values + rows * width_;
      if (plain_ && parse_plain_line(records.line(), layout_.dialect, plain_slots, row)) {
        records.skip_line();
      } else if (!parse_record(records.take(layout_.dialect.separator), row)) {
        continue;
      }
      if (empty_.count > empty_above) {
        // Skipping an empty row would shift every later row's results.
        if (rows > 0 || !layout_.names.empty()) {
          throw InvalidInput(fmt::format(
              "has only missing values in line {}; correct it, or remove that line", empty_.last));
        }
        empty_above = empty_.count;
      }
      last_ = start;
      ++rows;
    }
    refuse_summary_row();
    for (const auto& [reason, count, first, last] : {headers_, comments_, empty_}) {
      if (count == 1) left_out.push_back({fmt::format("line {}", first), reason});
      if (count > 1)
        left_out.push_back({fmt::format("{} lines from line {}", count, first), reason});
    }
    return {MatrixView(values, rows, static_cast<std::int64_t>(width_)), storage};
  }

 private:
  /// Returns false for a record that is no row.
  bool parse_record(Record record, double* row) {
    // Among word vectors, '#' is a token.
    if (record.comment && layout_.dialect.separator == ' ' &&
        layout_.kinds[0] == ColumnKind::text && record.filled() + 1 == layout_.filled) {
      record.cells.insert(record.cells.begin(), "#");
    }
    const std::string problem = find_problem(record, row);
    // Only a row's name can begin with '#'.
    if (problem.empty() && (!record.comment || layout_.kinds[0] == ColumnKind::text)) return true;
    if (!record.comment && record.filled() > 0) throw InvalidInput(problem);
    (record.comment ? comments_ : empty_).add(record.line);
    return false;
  }

  /// Fills `row`, or returns the error message that says why it cannot.
  std::string find_problem(const Record& record, double* row) const {
    if (record.malformed) return fmt::format("has an unmatched quote in line {}", record.line);
    const auto cells = std::ssize(record.cells);
    if (cells < layout_.filled || record.filled() > std::ssize(slots_)) {
      return fmt::format("has rows of {} cells, but line {} has {}, starting with {}",
                         layout_.filled, record.line, record.filled(),
                         quote(cells > 0 ? record.cells[0] : ""));
    }
    for (std::int64_t c = 0; c < std::ssize(slots_); ++c) {
      const bool must_be_empty = all_ && layout_.kinds[c] == ColumnKind::empty;
      if (slots_[c] < 0 && !must_be_empty) continue;
      const std::string_view text = c < cells ? std::string_view(record.cells[c]) : "";
      const auto [kind, value] = classify(text, layout_.dialect.decimal);
      if (slots_[c] >= 0 && is_number(kind) && std::isfinite(value)) {
        row[slots_[c]] = value;
      } else if (slots_[c] >= 0 || is_number(kind)) {
        std::string what = quote(text) + ", which is not a plain number,";
        if (kind == CellKind::empty) what = "a missing value";
        if (kind == CellKind::missing) what = "a missing value, " + quote(text) + ',';
        if (is_number(kind)) what = slots_[c] < 0 ? "a number below missing values" : "infinity";
        return fmt::format("has {} in line {}, {}; correct it, or choose columns with --columns",
                           what, record.line, describe_column(c, layout_.names));
      }
    }
    return "";
  }

  /// A row of totals or means must be refused by its name, since its numbers look like any others.
  void refuse_summary_row() {
    if (!last_) return;
    const Record record = last_->take(layout_.dialect.separator);
    const std::string first = record.cells.empty() ? "" : lower_case(record.cells[0]);
    if (is_among(first, "|total|totals|total:|grand total|sum|mean|average|")) {
      throw InvalidInput(fmt::format("ends with a summary, {}, in line {}; remove that line",
                                     quote(record.cells[0]), record.line));
    }
  }

  const Layout& layout_;
  /// Each column's place in a row, or -1.
  std::vector<int> slots_;
  std::size_t width_;
  bool all_;
  bool plain_;
  std::optional<Records> last_;
  Skipped headers_{"the header again"};
  Skipped comments_{"comments"};
  Skipped empty_{"only empty cells"};
};

}  // namespace

Rows read_body(const Layout& layout, const Positions& positions, bool all,
               std::vector<LeftOut>& left_out) {
  return BodyReader(layout, positions, all).read(left_out);
}

}  // namespace hullscope::readers
