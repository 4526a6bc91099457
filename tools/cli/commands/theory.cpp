// `hullscope theory`: the paper's formulas, a command for each.

#include "hullscope/theory.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numbers>

#include "all.hpp"
#include "hullscope/errors.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {
namespace {

/// Numbers by their names in JSON.
class NamedNumbers {
 public:
  std::optional<double>& operator[](const std::string& name) { return values_[name]; }
  [[nodiscard]] bool has(const std::string& name) const { return values_.at(name).has_value(); }
  [[nodiscard]] double real(const std::string& name) const { return values_.at(name).value(); }

  /// A count, which may have been written as 1e6.
  [[nodiscard]] std::int64_t whole(const std::string& name) const {
    const double value = real(name);
    if (!(std::abs(value) <= 1e15 && value == std::trunc(value))) {
      throw InvalidInput(
          fmt::format("--{} needs a whole number of at most 1e15, not {}", name, value));
    }
    return static_cast<std::int64_t>(value);
  }

  [[nodiscard]] std::string json() const {
    std::string text;
    for (const auto& [name, value] : values_) {
      text += fmt::format("{}\"{}\":{}", text.empty() ? "" : ",", name,
                          value && std::isfinite(*value) ? fmt::format("{}", *value) : "null");
    }
    return '{' + text + '}';
  }

 private:
  std::map<std::string, std::optional<double>> values_;
};

/// exp(log), even where a double cannot hold it.
std::string from_log(double log) {
  if (std::abs(log) < 700 || std::isinf(log)) return fmt::format("{:.8g}", std::exp(log));
  return fmt::format("10^{:.8g}", log / std::numbers::ln10);
}

/// A formula's results, for the report and for JSON.
struct Results {
  /// Gives JSON both the value and its log.
  void add_log(std::string_view label, const std::string& name, const std::string& log_name,
               double log) {
    report.line(label, from_log(log));
    fields[name] = std::exp(log);
    fields[log_name] = log;
  }

  Report& report;
  NamedNumbers fields;
};

class Formula {
 public:
  using Evaluate = void (*)(const NamedNumbers& given, Results& results);

  Formula(Command& theory, std::string name, std::string summary, Evaluate evaluate)
      : command_(theory.subcommand(std::move(name), std::move(summary))),
        given_(command_.keep<NamedNumbers>()) {
    command_.run = [&given = given_, evaluate](Job& job) {
      Results results{job.report(), {}};
      evaluate(given, results);
      return job.finish(given.json(), results.fields.json());
    };
  }

  Formula& required(const std::string& name, const char* help) {
    add(name, help).required = true;
    return *this;
  }

  Formula& optional(const std::string& name, const char* help, std::optional<double> preset = {}) {
    add(name, help).default_text = preset ? fmt::format("{}", *preset) : "";
    given_[name] = preset;
    return *this;
  }

 private:
  Option& add(const std::string& name, const char* help) {
    return command_.option(name, given_[name], {help});
  }

  Command& command_;
  NamedNumbers& given_;
};

void ball(const NamedNumbers& given, Results& results) {
  const double log = theory::ball_log_volume(given.whole("d"), given.real("radius"));
  results.add_log("volume", "volume", "log_volume", log);
  results.report.line("log volume", fmt::format("{:.8g}", log));
}

void add_bound(const NamedNumbers& given, double range, Results& results) {
  const double epsilon = given.real("epsilon");
  const double confidence = given.real("confidence");
  const double size = theory::generalization_sample_size(confidence, epsilon, range);
  results.fields["loss_range"] = range;
  results.fields["sample_size"] = size;
  results.report.line("range of the loss", fmt::format("{:.8g}", range));
  results.report.line("sample size", fmt::format("{}, for a confidence of {}", size, confidence));
  if (!given.has("n")) return;
  results.add_log("bound on P(gap >= epsilon)", "bound", "log_bound",
                  theory::generalization_log_bound(given.whole("n"), epsilon, range));
}

void generalization(const NamedNumbers& given, Results& results) {
  const double range = theory::loss_range(given.real("lipschitz"), given.real("x_diameter"),
                                          given.real("y_diameter"));
  add_bound(given, range, results);
}

void scaled_generalization(const NamedNumbers& given, Results& results) {
  const double range =
      theory::scaled_loss_range(given.whole("d"), given.real("lipschitz_scale"),
                                given.real("x_diameter_scale"), given.real("y_diameter"));
  add_bound(given, range, results);
}

void add_bound_options(Formula& formula) {
  formula.required("y_diameter", "D_y, the outputs' diameter")
      .required("epsilon", "The gap between the mean loss and its expectation")
      .optional("n", "Training points, for the bound itself")
      .optional("confidence", "For the sample size", 0.95);
}

void threshold(const NamedNumbers& given, Results& results) {
  const std::int64_t d = given.whole("d");
  results.add_log("the paper's threshold", "threshold", "log_threshold",
                  theory::interpolation_log_threshold(d));
  if (given.has("n")) {
    results.add_log("probability, at most", "upper_bound", "log_upper_bound",
                    theory::ball_interpolation_log_upper_bound(given.whole("n"), d));
  }
  results.report.line("note",
                      "interpolation is not likely at this threshold: n points of a ball span at "
                      "most n / 2^d of its volume");
}

void gaussian(const NamedNumbers& given, Results& results) {
  const std::int64_t n = given.whole("n");
  const std::int64_t d = given.whole("d");
  const double variance = given.real("variance");
  results.add_log("probability inside", "interpolation_probability",
                  "interpolation_log_probability",
                  theory::gaussian_interpolation_log_probability(n, d, variance));
  results.add_log("probability outside", "extrapolation_probability",
                  "extrapolation_log_probability",
                  theory::gaussian_extrapolation_log_probability(n, d, variance));
}

void lower_bound(const NamedNumbers& given, Results& results) {
  results.add_log(
      "probability, at least", "lower_bound", "log_lower_bound",
      theory::interpolation_log_lower_bound(given.real("log_density"), given.real("log_volume")));
}

}  // namespace

void add_theory(Command& program) {
  Command& parent = program.subcommand("theory", "The paper's formulas");
  Formula(parent, "ball", "Theorem 3.1: the volume of a solid ball", ball)
      .required("d", "Dimensions")
      .optional("radius", "The ball's radius", 1);
  add_bound_options(
      Formula(parent, "generalization", "Theorem 5.1: the first bound", generalization)
          .required("lipschitz", "L, the loss's Lipschitz constant")
          .required("x_diameter", "D_x, the inputs' diameter"));
  add_bound_options(Formula(parent, "scaled-generalization", "Theorem 5.1: the bound by dimension",
                            scaled_generalization)
                        .required("d", "Dimensions")
                        .required("lipschitz_scale", "C_L = L / sqrt(d)")
                        .required("x_diameter_scale", "C_x = D_x / sqrt(d)"));
  Formula(parent, "threshold", "Theorem 6.1: 2^(d/2) / d points of a ball", threshold)
      .required("d", "Dimensions")
      .optional("n", "Training points, for a bound on the probability");
  Formula(parent, "gaussian", "Theorem 6.2: the exact probability for normal points", gaussian)
      .required("n", "Training points")
      .required("d", "Dimensions")
      .optional("variance", "The test point's; the training points' is 1", 1);
  Formula(parent, "lower-bound", "Proposition 1: probability from volume", lower_bound)
      .required("log_density", "The log of the least density in the hull")
      .required("log_volume", "The log of the hull's volume");
}

}  // namespace hullscope::cli
