#include "tests/cli/fixture.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

namespace hullscope::test {

namespace fs = std::filesystem;

void InFolder::SetUp() {
  earlier_ = fs::current_path();
  std::string name = fs::temp_directory_path() / "hullscope-test-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
  fs::current_path(folder_);
}

void InFolder::TearDown() {
  fs::current_path(earlier_);
  fs::remove_all(folder_);
}

std::set<std::string> listing() {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(".")) names.insert(entry.path().filename());
  return names;
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string npy_header(std::string literal, int version) {
  std::string front = std::string("\x93NUMPY") + static_cast<char>(version) + '\0';
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  while ((front.size() + length_bytes + literal.size() + 1) % 64 != 0) literal += ' ';
  literal += '\n';
  for (std::size_t i = 0; i < length_bytes; ++i)
    front += static_cast<char>(literal.size() >> 8 * i);
  return front + literal;
}

std::string npy_header(const std::string& descr, const std::string& shape, bool fortran) {
  return npy_header("{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") +
                    ", 'shape': " + shape + ", }");
}

void save(const std::string& path, const Matrix& x) {
  const std::string shape = "(" + std::to_string(x.rows) + ", " + std::to_string(x.columns) + ")";
  write_file(path, npy_header("<f8", shape) + bytes_of(x.values));
}

Arguments split(const std::string& line) {
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

Output run(const std::string& line, Surroundings surroundings) {
  return Process(split(line), surroundings).finish();
}

void expect_refusal(const Output& output, const std::string& cause, int status) {
  SCOPED_TRACE(cause);
  EXPECT_EQ(output.status, status);
  EXPECT_EQ(output.out, "");
  EXPECT_THAT(output.err, testing::AllOf(testing::StartsWith("hullscope: "), HasSubstr(cause),
                                         testing::EndsWith("\n")));
  EXPECT_EQ(std::ranges::count(output.err, '\n'), 1) << output.err;
}

}  // namespace hullscope::test
