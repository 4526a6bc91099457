// libFuzzer's entry. The program runs the target that it is named after.

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hullscope::test::fuzz(program_invocation_short_name, {reinterpret_cast<const char*>(data), size});
  return 0;
}
