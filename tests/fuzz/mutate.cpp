// A quick stand-in for fuzzing: every parser takes its seeds, and survives seeded damage to them.
// usage: hullscope_mutation_test SEEDS_FOLDER

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "tests/fuzz/targets.hpp"

namespace {

constexpr int mutants_of_a_seed = 1500;

std::string mutant(std::string bytes, std::mt19937& random) {
  using namespace std::string_view_literals;
  constexpr std::string_view telling = "\0\x01\x7f\xff\n\r\t ,;.\"'#-09e:()[]{}"sv;
  for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random() % bytes.size();
    const std::size_t length = 1 + random() % 20;
    const char byte = telling[random() % telling.size()];
    switch (random() % 6) {
      case 0:
        bytes[at] = byte;
        break;
      case 1:
        bytes[at] = static_cast<char>(random());
        break;
      case 2:
        bytes.insert(at, length, byte);
        break;
      case 3:
        bytes.erase(at, length);
        break;
      case 4:
        bytes.insert(at, bytes.substr(random() % bytes.size(), length));
        break;
      default:
        bytes.resize(at);
    }
  }
  return bytes;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  int seeds = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(arguments[1])) {
    if (entry.is_directory()) continue;
    const std::string target = entry.path().parent_path().filename();
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string seed(std::istreambuf_iterator<char>(file), {});
    std::printf("%s\n", entry.path().c_str());
    std::fflush(stdout);
    if (!hullscope::test::fuzz(target, seed)) return 1;
    std::mt19937 random(seed.size());
    for (int i = 0; i < mutants_of_a_seed; ++i) hullscope::test::fuzz(target, mutant(seed, random));
    ++seeds;
  }
  return seeds > 0 ? 0 : 1;
}
