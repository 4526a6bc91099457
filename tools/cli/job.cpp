#include "job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "hullscope/errors.hpp"
#include "json_report.hpp"

namespace hullscope::cli {
namespace {

/// Columns are matched by position, so the same names in another order would be measured wrongly.
void require_same_order(std::vector<std::string> first, std::vector<std::string> second,
                        const std::string& source) {
  if (first == second) return;
  std::ranges::sort(first);
  std::ranges::sort(second);
  if (first != second) return;
  throw InvalidInput(fmt::format(
      "{} has the first file's columns in another order; list their names with --columns", source));
}

}  // namespace

Job::Job(const Request& request) : request_(request), context_(request.context) {
  files_.open(request);
  for (const Request::Input& input : request.inputs) {
    const MatrixFile& matrix = matrices_.emplace_back(read_matrix(input.source, request.reading));
    require_same_order(matrices_.front().column_names, matrix.column_names, input.source);
    views_.push_back(matrix.view);
    // One matrix is no training set.
    table_.add_input(request.inputs.size() == 1 ? "data" : input.role, input.source, matrix);
  }
  if (!request.labels.empty()) labels_ = read_labels(request.labels, views_.at(0).rows);
  context_.set_progress([this](const Progress& progress) {
    if (!request_.no_progress) bar_.update(progress);
    return true;
  });
}

Outcome Job::finish(const std::string& options, const std::string& result, bool complete) {
  files_.commit();
  return {request_.json ? json_report(request_, matrices_, options, result) : table_.text(),
          complete};
}

}  // namespace hullscope::cli
