// The files of per-row results.

#include <sys/stat.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

namespace fs = std::filesystem;

void expect_doubles(const std::string& path, const std::vector<double>& expected) {
  const std::string header = npy_header("<f8", "(" + std::to_string(expected.size()) + ",)");
  const std::string file = read_file(path);
  ASSERT_THAT(file, testing::StartsWith(header));
  ASSERT_EQ(file.size(), header.size() + bytes_of(expected).size());
  std::vector<double> values(expected.size());
  std::memcpy(values.data(), file.data() + header.size(), file.size() - header.size());
  EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-6), expected)) << path;
}

class Files : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    // A box of half-sides 3, 2 and 1, whose principal axes are its own.
    save("box.npy", cube(3).vertices * Matrix::of({{3, 0, 0}, {0, 2, 0}, {0, 0, 1}}));
    save("test.npy", Matrix::of({{0, 0, 0.5}, {6, 6, 0}, {0, 0, -3}}));
  }

  const std::set<std::string> inputs_{"box.npy", "test.npy"};
};

TEST_F(Files, HoldEachRowsResults) {
  ASSERT_EQ(
      run("analyze box.npy test.npy --k 2 --local l --status s --inside i --distances d").status,
      0);
  // A corner's nearest two are at 2 and 4.
  expect_doubles("l", std::vector(8, 1 / std::log(2)));
  expect_doubles("d", {0, 5, 2});
  const std::string first_inside{1, 0, 0};
  EXPECT_EQ(read_file("s"), npy_header("|u1", "(3,)") + first_inside);
  EXPECT_EQ(read_file("i"), npy_header("|b1", "(3,)") + first_inside);
  EXPECT_EQ(listing(), (std::set<std::string>{"box.npy", "test.npy", "l", "s", "i", "d"}));
}

TEST_F(Files, AreCsvIfTheirNameSaysSo) {
  ASSERT_EQ(
      run("membership box.npy test.npy --status s.csv --inside i.TXT --distances d.csv").status, 0);
  EXPECT_EQ(read_file("s.csv"), "status\n1\n0\n0\n");
  EXPECT_EQ(read_file("i.TXT"), "inside\n1\n0\n0\n");
  ASSERT_EQ(run("membership box.npy test.npy --distances d.npy").status, 0);
  std::istringstream text(read_file("d.csv"));
  std::string header;
  std::vector<double> values(3);
  text >> header >> values[0] >> values[1] >> values[2];
  EXPECT_EQ(header, "distances");
  EXPECT_THAT(read_file("d.npy"), testing::EndsWith(bytes_of(values)));
  ASSERT_EQ(run("membership box.npy test.npy --distances d.csv --max-seconds 0").status, 3);
  EXPECT_THAT(read_file("d.csv"), HasSubstr("\nNaN\n"));
}

TEST_F(Files, AProjectionSplitsTheDistanceInTwo) {
  const std::string line = "membership box.npy test.npy --distances d --residuals r --components ";
  ASSERT_EQ(run(line + "2").status, 0);
  expect_doubles("d", {0, 5, 0});
  expect_doubles("r", {0.5, 0, 3});
  ASSERT_EQ(run(line + "all").status, 0);
  expect_doubles("d", {0, 5, 2});
  expect_doubles("r", {0, 0, 0});
}

TEST_F(Files, NeverReplaceAnInput) {
  const std::string before = read_file("test.npy");
  fs::create_symlink("test.npy", "symbolic.npy");
  fs::create_hard_link("test.npy", "hard.npy");
  for (const std::string path :
       {"test.npy", "./test.npy", "symbolic.npy", "hard.npy", "missing/../test.npy"}) {
    expect_refusal(run("membership box.npy test.npy --status " + path), "overwrite the input");
  }
  EXPECT_EQ(read_file("test.npy"), before);
}

TEST_F(Files, AnUnusablePathIsRefused) {
  const std::string line = "membership box.npy test.npy --inside i.npy --status ";
  expect_refusal(run(line + "missing/s.npy"), "cannot write missing/s.npy: No such file");
  expect_refusal(run(line + "./i.npy"), "two results cannot both go to");
  expect_refusal(run(line + "."), "not a regular file");
  EXPECT_EQ(listing(), inputs_);
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  expect_refusal(run(line + "pipe"), "not a regular file");
}

TEST_F(Files, AFailureLeavesTheOlderFileAndNothingElse) {
  write_file("l.npy", "older");
  expect_refusal(run("dimension box.npy --k 8 --local l.npy"), "too large");
  expect_refusal(run("dimension box.npy --k 2 --local l.npy", {.file_size_limit = 150}),
                 "l.npy: File too large", 1);
  EXPECT_EQ(read_file("l.npy"), "older");
  fs::remove("l.npy");
  EXPECT_EQ(listing(), inputs_);
}

TEST_F(Files, AReplacedFileKeepsItsLinkAndPermissions) {
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  write_file("target.npy", "older");
  fs::permissions("target.npy", owner_only);
  fs::create_symlink("target.npy", "link.npy");
  ASSERT_EQ(run("membership box.npy test.npy --distances link.npy").status, 0);
  EXPECT_TRUE(fs::is_symlink("link.npy"));
  expect_doubles("target.npy", {0, 5, 2});
  EXPECT_EQ(fs::status("target.npy").permissions(), owner_only);
}

}  // namespace
}  // namespace hullscope::test
