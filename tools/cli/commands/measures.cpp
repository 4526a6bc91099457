// The commands `analyze`, `dimension`, `membership` and `volume`.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "all.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/plot.hpp"

namespace hullscope::cli {
namespace {

void dimension_files(Command& command) {
  command.labels("Also measure each class of rows alone");
  command.output("--local", "each row's estimate");
}

/// `components` is the flag of the projection, without which there are no residuals.
void membership_files(Command& command, const std::string& components) {
  command.output("--inside", "whether each test row is inside");
  command.output("--status", "0 outside, 1 inside or 2 undecided");
  command.output("--distances", "distances to the hull");
  command.output("--residuals", "distances from the principal subspace").needs = {components};
  command.output("--certificates", "each verdict's witness, as JSON Lines");
}

/// Distances and certificates are computed only if their file is asked for.
void follow_outputs(MembershipOptions& options, const Request& request) {
  options.distances = request.outputs.contains("distances");
  options.certificates = request.outputs.contains("certificates");
}

void write_rows(RowFiles& files, const DimensionResult& result) {
  files.write("local", result.local);
}

void write_rows(RowFiles& files, const MembershipResult& result) {
  files.write("status", result.status);
  files.write_mask("inside", result.inside);
  files.write("distances", result.distances);
  // With as many components as columns the rows are not projected, so the residuals are zero.
  files.write("residuals", result.components ? result.residuals : std::vector<double>(result.rows));
  if (OutputFile* file = files.find("certificates")) {
    for (std::size_t row = 0; row < result.certificates.size(); ++row) {
      file->write(to_json(result.status[row], result.certificates[row]) + '\n');
    }
  }
}

void write_rows(RowFiles& files, const AnalysisResult& result) {
  write_rows(files, result.dimension);
  if (result.membership) write_rows(files, *result.membership);
}

bool is_complete(const DimensionResult& /*result*/) { return true; }
bool is_complete(const MembershipResult& result) { return result.undecided == 0; }
bool is_complete(const VolumeResult& result) { return result.converged || result.empty(); }

bool is_complete(const AnalysisResult& result) {
  return is_complete(result.volume) &&
         (!result.membership || (is_complete(*result.membership) && result.copies)) &&
         std::ranges::all_of(result.probability_by_components,
                             [](const auto& projected) { return projected.undecided == 0; }) &&
         !(result.relative_distances && std::isnan(result.relative_distances->quantiles.front())) &&
         std::ranges::all_of(result.by_class, [](const auto& part) {
           return !part.result || is_complete(*part.result);
         });
}

/// The report's options have the values that the method chose by default.
void record_defaults(DimensionOptions& options, const DimensionResult& result) {
  if (result.k > 0) options.k = result.k;
  options.pooling = result.pooling;
}

template <class Options, class Result>
Outcome finish(Job& job, const Options& options, const Result& result) {
  write_rows(job.files(), result);
  return job.finish(options, result, is_complete(result));
}

void declare_analyze(Command& command) {
  command.input("TRAIN", "train", "Training rows");
  command.input("TEST", "test", "Test rows").required = false;
  auto& options = command.options_from_table<AnalysisOptions>();
  command.find("--components").help = fmt::format(
      "The volume's principal directions (default: at most {})", default_component_limit);
  command.group("Labels and results for each row");
  dimension_files(command);
  command
      .text("--test-labels", "FILE", "The class of each test row",
            [&command](const std::string& source) { command.request.test_labels = source; })
      .needs = {"--labels"};
  membership_files(command, "--membership-components");
  for (const char* flag : {"--test-labels", "--membership-components", "--tolerance", "--inside",
                           "--status", "--distances", "--residuals", "--certificates"}) {
    command.find(flag).needs.emplace_back("TEST");
  }
  Plot::declare(command);
  command.run_options();
  command.run = [&options](Job& job) {
    Plot plot(job);
    follow_outputs(options.membership, job.request());
    const std::vector<MatrixView>& x = job.inputs();
    options.labels = job.labels().value_or(Labels{});
    options.test_labels = job.test_labels().value_or(Labels{});
    const AnalysisResult result = x.size() == 1 ? analyze(job.context(), x[0], options)
                                                : analyze(job.context(), x[0], x[1], options);
    record_defaults(options.dimension, result.dimension);
    plot.draw("analysis", result);
    return finish(job, options, result);
  };
}

void declare_dimension(Command& command) {
  command.input("X", "data", "The data");
  auto& options = command.options_from_table<DimensionOptions>();
  dimension_files(command);
  Plot::declare(command);
  command.run_options();
  command.run = [&options](Job& job) {
    Plot plot(job);
    options.labels = job.labels().value_or(Labels{});
    const DimensionResult result = intrinsic_dimension(job.context(), job.inputs()[0], options);
    record_defaults(options, result);
    plot.draw("dimension", result);
    return finish(job, options, result);
  };
}

void declare_membership(Command& command) {
  command.input("TRAIN", "train", "Training rows");
  command.input("TEST", "test", "Test rows");
  auto& options = command.options_from_table<MembershipOptions>();
  membership_files(command, "--components");
  command.run_options();
  command.run = [&options](Job& job) {
    follow_outputs(options, job.request());
    const std::vector<MatrixView>& x = job.inputs();
    return finish(job, options, hull_membership(job.context(), x[0], x[1], options));
  };
}

void declare_volume(Command& command) {
  command.input("X", "data", "The data");
  auto& options = command.options_from_table<VolumeOptions>();
  command.run_options();
  command.run = [&options](Job& job) {
    const VolumeResult result = hull_volume(job.context(), job.inputs()[0], options);
    return job.finish(options, result, is_complete(result));
  };
}

}  // namespace

void add_measures(Command& program) {
  declare_analyze(program.subcommand("analyze", "All three measures"));
  declare_dimension(
      program.subcommand("dimension", "The intrinsic dimension, from exact neighbours"));
  declare_membership(program.subcommand(
      "membership", "The share of test rows inside the training rows' convex hull"));
  declare_volume(program.subcommand("volume", "The convex hull's volume"));
}

}  // namespace hullscope::cli
