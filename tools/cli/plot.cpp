#include "plot.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "hullscope/errors.hpp"
#include "job.hpp"

namespace hullscope::cli {

void Plot::declare(Command& command) {
  command.output("--plot", "Python's picture of the result, as .png, .svg or .pdf");
}

Plot::Plot(Job& job) : file_(job.files().find("plot")) {
  if (file_ == nullptr) return;
  python_ = python_process();
  if (!python_) {
    throw InvalidInput(
        "--plot draws with Python's matplotlib: pip install 'hullscope[plot]', and run the "
        "hullscope command that it installs");
  }
  format_ = std::filesystem::path(job.request().outputs.at("plot")).extension().string();
  ask("", "null");
}

std::string Plot::real_for_python(double value) {
  if (std::isfinite(value)) return detail::json_number(value);
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

std::string Plot::ask(std::string_view name, std::string_view result) {
  const nlohmann::json reply = nlohmann::json::parse(python_(fmt::format(
      R"({{"plot":"{}","suffix":{},"result":{}}})", name, detail::json_string(format_), result)));
  if (reply.contains("error")) throw InvalidInput("--plot: " + reply["error"].get<std::string>());
  return reply["picture"];
}

void Plot::write(std::string_view name, std::string_view result) {
  const std::string digits = ask(name, result);
  std::string bytes;
  for (std::size_t place = 0; place + 1 < digits.size(); place += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[place], &digits[place + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  file_->write(bytes);
}

}  // namespace hullscope::cli
