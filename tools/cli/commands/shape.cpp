// local-dimension, spectrum and diameter.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "all.hpp"
#include "hullscope/json.hpp"
#include "measures.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {
namespace {

void declare_local_dimension(Command& command) {
  auto& options = command.keep<LocalDimensionOptions>();
  command.input("TRAIN", "train", "Training rows");
  command.input("QUERIES", "queries", "Queries");
  command.group("Dimension");
  command.text("--method", "NAME", "mle (the default), mom or mada",
               [&options](const auto& name) { options.method = parse_dimension_method(name); });
  neighbour_options(command, options.k, options.metric, options.duplicate_tolerance);
  command.output("--local,--local-out", "each query's estimate");
  command.run_options();
  command.run = [&options](Job& job) {
    const LocalDimensionResult result =
        Reference(job.context(), job.inputs()[0]).local_dimension(job.inputs()[1], options);
    job.files().write("local", result.local);
    std::vector<double> sorted = result.local;
    std::erase_if(sorted, [](double value) { return std::isnan(value); });
    std::ranges::sort(sorted);
    const auto at = [&](std::size_t percentile) {
      return sorted[sorted.size() * percentile / 100];
    };
    Table& table = job.table();
    table.section("local dimension",
                  sorted.empty() ? "undefined: every query's distances tie"
                                 : fmt::format("{:.3f}  {:.3f}  {:.3f} (percentiles 5, 50, 95)",
                                               at(5), at(50), at(95)));
    table.line("  estimator", fmt::format("{}, k = {}, {}", name_of(result.method), result.k,
                                          name_of(result.metric)));
    if (result.duplicates > 0)
      table.line("  duplicates", count(result.duplicates, "training row") + " dropped");
    if (result.undefined > 0) table.line("  undefined", count(result.undefined, "row"));
    table.add_run(result);
    return job.finish(to_json(options), to_json(result));
  };
}

void declare_spectrum(Command& command) {
  command.input("X", "data", "The data");
  command.run_options();
  command.run = [](Job& job) {
    const SpectrumResult result = spectrum(job.context(), job.inputs()[0]);
    const auto first =
        std::span(result.variances).first(std::min<std::size_t>(result.variances.size(), 5));
    job.table().section("participation ratio", fmt::format("{:.3f}", result.participation_ratio));
    job.table().line("effective rank", fmt::format("{:.3f}", result.effective_rank));
    job.table().line("largest variances", fmt::format("{:.4g}", fmt::join(first, "  ")));
    job.table().add_run(result);
    return job.finish("{}", to_json(result));
  };
}

void declare_diameter(Command& command) {
  command.input("X", "data", "The data");
  command.run_options();
  command.run = [](Job& job) {
    const DiameterResult result = diameter(job.context(), job.inputs()[0]);
    job.table().section("diameter", fmt::format("{:.10g}", result.value));
    job.table().line("  between rows",
                     fmt::format("{} and {} (counting from 0)", result.pair[0], result.pair[1]));
    job.table().add_run(result);
    return job.finish("{}", to_json(result));
  };
}

}  // namespace

void add_shape(Command& program) {
  declare_local_dimension(
      program.subcommand("local-dimension", "The training rows' dimension around each query"));
  declare_spectrum(program.subcommand("spectrum", "The participation ratio and effective rank"));
  declare_diameter(program.subcommand("diameter", "The largest distance between two rows"));
}

}  // namespace hullscope::cli
