#include "hullscope/files.hpp"

#include <fmt/core.h>

#include "host/readers/formats.hpp"
#include "host/readers/selection.hpp"
#include "host/readers/shards.hpp"
#include "host/readers/text/patterns.hpp"
#include "host/readers/text/table.hpp"
#include "hullscope/errors.hpp"

namespace hullscope {
namespace {

readers::Sources find_files(const std::string& source) {
  readers::Sources sources(source);
  if (sources.paths.empty()) throw InvalidInput(source + " matches no file");
  return sources;
}

Labels read_label_files(const std::string& source, std::int64_t rows, std::vector<Shard> shards) {
  const readers::Sources sources = find_files(source);
  if (sources.paths.size() == 1) shards = {{"", rows}};
  if (sources.paths.size() != shards.size()) {
    throw InvalidInput(fmt::format("{} matches {} files, but the rows are in {}", source,
                                   sources.paths.size(), std::max<std::size_t>(shards.size(), 1)));
  }
  readers::LabelColumn column;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (shards.size() > 1 && shards[i].rows == 0) continue;
    const std::string& path = sources.paths[i];
    readers::naming_file(sources.subject(path), [&] {
      column.append(readers::map_file(path), {path, sources.whole.name}, shards[i].rows);
    });
  }
  return readers::naming_file(source, [&] { return column.labels(); });
}

}  // namespace

MatrixFile readers::parse_matrix(const MappedFile& file, const Source& source,
                                 const ReadOptions& options) {
  const auto [format, array] = open_contents(file, source, options.memory_limit);
  if (!source.name.empty() && (!array || array->name.empty())) {
    throw InvalidInput("has no arrays with names; --columns picks columns");
  }
  if (!array) return choose_measurements(read_table(file.bytes, options), options);
  const auto [view, storage] = to_rows(*array);
  MatrixFile matrix{view, storage, format, array->name};
  // An array without rows can claim any width, so its columns must not be looped over.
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

MatrixFile read_matrix(const std::string& source, const ReadOptions& options) {
  const readers::Sources sources = find_files(source);
  if (sources.is_pattern()) return readers::read_shards(sources, options);
  return readers::naming_file(source, [&] {
    return readers::parse_matrix(readers::map_file(sources.whole.path), sources.whole, options);
  });
}

Labels read_labels(const std::string& source, std::int64_t rows) {
  return read_label_files(source, rows, {});
}

Labels read_labels(const std::string& source, const MatrixFile& matrix) {
  return read_label_files(source, matrix.view.rows, matrix.shards);
}

std::string source_path(const std::string& source) { return readers::Sources(source).whole.path; }

}  // namespace hullscope
