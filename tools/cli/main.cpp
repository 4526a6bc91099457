#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

#include "arguments.hpp"
#include "commands.hpp"
#include "hullscope/errors.hpp"
#include "terminal.hpp"

namespace {

enum ExitStatus { done = 0, failure = 1, bad_input = 2, partial_answer = 3 };

}  // namespace

int main(int count, char** arguments) {
  using namespace hullscope::cli;
  try {
    const std::optional<Request> request = parse_arguments(count, arguments);
    if (!request) return done;
    const Outcome outcome = run(*request);
    if (std::fputs(outcome.report.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
      throw std::system_error(errno, std::generic_category(), "cannot write the report");
    }
    return outcome.complete ? done : partial_answer;
  } catch (const hullscope::InvalidInput& error) {
    print_error(error.what());
    return bad_input;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return failure;
}
