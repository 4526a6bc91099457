#include "job.hpp"

#include "json_report.hpp"

namespace hullscope::cli {

Job::Job(const Request& request) : request_(request), context_(request.context) {
  files_.open(request);
  for (const Request::Input& input : request.inputs) {
    views_.push_back(matrices_.emplace_back(input.source).view());
    // One matrix is no training set.
    table_.add_input(request.inputs.size() == 1 ? "data" : input.role, input.source, views_.back());
  }
  context_.set_progress([this](const Progress& progress) {
    if (!request_.no_progress) bar_.update(progress);
    return true;
  });
}

Outcome Job::finish(const std::string& options, const std::string& result, bool complete) {
  files_.commit();
  return {request_.json ? json_report(request_, views_, options, result) : table_.text(), complete};
}

}  // namespace hullscope::cli
