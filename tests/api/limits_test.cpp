// The stated limits, and a host that runs out of memory.

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Limits, fast_back_ends());
BACK_END_SUITE(HostMemory, fastest_cpu());

/// A matrix of any shape whose rows all lie in the same memory.
MatrixView repeated(const Matrix& row, std::int64_t rows) {
  MatrixView view = row;
  view.rows = rows;
  view.row_stride = 0;
  return view;
}

TEST_P(Limits, OnRowsWidthAndK) {
  const Matrix one(1, 1);
  EXPECT_ERROR(knn(context, repeated(one, std::int64_t{1} << 31)), InvalidInput, "rows",
               "2147483647");
  EXPECT_ERROR(knn(context, Matrix(3, 1048577), {.k = 1}), InvalidInput, "columns", "1048576");
  EXPECT_ERROR(hull_volume(context, Matrix(2, 16385)), InvalidInput, "columns", "16384");
  const MatrixView many = repeated(one, 1'100'000);
  EXPECT_ERROR(knn(context, many, one, {.k = 1'048'577}), InvalidInput, "1048576");
  EXPECT_ERROR(intrinsic_dimension(context, many, {.k = 1'048'577}), InvalidInput, "1048576");

  const Matrix widest = random.gaussian(4, 1048576);
  EXPECT_TRUE(are_neighbours(knn(context, widest, {.k = 2}), 2, widest));
}

TEST_P(Limits, OnTheSizeOfValues) {
  Matrix x = random.gaussian(50, 3);
  EXPECT_TRUE(all_are(Status::inside, hull_membership(context, x * 1e289, x * 1e289)));
  x(7, 1) = -1e291;
  EXPECT_ERROR(knn(context, x), InvalidInput, "1e+290", "row 7", "column 1");
}

TEST_P(Limits, OnHowFarOutAQueryIs) {
  // The columns are ordinary, nearly constant, tiny and constant.
  const Matrix train =
      beside(random.gaussian(100, 3) * Matrix::of({{1, 0, 0}, {0, 1e-12, 0}, {0, 0, 1e-40}}) +
                 Matrix::of({{0, 1, 0}}),
             Matrix(100, 1));
  for (const double scale : {1e-150, 1.0}) {
    const Matrix rows = train * scale;
    Reference reference(context, rows);
    for (const auto& [column, reach] : {std::pair(0, 1e130), {1, 1e118}, {2, 1e90}, {3, 1e130}}) {
      Matrix test = slice(rows, 0, 3);
      test(2, column) = reach * scale;
      const MembershipResult result =
          certified_membership(context, rows, test, {.distances = true});
      EXPECT_TRUE(all_near(result.distances, std::vector{0.0, 0.0, reach * scale}, 1e-9));
      EXPECT_NEAR(reference.knn(test, {.k = 1}).distances[2] / test(2, column), 1, 1e-9);

      test(2, column) *= -1e3;
      const std::string place = "row 2, column " + std::to_string(column);
      EXPECT_ERROR(reference.hull_membership(test), InvalidInput, place, "1e+130");
      EXPECT_ERROR(reference.knn(test), InvalidInput, place);
      EXPECT_ERROR(reference.novelty(test), InvalidInput, place);
    }
  }
}

TEST_P(Limits, StridesReachPastTwoToThe32Elements) {
  // Only the pages that hold a value take memory.
  constexpr std::int64_t span = std::int64_t{5} << 30;
  void* memory = mmap(nullptr, span * sizeof(float), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  madvise(memory, span * sizeof(float), MADV_NOHUGEPAGE);
  auto* values = static_cast<float*>(memory);
  const Matrix x = Stored(random.gaussian(300, 3), ElementType::float32).values();
  for (const bool by_rows : {true, false}) {
    MatrixView view(values, x.rows, x.columns);
    view.row_stride = by_rows ? span / x.rows : 1;
    view.column_stride = by_rows ? 1 : span / 2 - x.rows;
    for (int i = 0; i < x.rows; ++i) {
      for (int c = 0; c < x.columns; ++c) {
        values[i * view.row_stride + c * view.column_stride] = static_cast<float>(x(i, c));
      }
    }
    EXPECT_TRUE(are_neighbours(knn(context, view), 20, x));
    EXPECT_EQ(intrinsic_dimension(context, view).value, intrinsic_dimension(context, x).value);
    EXPECT_TRUE(all_near(hull_membership(context, view, x * 2, {.distances = true}).distances,
                         hull_membership(context, x, x * 2, {.distances = true}).distances, 1e-6));
    EXPECT_TRUE(has_log_volume(hull_volume(context, view), hull_volume(context, x).log_volume));
  }
  munmap(memory, span * sizeof(float));
}

TEST_P(HostMemory, ListsBeyondTheMachineAreRefused) {
  const Matrix one(1, 1);
  const MatrixView many = repeated(one, 1'000'001);
  EXPECT_ERROR(knn(context, many, {.k = 1'000'000}), OutOfMemory, "neighbour lists", "GB");
  EXPECT_THROW(intrinsic_dimension(context, random.uniform(1'000'001, 1), {.k = 1'000'000}),
               OutOfMemory);
}

/// While it lives, the process may map only this many more bytes.
class AddressSpaceCap {
 public:
  explicit AddressSpaceCap(std::size_t bytes) {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{pages * getpagesize() + bytes, before_.rlim_max};
    setrlimit(RLIMIT_AS, &capped);
  }
  AddressSpaceCap(const AddressSpaceCap&) = delete;
  AddressSpaceCap& operator=(const AddressSpaceCap&) = delete;
  ~AddressSpaceCap() { setrlimit(RLIMIT_AS, &before_); }

  /// An emulator ignores the cap.
  [[nodiscard]] bool holds() const {
    rlimit now{};
    getrlimit(RLIMIT_AS, &now);
    return now.rlim_cur != before_.rlim_cur;
  }

 private:
  rlimit before_{};
};

TEST_P(HostMemory, RunningOutLeavesTheContextUsable) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's allocator aborts instead of failing";
#endif
  // The allocator may have memory in hand, so each job wants far more than the cap: for its
  // threads' stacks, for the back end's buffers, and for the certificates in a standard vector.
  context = open({.threads = 64});
  const Matrix x = random.gaussian(300, 2);
  const Matrix one(1, 2);
  Reference reference(context, x.view().slice(0, 20));
  {
    const AddressSpaceCap cap(32 << 20);
    if (!cap.holds()) GTEST_SKIP() << "the address space cannot be capped";
    EXPECT_ERROR(knn(context, x), OutOfMemory, "threads");
  }
  EXPECT_TRUE(are_neighbours(knn(context, x), 20, x));
  {
    const AddressSpaceCap cap(32 << 20);
    EXPECT_ERROR(reference.knn(repeated(one, 2'000'000)), OutOfMemory, "host memory");
    EXPECT_ERROR(reference.hull_membership(repeated(one, 4'000'000), {.certificates = true}),
                 OutOfMemory, "host memory");
  }
  EXPECT_TRUE(all_are(Status::inside, reference.hull_membership(x.view().slice(0, 20))));
}

}  // namespace
}  // namespace hullscope::test
