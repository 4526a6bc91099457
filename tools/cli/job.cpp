#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "hullscope/errors.hpp"
#include "json_report.hpp"

namespace hullscope::cli {
namespace {

/// Columns are matched by position, so headers that share names must agree. Where the columns were
/// `selected`, a name that only one file has is accepted.
void require_same_columns(const std::vector<std::string>& first,
                          const std::vector<std::string>& second, const std::string& source,
                          bool selected) {
  if (first.size() != second.size() || first == second) return;
  std::set<std::string_view> known(first.begin(), first.end());
  known.erase("");
  const auto is_known = [&known](const std::string& name) { return known.contains(name); };
  const bool related = !selected && std::ranges::any_of(second, is_known);
  for (std::size_t c = 0; c < first.size(); ++c) {
    if (first[c] == second[c] || !(related || is_known(second[c]))) continue;
    throw InvalidInput(
        fmt::format("{} has '{}' where the first file has '{}', so other columns or another order "
                    "would be measured; "
                    "list the columns' names with --columns",
                    source, second[c], first[c]));
  }
}

/// A vector is one column, unless it is as long as the training rows are wide: then it is a query.
void read_vector_as_row(MatrixFile& matrix, std::int64_t width) {
  MatrixView& view = matrix.view;
  const bool bare =
      view.shards == nullptr && matrix.column_names.empty() && matrix.left_out.empty();
  if (!bare || width == 1 || view.columns != 1 || view.rows != width) return;
  std::swap(view.rows, view.columns);
  view.column_stride = view.row_stride;
  view.row_stride = width * view.column_stride;
}

ReadOptions with_decoder(const Request& request) {
  ReadOptions reading = request.reading;
  reading.threads = request.context.threads;
  reading.decoder = python_process();
  return reading;
}

/// `reading`, with any column of an input that is asked for as labels.
ReadOptions without_labels(ReadOptions reading, const Request& request) {
  for (const std::string& labels : {request.labels, request.test_labels}) {
    for (const Request::Input& input : request.inputs) {
      if (const auto name = column_in(labels, input.source)) reading.label_columns.push_back(*name);
    }
  }
  return reading;
}

MatrixFile read_targets(const std::string& source, ReadOptions reading, const Request& request) {
  reading.columns = request.target_columns;
  reading.targets = true;
  try {
    return read_matrix(source, reading);
  } catch (const InvalidInput& error) {
    std::string message = error.what();
    for (std::size_t at = 0; (at = message.find("--columns", at)) != std::string::npos;) {
      message.insert(at + 2, "y-");
    }
    throw InvalidInput(message);
  }
}

void add_input(Report& report, std::string_view label, std::string_view source,
               const MatrixFile& matrix) {
  const std::string files = matrix.shards.empty()
                                ? ""
                                : " (" + formatting::count(std::ssize(matrix.shards), "file") + ')';
  report.line(label, fmt::format("{} x {}, {}{}", fmt::group_digits(matrix.view.rows),
                                 fmt::group_digits(matrix.view.columns), source, files));
  for (const LeftOut& left : matrix.left_out) {
    report.line(&left == matrix.left_out.data() ? "  left out" : "",
                left.part + ": " + left.reason);
  }
  report.line("  note", matrix.note);
}

}  // namespace

Decoder python_process() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const char* interpreter = std::getenv("HULLSCOPE_PYTHON");
  return interpreter != nullptr && *interpreter != '\0' ? python_decoder(interpreter) : Decoder();
}

Job::Job(const Request& request) : request_(request), context_(request.context) {
  files_.open(request);
  const ReadOptions given = with_decoder(request);
  const ReadOptions reading = without_labels(given, request);
  for (const Request::Input& input : request.inputs) {
    MatrixFile& matrix =
        matrices_.emplace_back(input.targets ? read_targets(input.source, given, request)
                                             : read_matrix(input.source, reading));
    if (!input.targets && input.role != request.unmatched_role) {
      read_vector_as_row(matrix, matrices_.front().view.columns);
      require_same_columns(matrices_.front().column_names, matrix.column_names, input.source,
                           !reading.columns.empty());
    }
    views_.push_back(matrix.view);
    // A lone matrix is not called the training set, because nothing is tested against it.
    add_input(report_, request.inputs.size() == 1 ? "data" : input.role, input.source, matrix);
  }
  if (!request.labels.empty())
    labels_ = read_labels(request.labels, matrices_.at(0), reading.decoder);
  if (!request.test_labels.empty())
    test_labels_ = read_labels(request.test_labels, matrices_.at(1), reading.decoder);
  context_.set_progress([this](const Progress& progress) {
    if (request_.progress) bar_.update(progress);
    return true;
  });
}

Outcome Job::finish(const std::string& options, const std::string& result, bool complete) {
  files_.commit();
  return {request_.json ? json_report(request_, matrices_, options, result) : report_.text(),
          complete};
}

}  // namespace hullscope::cli
