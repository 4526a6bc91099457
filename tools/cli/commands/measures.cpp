// analyze, dimension, membership and volume.

#include "measures.hpp"

#include <algorithm>
#include <cmath>

#include "all.hpp"
#include "hullscope/json.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {

void neighbour_options(Command& command, int& k, Metric& metric, std::optional<double>& tolerance) {
  command.number("-k,--k", k, "Neighbours per row");
  command.text("--metric", "NAME", "euclidean (the default) or cosine",
               [&metric](const std::string& name) { metric = parse_metric(name); });
  command.number("--duplicate-tolerance", tolerance,
                 "Repeats lie within this share of the median k-th distance");
}

void dimension_options(Command& command, DimensionOptions& options, const std::string& method) {
  command.group("Dimension");
  command.text(method, "NAME", "mle (the default), twonn, gride, mom or mada",
               [&options](const auto& name) { options.method = parse_dimension_method(name); });
  command.text("--pooling", "NAME", "harmonic (the default), mean (the paper's) or median",
               [&options](const std::string& name) { options.pooling = parse_pooling(name); });
  neighbour_options(command, options.k, options.metric, options.duplicate_tolerance);
  command.number("--anchors", options.anchors, "Search only N random rows, against all the rows");
}

void sampling_options(Command& command, VolumeMethod& method, double& std_error) {
  command.text("--method", "NAME", "auto (the default), exact or monte_carlo",
               [&method](const std::string& name) { method = parse_volume_method(name); });
  command.number("--std-error", std_error, "Sample until the log volume has this standard error");
}

void rank_option(Command& command, std::optional<double>& tolerance) {
  command.number("--rank-tolerance", tolerance,
                 "Flat directions vary by less than this share of the spread");
}

namespace {

void report_options(Command& command, DimensionOptions& options) {
  command.flag("--all-methods", "Also give every method's estimate", options.all_methods);
  command.labels("Also measure each class of rows alone");
  command.output("--local,--local-out", "each row's estimate");
}

/// `components` names the projection's option.
void membership_options(Command& command, MembershipOptions& options, const Option& test,
                        const std::string& components) {
  command.group("Membership");
  Option& residuals = command.output("--residuals", "distances from the principal subspace");
  residuals.needs.push_back(components);
  for (Option* option :
       {&residuals,
        &command.components(components, options.components, "Test in N principal directions"),
        &command.number("--tolerance", options.tolerance,
                        "The boundary's thickness, in whitened units"),
        &command.output("--inside", "whether each test row is inside"),
        &command.output("--status,--status-out", "0 outside, 1 inside or 2 undecided"),
        &command.output("--distances,--distances-out", "distances to the hull"),
        &command.output("--certificates", "each verdict's witness, as JSON Lines")}) {
    if (!test.required) option->needs.push_back(test.names);
  }
}

void volume_options(Command& command, VolumeOptions& options, const std::string& default_note) {
  command.group("Volume");
  command.components("--components", options.components,
                     "Measure in N principal directions" + default_note);
  sampling_options(command, options.method, options.std_error);
}

/// Distances and certificates are computed only if their file is asked for.
void follow_outputs(MembershipOptions& options, const Request& request) {
  options.distances = request.outputs.contains("distances");
  options.certificates = request.outputs.contains("certificates");
}

void write_rows(RowFiles& /*files*/, const VolumeResult& /*result*/) {}

void write_rows(RowFiles& files, const DimensionResult& result) {
  files.write("local", result.local);
}

void write_rows(RowFiles& files, const MembershipResult& result) {
  files.write("status", result.status);
  files.write_mask("inside", result.inside);
  files.write("distances", result.distances);
  // As many components as columns is no projection, and leaves nothing over.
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
bool is_complete(const VolumeResult& result) { return result.converged; }

bool is_complete(const AnalysisResult& result) {
  return is_complete(result.volume) && (!result.membership || is_complete(*result.membership)) &&
         std::ranges::all_of(result.probability_by_components,
                             [](const auto& projected) { return projected.undecided == 0; }) &&
         !(result.relative_distances && std::isnan(result.relative_distances->quantiles.front())) &&
         std::ranges::all_of(result.by_class, [](const auto& part) {
           return !part.result || is_complete(*part.result);
         });
}

template <class Options, class Result>
Outcome finish(Job& job, const Options& options, const Result& result) {
  write_rows(job.files(), result);
  job.table().add(result);
  job.table().add_run(result);
  return job.finish(to_json(options), to_json(result), is_complete(result));
}

void declare_analyze(Command& command) {
  auto& options = command.keep<AnalysisOptions>();
  command.input("TRAIN", "train", "Training rows");
  Option& test = command.input("TEST", "test", "Test rows");
  test.required = false;
  dimension_options(command, options.dimension, "--dimension-method");
  report_options(command, options.dimension);
  command
      .text("--test-labels", "FILE", "The class of each test row",
            [&command](const std::string& source) { command.request.test_labels = source; })
      .needs = {"--labels", test.names};
  membership_options(command, options.membership, test, "--membership-components");
  command.numbers("--profile-components", options.profile_components,
                  "Also test in these numbers of directions");
  command.number("--distance-sample", options.distance_sample,
                 "Test rows whose distance is measured");
  volume_options(command, options.volume, " (default: at most 16)");
  rank_option(command, options.volume.rank_tolerance);
  command.run_options();
  command.run = [&options](Job& job) {
    follow_outputs(options.membership, job.request());
    options.membership.rank_tolerance = options.volume.rank_tolerance;
    options.volume.seed = options.dimension.seed = job.request().seed;
    const std::vector<MatrixView>& x = job.inputs();
    options.labels = job.labels().value_or(Labels{});
    options.test_labels = job.test_labels().value_or(Labels{});
    return finish(job, options,
                  x.size() == 1 ? analyze(job.context(), x[0], options)
                                : analyze(job.context(), x[0], x[1], options));
  };
}

void declare_dimension(Command& command) {
  auto& options = command.keep<DimensionOptions>();
  command.input("X", "data", "The data");
  dimension_options(command, options, "--method");
  report_options(command, options);
  command.run_options();
  command.run = [&options](Job& job) {
    options.seed = job.request().seed;
    options.labels = job.labels().value_or(Labels{});
    return finish(job, options, intrinsic_dimension(job.context(), job.inputs()[0], options));
  };
}

void declare_membership(Command& command) {
  auto& options = command.keep<MembershipOptions>();
  command.input("TRAIN", "train", "Training rows");
  membership_options(command, options, command.input("TEST", "test", "Test rows"), "--components");
  rank_option(command, options.rank_tolerance);
  command.run_options();
  command.run = [&options](Job& job) {
    follow_outputs(options, job.request());
    const std::vector<MatrixView>& x = job.inputs();
    return finish(job, options, hull_membership(job.context(), x[0], x[1], options));
  };
}

void declare_volume(Command& command) {
  auto& options = command.keep<VolumeOptions>();
  command.input("X", "data", "The data");
  volume_options(command, options, "");
  rank_option(command, options.rank_tolerance);
  command.run_options();
  command.run = [&options](Job& job) {
    options.seed = job.request().seed;
    return finish(job, options, hull_volume(job.context(), job.inputs()[0], options));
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
