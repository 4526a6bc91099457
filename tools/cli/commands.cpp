#include "commands.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "hullscope/hullscope.hpp"
#include "json_report.hpp"
#include "row_files.hpp"
#include "table.hpp"
#include "terminal.hpp"

namespace hullscope::cli {
namespace {

bool is_complete(const DimensionResult& /*result*/) { return true; }
bool is_complete(const MembershipResult& result) { return result.undecided == 0; }
bool is_complete(const VolumeResult& result) { return result.converged; }

bool is_complete(const AnalysisResult& result) {
  return is_complete(result.volume) && (!result.membership || is_complete(*result.membership)) &&
         std::ranges::all_of(result.probability_by_components,
                             [](const auto& projected) { return projected.undecided == 0; }) &&
         !(result.relative_distances && std::isnan(result.relative_distances->quantiles.front()));
}

Outcome show_devices(const Request& request) {
  const std::vector<DeviceInfo> devices = list_devices();
  if (request.json) return {json_report(request, devices)};
  Table table;
  for (const DeviceInfo& device : devices) table.add(device);
  return {table.text()};
}

/// What every measure shares: its inputs, its context and its reports.
class Job {
 public:
  Job(const Request& request, RowFiles& files)
      : request_(request), files_(files), context_(request.context) {
    files_.open(request);
    for (const std::filesystem::path& path : request.inputs) {
      views_.push_back(matrices_.emplace_back(path).view());
    }
    context_.set_progress([this](const Progress& progress) {
      if (!request_.no_progress) bar_.update(progress);
      return true;
    });
  }

  Outcome run() {
    const AnalysisOptions& options = request_.options;
    const MatrixView x = views_.front();
    switch (request_.command) {
      case Command::dimension:
        return finish(options.dimension, intrinsic_dimension(context_, x, options.dimension));
      case Command::membership:
        return finish(options.membership,
                      hull_membership(context_, x, views_.back(), options.membership));
      case Command::volume:
        return finish(options.volume, hull_volume(context_, x, options.volume));
      default:
        return finish(options, views_.size() == 1 ? analyze(context_, x, options)
                                                  : analyze(context_, x, views_.back(), options));
    }
  }

 private:
  template <class Options, class Result>
  Outcome finish(const Options& options, const Result& result) {
    files_.write(result);
    files_.commit();
    return {request_.json ? json_report(request_, views_, to_json(options), to_json(result))
                          : tabulate(result),
            is_complete(result)};
  }

  template <class Result>
  [[nodiscard]] std::string tabulate(const Result& result) const {
    Table table;
    const bool has_test = views_.size() == 2;
    table.add_input(has_test ? "train" : "data", request_.inputs.front(), views_.front());
    if (has_test) table.add_input("test", request_.inputs.back(), views_.back());
    table.add(result);
    table.add_run(result);
    return table.text();
  }

  const Request& request_;
  RowFiles& files_;
  ProgressBar bar_;
  std::vector<NpyMatrix> matrices_;
  std::vector<MatrixView> views_;
  Context context_;
};

}  // namespace

Outcome run(const Request& request) {
  RowFiles files;
  return request.command == Command::devices ? show_devices(request) : Job(request, files).run();
}

}  // namespace hullscope::cli
