#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/cli/process.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {

using testing::HasSubstr;

/// Runs each test in an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::filesystem::path earlier_;
  std::filesystem::path folder_;
};

/// The names in the current folder, hidden ones too.
std::set<std::string> listing();
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A .npy header around `literal`, padded to 64 bytes. It uses none of the library's code.
std::string npy_header(std::string literal, int version = 1);
std::string npy_header(const std::string& descr, const std::string& shape, bool fortran = false);
/// Writes a float64 .npy file.
void save(const std::string& path, const Matrix& x);

/// Runs the program on space-separated arguments.
Output run(const std::string& line, Surroundings surroundings = {});
Arguments split(const std::string& line);

/// The program must end with `status`, print no report, and name `cause` in a single line.
void expect_refusal(const Output& output, const std::string& cause, int status = 2);

}  // namespace hullscope::test
