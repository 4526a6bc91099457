#include "hullscope/files.hpp"

#include <fmt/core.h>

#include "host/readers/formats.hpp"
#include "host/readers/selection.hpp"
#include "host/readers/text/patterns.hpp"
#include "host/readers/text/table.hpp"
#include "hullscope/errors.hpp"

namespace hullscope {

MatrixFile detail::parse_matrix(const MappedFile& file, const Source& source,
                                const ReadOptions& options) {
  const auto [format, array] = open_contents(file, source, options.memory_limit);
  if (!source.name.empty() && (!array || array->name.empty())) {
    throw InvalidInput("has no arrays with names; --columns picks columns");
  }
  if (!array) return parse_table(file.bytes, options);
  const auto [view, storage] = to_rows(*array);
  MatrixFile matrix{view, storage, format, array->name};
  // An array without rows can claim any width.
  if (view.rows == 0) return matrix;
  Positions positions;
  if (!options.columns.empty()) {
    positions = select_columns(options.columns, view.columns, {});
    list_unselected(matrix, positions, view.columns, {});
    keep_columns(matrix, positions);
  }
  for (std::int64_t c = 0; c < matrix.view.columns && matrix.note.empty(); ++c) {
    if (!counts_rows(matrix.view, c)) continue;
    matrix.note =
        fmt::format("column {} is measured, but looks like row numbers; --columns can leave it out",
                    positions.empty() ? c : positions[c]);
  }
  return matrix;
}

MatrixFile read_matrix(const std::string& source, const ReadOptions& options) try {
  const detail::Source parts = detail::parse_source(source);
  return detail::parse_matrix(detail::map_file(parts.path), parts, options);
} catch (const InvalidInput& error) {
  throw InvalidInput(source + ' ' + error.what());
}

Labels read_labels(const std::string& source, std::int64_t rows) try {
  const detail::Source parts = detail::parse_source(source);
  return detail::parse_labels(detail::map_file(parts.path), parts, rows);
} catch (const InvalidInput& error) {
  throw InvalidInput(source + ' ' + error.what());
}

std::string source_path(const std::string& source) { return detail::parse_source(source).path; }

}  // namespace hullscope
