// The command `interpolate`.

#include <fmt/core.h>

#include "all.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {
namespace {

/// The start of the first output, so that a run without --values shows something of them.
std::string preview(const PredictResult& result) {
  constexpr std::int64_t most = 5;
  std::string text;
  for (std::int64_t row = 0; row < std::min(result.rows, most); ++row) {
    text += fmt::format("{:.6g}  ", result.values[row * result.outputs]);
  }
  return text + (result.rows > most || result.outputs > 1 ? "... (see --values)" : "");
}

Outcome run(Job& job, const InterpolatorOptions& options, const QueryOptions& query_options) {
  const auto wants = [&](const char* name) { return job.request().outputs.contains(name); };
  const MatrixView queries = job.inputs()[2];
  SimplexInterpolator model(job.context(), job.inputs()[0], job.inputs()[1], options);
  const LocateResult located = model.locate(queries, query_options);
  const PredictResult result = model.predict(located);
  job.files().write("values", std::span(result.values), result.outputs);
  job.files().write("indices", std::span(located.indices), result.rank + 1);
  job.files().write("weights", std::span(located.weights), result.rank + 1);
  job.files().write("status", result.status);
  job.files().write("distances", result.distances);
  job.report().add(result);
  if (!wants("values")) job.report().line("  first values", preview(result));
  job.report().add_run(result);
  return job.finish(to_json(options, query_options), to_json(result), result.undecided == 0);
}

}  // namespace

void add_interpolate(Command& program) {
  Command& command = program.subcommand("interpolate", "Y at each query, by Delaunay simplices");
  command.input("X", "x", "Known positions");
  command.targets("Y", "y", "Their values, one row for each row of X");
  command.input("QUERIES", "queries", "Queries");
  auto& options = command.options_from_table<InterpolatorOptions>();
  auto& query_options = command.options_from_table<QueryOptions>();
  command.output("--values", "each query's values");
  command.output("--indices", "the rows of X at its simplex's corners");
  command.output("--weights", "their barycentric weights");
  command.output("--status", "0 outside, 1 inside or 2 undecided");
  command.output("--distances", "distances to the hull, with --outside project");
  command.run_options();
  command.run = [&](Job& job) {
    if (job.request().outputs.contains("distances") && query_options.outside != Outside::project) {
      throw InvalidInput("--distances needs --outside project");
    }
    return run(job, options, query_options);
  };
}

}  // namespace hullscope::cli
