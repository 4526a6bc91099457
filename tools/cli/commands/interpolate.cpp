// interpolate.

#include <fmt/core.h>

#include "all.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {
namespace {

void report(Table& table, const InterpolationResult& result) {
  const std::int64_t outside = result.rows - result.inside_count - result.undecided;
  table.section("interpolated", fmt::format("{} for {} inside the hull, of rank {}",
                                            count(result.outputs, "output"),
                                            count(result.inside_count, "row"), result.rank));
  if (outside > 0) {
    table.line("  outside", count(outside, "row") + (result.outside == Outside::project
                                                         ? ", moved to the hull's nearest point"
                                                         : ", given NaN (see --outside)"));
  }
  if (result.undecided > 0)
    table.line("  undecided", count(result.undecided, "row") + ", given NaN");
}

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
  report(job.table(), result);
  if (!wants("values")) job.table().line("  first values", preview(result));
  job.table().add_run(result);
  return job.finish(to_json(options, query_options), to_json(result), result.undecided == 0);
}

}  // namespace

void add_interpolate(Command& program) {
  Command& command = program.subcommand("interpolate", "Y at each query, by Delaunay simplices");
  auto& options = command.keep<InterpolatorOptions>();
  auto& query_options = command.keep<QueryOptions>();
  command.input("X", "x", "Known positions");
  command.targets("Y", "y", "Their values, one row for each row of X");
  command.input("QUERIES", "queries", "Queries");
  command.group("Interpolation");
  command.text("--outside", "nan|project", "Outside the hull: NaN, or its nearest point's value",
               [&](const auto& name) { query_options.outside = parse_outside(name); });
  command.text("--repeats", "error|mean", "Equal rows of X whose values differ: refuse, or average",
               [&](const auto& name) { options.repeats = parse_repeats(name); });
  command.number("--rank-tolerance", options.rank_tolerance,
                 "A direction thinner than this share is flat");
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
