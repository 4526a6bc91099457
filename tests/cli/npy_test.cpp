// The .npy reader and writer, against bytes that are put together here.

#include "hullscope/npy.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "hullscope/errors.hpp"
#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

using Npy = InFolder;
using Values = std::vector<double>;

NpyMatrix open(const std::string& bytes) {
  std::filesystem::remove("x.npy");
  write_file("x.npy", bytes);
  return NpyMatrix("x.npy");
}

/// Row by row. Float16 gives its bits.
Values values_of(const NpyMatrix& matrix) {
  const MatrixView view = matrix.view();
  Values values;
  for (std::int64_t row = 0; row < view.rows; ++row) {
    for (std::int64_t column = 0; column < view.columns; ++column) {
      const std::int64_t at = row * view.row_stride + column * view.column_stride;
      if (view.type == ElementType::float64) {
        values.push_back(static_cast<const double*>(view.data)[at]);
      } else if (view.type == ElementType::float32) {
        values.push_back(static_cast<const float*>(view.data)[at]);
      } else {
        values.push_back(static_cast<const std::uint16_t*>(view.data)[at]);
      }
    }
  }
  return values;
}

/// Reads six values in both byte orders and both layouts.
template <class T>
void expect_reads(const std::string& code, ElementType type, bool mapped,
                  T lowest = std::numeric_limits<T>::lowest(),
                  T highest = std::numeric_limits<T>::max()) {
  const std::vector<T> stored{lowest, 0, 1, highest, highest, 0};
  const Values in_c_order(stored.begin(), stored.end());
  Values in_fortran_order;
  for (const int i : {0, 2, 4, 1, 3, 5}) in_fortran_order.push_back(in_c_order[i]);
  std::string bytes = bytes_of(stored);
  for (const char order : {'<', '>'}) {
    for (const bool fortran : {false, true}) {
      SCOPED_TRACE(order + code + (fortran ? " Fortran" : ""));
      const NpyMatrix matrix = open(npy_header(order + code, "(2, 3)", fortran) + bytes);
      EXPECT_EQ(matrix.view().type, type);
      EXPECT_EQ(matrix.view().rows, 2);
      EXPECT_EQ(matrix.mapped(), mapped && order == '<');
      EXPECT_EQ(values_of(matrix), fortran ? in_fortran_order : in_c_order);
    }
    for (auto at = bytes.begin(); at != bytes.end(); at += sizeof(T))
      std::reverse(at, at + sizeof(T));
  }
}

void expect_refused(const std::string& path, const std::string& cause) {
  EXPECT_THAT([&] { return NpyMatrix(path); },
              testing::ThrowsMessage<InvalidInput>(
                  testing::AllOf(testing::StartsWith(path + " "), HasSubstr(cause))));
}

void expect_bytes_refused(const std::string& bytes, const std::string& cause) {
  write_file("bad.npy", bytes);
  expect_refused("bad.npy", cause);
}

TEST_F(Npy, MapsNativeFloatsAndSwapsTheOthers) {
  expect_reads<std::uint16_t>("f2", ElementType::float16, true, 0xbc00, 0x7bff);
  expect_reads<float>("f4", ElementType::float32, true);
  expect_reads<double>("f8", ElementType::float64, true);
}

TEST_F(Npy, ConvertsEveryOtherRealType) {
  expect_reads<std::uint8_t>("b1", ElementType::float32, false, 0, 1);
  expect_reads<std::int8_t>("i1", ElementType::float32, false);
  expect_reads<std::uint8_t>("u1", ElementType::float32, false);
  expect_reads<std::int16_t>("i2", ElementType::float32, false);
  expect_reads<std::uint16_t>("u2", ElementType::float32, false);
  expect_reads<std::int32_t>("i4", ElementType::float64, false);
  expect_reads<std::uint32_t>("u4", ElementType::float64, false);
  expect_reads<std::int64_t>("i8", ElementType::float64, false);
  expect_reads<std::uint64_t>("u8", ElementType::float64, false);
  expect_reads<long double>("f16", ElementType::float64, false, -0.1L, 1e300L);
}

TEST_F(Npy, OneAxisIsOneColumn) {
  const NpyMatrix matrix = open(npy_header("<f8", "(3,)") + bytes_of(Values{4, 5, 6}));
  EXPECT_EQ(matrix.view().columns, 1);
  EXPECT_EQ(values_of(matrix), (Values{4, 5, 6}));
}

TEST_F(Npy, FurtherAxesFlattenAlikeInEitherOrder) {
  // Element (i, j, k) has the digits i, j, k.
  const Values expected{0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112};
  const Values fortran{0, 100, 10, 110, 1, 101, 11, 111, 2, 102, 12, 112};
  const NpyMatrix plain = open(npy_header("<f8", "(2, 2, 3)") + bytes_of(expected));
  EXPECT_TRUE(plain.mapped());
  EXPECT_EQ(plain.view().columns, 6);
  EXPECT_EQ(values_of(plain), expected);
  EXPECT_EQ(values_of(open(npy_header("<f8", "(2, 2, 1, 3)", true) + bytes_of(fortran))), expected);
  const std::vector<std::int32_t> integers(expected.begin(), expected.end());
  EXPECT_EQ(values_of(open(npy_header("<i4", "(2, 2, 3)") + bytes_of(integers))), expected);
}

TEST_F(Npy, ReadsOtherWritersHeaders) {
  const Values values{7, 8};
  const std::string literal = R"({ "shape":(2L,1L),"fortran_order":False,"descr":"=f8"})";
  for (const int version : {1, 2, 3}) {
    EXPECT_EQ(values_of(open(npy_header(literal, version) + bytes_of(values))), values);
  }
  std::string misaligned = npy_header(literal) + ' ';
  ++misaligned[8];
  const NpyMatrix matrix = open(misaligned + bytes_of(values));
  EXPECT_FALSE(matrix.mapped());
  EXPECT_EQ(values_of(matrix), values);
}

TEST_F(Npy, ACopyKeepsTheValuesAlive) {
  std::optional<NpyMatrix> first = open(npy_header("<f8", "(1,)") + bytes_of(Values{3}));
  const NpyMatrix second = *first;
  first.reset();
  EXPECT_EQ(values_of(second), Values{3});
}

TEST_F(Npy, AnEmptyArrayOfAnyWidthNeedsNoMemory) {
  const NpyMatrix matrix = open(npy_header("<i4", "(0, 1000000000000000)"));
  EXPECT_EQ(matrix.view().rows, 0);
}

TEST_F(Npy, RefusesEveryTruncation) {
  const std::string whole = npy_header("<f8", "(2, 2)") + bytes_of(Values{1, 2, 3, 4});
  expect_bytes_refused("", "is empty");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    expect_bytes_refused(whole.substr(0, size), "is truncated");
  }
  expect_bytes_refused(npy_header("<f4", "(1000000000000, 8)"), "need 32000000000000 bytes");
}

TEST_F(Npy, RefusesDamagedHeaders) {
  for (const char* shape :
       {"(4294967296, 4294967296)", "(4611686018427387904,)", "(0, 4294967296, 4294967296)"}) {
    expect_bytes_refused(npy_header("<f4", shape), "overflows");
  }
  for (const char* shape : {"(-1, 2)", "(99999999999999999999,)", "(1.5,)", "(1 2)", "[1]"}) {
    expect_bytes_refused(npy_header("<f4", shape), "damaged");
  }
  for (const char* literal : {"", "{}", "{'descr': '<f4', 'shape': (0,)}", "{'descr': '<f4",
                              "{'descr': '<\nf4'}", "{'fortran_order': 1}", "{'other': 1}"}) {
    expect_bytes_refused(npy_header(literal), "damaged");
  }
  expect_bytes_refused(npy_header("{}", 4), "version 4.0");
}

TEST_F(Npy, RefusesWhatIsNotRowsOfReals) {
  expect_bytes_refused(npy_header("|O", "(1,)"), "pickled");
  expect_bytes_refused(npy_header("<c8", "(1,)"), "complex");
  expect_bytes_refused(npy_header("<U3", "(1,)"), "strings");
  expect_bytes_refused(npy_header("<M8[s]", "(1,)"), "'<M8[s]'");
  expect_bytes_refused(npy_header("", "(1,)"), "not real numbers");
  expect_bytes_refused(npy_header("{'descr': [('a', '<f4')], 'shape': (1,)}"), "structured");
  expect_bytes_refused(npy_header("<f8", "()") + bytes_of(Values{1}), "single number");
}

TEST_F(Npy, RefusesWhatIsNotANpyFile) {
  expect_bytes_refused("1,2\n3,4\n", "is not a .npy file");
  expect_bytes_refused("PK\x03\x04", ".npz");
  expect_refused("missing.npy", "No such file");
  expect_refused(".", "directory");
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  expect_refused("pipe", "not a regular file");
}

TEST_F(Npy, WritesAFileOnlyOnCommit) {
  write_file("out.npy", "older");
  const std::vector<std::int64_t> values{-1, 1LL << 40};
  {
    OutputFile abandoned("out.npy");
    write_npy(abandoned, values);
  }
  EXPECT_EQ(listing(), std::set<std::string>{"out.npy"});
  OutputFile file("out.npy");
  write_npy(file, values);
  EXPECT_EQ(read_file("out.npy"), "older");
  file.commit();
  EXPECT_EQ(read_file("out.npy"), npy_header("<i8", "(2,)") + bytes_of(values));
  EXPECT_EQ(listing(), std::set<std::string>{"out.npy"});
  EXPECT_THROW(file.write("more"), Error);
}

}  // namespace
}  // namespace hullscope::test
