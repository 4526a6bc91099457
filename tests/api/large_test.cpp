// Rows that are streamed under a memory limit, given as shards, or divided among ranks. The answer
// to match is that for one array in memory, which the other suites check against oracles.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/api/fixture.hpp"
#include "tests/support/certificates.hpp"
#include "tests/support/thread_ranks.hpp"

namespace hullscope::test {
namespace {

using distributed::Communicator;

void expect_near(const std::vector<double>& found, const std::vector<double>& wanted,
                 double tolerance) {
  const auto near = [&](double a, double b) {
    return std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
  };
  EXPECT_TRUE(std::ranges::equal(found, wanted, near));
}

void expect_same(const KnnResult& found, const KnnResult& wanted) {
  EXPECT_TRUE(found.indices == wanted.indices);
  EXPECT_TRUE(found.distances == wanted.distances);
}

void expect_same(const DimensionResult& found, const DimensionResult& wanted) {
  EXPECT_EQ(found.duplicates, wanted.duplicates);
  EXPECT_NEAR(found.value, wanted.value, 1e-12);
  EXPECT_NEAR(found.std_error, wanted.std_error, 1e-12);
  expect_near(found.local, wanted.local, 0);
  expect_near(found.by_k, wanted.by_k, 1e-9 * wanted.by_k.front());
}

void expect_same(const MembershipResult& found, const MembershipResult& wanted) {
  EXPECT_TRUE(found.status == wanted.status);
  EXPECT_EQ(found.undecided, 0);
  EXPECT_EQ(found.rank, wanted.rank);
  expect_near(found.distances, wanted.distances, 1e-7);
  expect_near(found.residuals, wanted.residuals, 1e-9);
}

void expect_same(const VolumeResult& found, const VolumeResult& wanted) {
  EXPECT_TRUE(found.converged);
  EXPECT_EQ(found.method, wanted.method);
  EXPECT_NEAR(found.log_volume, wanted.log_volume, 6 * wanted.std_error + 1e-9);
}

/// Shuffled rows with exact repeats and near ones.
Matrix with_repeats(Random& random, const Matrix& x, int count) {
  const Matrix jittered = slice(x, count, count) + random.gaussian(count, x.columns) * 1e-7;
  return random.shuffled(stack(stack(x, slice(x, 0, count)), jittered));
}

/// Half inside the hull, and half as likely as the rows are to be outside.
Matrix test_rows(Random& random, const Matrix& train, int count) {
  return stack(random.mixtures(train, count, 3), random.mixtures(train, count, 1) * 1.3);
}

BACK_END_SUITE(Streaming, fast_back_ends());

// The float32 coordinates alone would take 770 kB.
constexpr std::size_t tight_limit = 700 << 10;

TEST_P(Streaming, GivesTheSameNeighboursAndDimension) {
  Context tight = open({.memory_limit = tight_limit});
  // The scan skips most of the first rows, and none of the second.
  for (const Matrix& distinct : {random.low_rank(4000, 48, 4, 1e-3), random.gaussian(4000, 48)}) {
    const Stored x(with_repeats(random, distinct, 20), ElementType::float32);
    const Matrix queries = random.gaussian(300, 48);
    expect_same(knn(tight, x, {.k = 7}), knn(context, x, {.k = 7}));
    const KnnOptions cosine{.k = 3, .metric = Metric::cosine};
    expect_same(knn(tight, x, queries, cosine), knn(context, x, queries, cosine));
    for (const DimensionOptions& options :
         {DimensionOptions{.k = 8}, {.method = DimensionMethod::twonn, .anchors = 300}}) {
      expect_same(intrinsic_dimension(tight, x, options), intrinsic_dimension(context, x, options));
    }
    EXPECT_EQ(diameter(tight, x).pair, diameter(context, x).pair);
  }
}

TEST_P(Streaming, GivesTheSameVerdictsAndDistances) {
  Context tight = open({.memory_limit = tight_limit});
  // Rows of one length leave the longest no advantage.
  for (const Matrix& rows : {random.gaussian(16000, 12), random.sphere(16000, 12)}) {
    const Stored train(rows, ElementType::float16);
    const Matrix test = test_rows(random, train.values(), 50);
    const MembershipOptions options{.distances = true, .certificates = true};
    const MembershipResult found = hull_membership(tight, train, test, options);
    expect_same(found, hull_membership(context, train, test, options));
    EXPECT_EQ(certificate_fault(train.values(), test, found), "");
    expect_near(Reference(tight, train).novelty(test, {.held_out = 9}).held_out_distances,
                Reference(context, train).novelty(test, {.held_out = 9}).held_out_distances, 1e-7);
  }
}

TEST_P(Streaming, ServesManyBatchesOfQueriesWithOnePass) {
  Context tight = open({.memory_limit = tight_limit});
  const Matrix train = random.sphere(16000, 12);
  const Matrix test = stack(random.sphere(1200, 12) * 0.9, random.sphere(100, 12) * 0.5);
  const MembershipResult found = hull_membership(tight, train, test, {.certificates = true});
  expect_same(found, hull_membership(context, train, test));
  EXPECT_EQ(certificate_fault(train, test, found), "");
  EXPECT_GT(std::min(found.inside_count, test.rows - found.inside_count), 50);
}

TEST_P(Streaming, MeasuresAVolumeWhoseProjectionDoesNotFit) {
  Context tight = open({.memory_limit = 2 << 20});
  const Polytope body = cross_polytope(4);
  const Matrix x = random.shuffled(stack(body.vertices, random.mixtures(body.vertices, 70000, 5)));
  const VolumeResult found = hull_volume(tight, x, {.method = VolumeMethod::monte_carlo});
  EXPECT_TRUE(found.converged);
  EXPECT_NEAR(found.log_volume, body.log_volume, 5 * found.std_error);
}

TEST_P(Streaming, AnalysesByClassWithinTheLimit) {
  Context tight = open({.memory_limit = 3 << 20});
  const Matrix train = random.low_rank(9000, 40, 3, 0.01);
  const Matrix test = test_rows(random, train, 20);
  AnalysisOptions options{.dimension = {.anchors = 200}, .volume = {.components = 3}};
  options.distance_sample = 10;
  for (int row = 0; row < train.rows; ++row) options.labels.values.push_back(row % 8 == 0 ? 1 : 0);
  options.test_labels.values.assign(test.rows, 0);
  const AnalysisResult found = analyze(tight, train, test, options);
  const AnalysisResult wanted = analyze(context, train, test, options);
  expect_same(found.dimension, wanted.dimension);
  expect_same(found.membership.value(), wanted.membership.value());
  expect_same(found.volume, wanted.volume);
  expect_same(found.by_class.at(0).result.value().membership.value(),
              wanted.by_class.at(0).result.value().membership.value());
}

TEST_P(Streaming, ShardsAreOneArray) {
  const Stored x(with_repeats(random, random.gaussian(900, 9), 9), ElementType::bfloat16);
  const MatrixView whole = x.view();
  // A shard with no rows may have any shape, and a slice may start and end inside shards.
  const std::vector<MatrixView> parts{whole.slice(5, 7),     whole.slice(0, 1),
                                      MatrixView(),          whole.slice(1, 500),
                                      whole.slice(501, 417), whole.slice(0, 3)};
  const MatrixView shards = concatenate(parts).slice(7, whole.rows);
  const Matrix test = test_rows(random, x.values(), 20);
  expect_same(knn(context, shards, shards), knn(context, whole, whole));
  const AnalysisResult found = analyze(context, shards, test);
  const AnalysisResult wanted = analyze(context, whole, test);
  expect_same(found.dimension, wanted.dimension);
  expect_same(found.membership.value(), wanted.membership.value());
  EXPECT_EQ(found.volume.log_volume, wanted.volume.log_volume);
  EXPECT_THROW(concatenate(std::vector{whole, test.view()}), InvalidInput);
}

class Distributed : public BackEndTest {
 protected:
  /// Calls job(context, communicator, shard) on ranks that have these shares of `x`.
  static void divide(const MatrixView& x, const std::vector<double>& shares, std::size_t limit,
                     const std::function<void(Context&, Communicator&, MatrixView)>& job) {
    std::vector<std::int64_t> starts{0};
    for (const double share : shares) {
      starts.push_back(starts.back() + std::llround(share * static_cast<double>(x.rows)));
    }
    starts.back() = x.rows;
    ThreadRanks(static_cast<int>(shares.size())).run([&](Communicator& ranks) {
      Context own = open({.threads = 1, .memory_limit = limit});
      const std::int64_t rows = starts[ranks.rank() + 1] - starts[ranks.rank()];
      EXPECT_NO_THROW(
          job(own, ranks, rows > 0 ? x.slice(starts[ranks.rank()], rows) : MatrixView()));
    });
  }

  /// What each of three ranks throws.
  static std::vector<std::string> errors_of(
      const std::function<void(Context&, Communicator&)>& job) {
    std::vector<std::string> errors(3);
    ThreadRanks(3).run([&](Communicator& ranks) {
      Context own = open({.threads = 1});
      try {
        job(own, ranks);
      } catch (const InvalidInput& error) {
        errors[ranks.rank()] = std::string("input: ") + error.what();
      } catch (const std::exception& error) {
        errors[ranks.rank()] = error.what();
      }
    });
    return errors;
  }

  const std::vector<std::pair<std::vector<double>, std::size_t>> layouts{
      {{0.5, 0.5}, 0}, {{0.002, 0.7, 0.298}, tight_limit}, {{0, 0.3, 0.3, 0.4}, 0}};
};

INSTANTIATE_ON(Distributed, fast_back_ends());

TEST_P(Distributed, GivesTheSameNeighboursAndDimension) {
  const Matrix queries = random.gaussian(30, 40);
  // The last has so many repeats that they are found before the search.
  for (const Matrix& x : {with_repeats(random, random.low_rank(2500, 40, 3, 1e-3), 15),
                          with_repeats(random, random.gaussian(1200, 40), 15),
                          with_repeats(random, random.gaussian(400, 40), 150)}) {
    const DimensionOptions all{.k = 9, .metric = Metric::cosine, .all_methods = true};
    const DimensionOptions some{.k = 9, .anchors = 200};
    const KnnResult own = knn(context, x, {.k = 6});
    const KnnResult others = knn(context, x, queries, {.k = 6});
    const DimensionResult of_all = intrinsic_dimension(context, x, all);
    const DimensionResult of_some = intrinsic_dimension(context, x, some);
    ASSERT_GE(of_all.duplicates, 30);
    for (const auto& [shares, limit] : layouts) {
      divide(x, shares, limit, [&](Context& one, Communicator& ranks, MatrixView shard) {
        expect_same(distributed::knn(one, ranks, shard, {.k = 6}), own);
        expect_same(distributed::knn(one, ranks, shard, queries, {.k = 6}), others);
        expect_same(distributed::intrinsic_dimension(one, ranks, shard, all), of_all);
        expect_same(distributed::intrinsic_dimension(one, ranks, shard, some), of_some);
      });
    }
  }
}

// These rows need weighted passes for their rank, and float64 passes for most of their verdicts.
TEST_P(Distributed, SettlesHeavyTailedFlatRows) {
  const Matrix heavy = lognormal(random, 12040, 4, 5);
  const Matrix x = beside(heavy, heavy * (Matrix(4, 1) + 1));
  const Matrix train = slice(x, 0, 12000);
  const Matrix test =
      stack(slice(x, 12000, 40), slice(x, 12000, 5) - Matrix::of({{1e4, 0, 0, 0, 1e4}}));
  const MembershipOptions options{.distances = true, .certificates = true};
  const MembershipResult wanted = certified_membership(context, train, test, options);
  ASSERT_EQ(wanted.rank, 4);
  Context tight = open({.memory_limit = 256 << 10});
  expect_same(hull_membership(tight, train, test, options), wanted);
  for (const auto& [shares, limit] : layouts) {
    divide(train, shares, limit, [&](Context& one, Communicator& ranks, MatrixView shard) {
      const MembershipResult found = distributed::hull_membership(one, ranks, shard, test, options);
      expect_same(found, wanted);
      EXPECT_EQ(certificate_fault(train, test, found), "");
    });
  }
}

TEST_P(Distributed, TiesAmongManyCopiesGoToTheLowerRow) {
  Matrix x = random.gaussian(4000, 48);
  for (int row = 0; row < x.rows; row += 10) std::fill_n(&x(row, 0), x.columns, 0.0);
  const KnnResult wanted = knn(context, x, {.k = 3});
  ASSERT_EQ(wanted.indices.at(std::size_t{3} * 3990), 0);
  Context tight = open({.memory_limit = tight_limit});
  expect_same(knn(tight, x, {.k = 3}), wanted);
  divide(x, {0.5, 0.5}, 0, [&](Context& one, Communicator& ranks, MatrixView shard) {
    expect_same(distributed::knn(one, ranks, shard, {.k = 3}), wanted);
  });
}

TEST_P(Distributed, ARoomyRankAsksNoMoreThanATightOneHolds) {
  const Matrix train = random.gaussian(16000, 32);
  const Matrix test = random.gaussian(2000, 32);
  const DimensionOptions many{.anchors = 5000};
  const DimensionResult of_all = intrinsic_dimension(context, train);
  const DimensionResult of_many = intrinsic_dimension(context, train, many);
  const MembershipResult verdicts = hull_membership(context, train, test);
  divide(train, {0.5, 0.5}, 0, [&](Context& /*roomy*/, Communicator& ranks, MatrixView shard) {
    Context one = open({.threads = 1, .memory_limit = std::size_t(ranks.rank()) << 20U});
    expect_same(distributed::intrinsic_dimension(one, ranks, shard), of_all);
    expect_same(distributed::intrinsic_dimension(one, ranks, shard, many), of_many);
    expect_same(distributed::hull_membership(one, ranks, shard, test), verdicts);
  });
}

TEST_P(Distributed, AnchorsLeaveOutRowsWithHundredsOfCopies) {
  const Matrix distinct = random.gaussian(3000, 3);
  Matrix x = distinct;
  for (const int row : {0, 1, 2}) {
    x = stack(x, select(distinct, std::vector(400, row)) + random.gaussian(400, 3) * (row * 1e-8));
  }
  const DimensionOptions options{.anchors = 60};
  const DimensionResult found = intrinsic_dimension(context, x, options);
  const DimensionResult of_distinct = intrinsic_dimension(context, distinct);
  std::int64_t copies = 0;
  for (const std::int64_t row : found.anchor_rows) {
    copies += row >= distinct.rows ? 1 : 0;
    if (row < distinct.rows) {
      EXPECT_EQ(found.local[row], of_distinct.local[row]);
    }
  }
  EXPECT_EQ(found.duplicates, copies);
  divide(x, {0.6, 0.4}, 0, [&](Context& one, Communicator& ranks, MatrixView shard) {
    expect_same(distributed::intrinsic_dimension(one, ranks, shard, options), found);
  });
}

TEST_P(Distributed, GivesTheSameVerdictsAndVolume) {
  const Matrix train = random.gaussian(6000, 8) * random.isometry(8, 11);
  const Matrix test = stack(test_rows(random, train, 30), random.gaussian(3, 11));
  const MembershipOptions whole{.distances = true, .certificates = true};
  const MembershipResult wanted = hull_membership(context, train, test, whole);
  const Matrix many = test_rows(random, train, 300);
  const MembershipResult projected = hull_membership(context, train, many, {.components = 3});
  const VolumeOptions sampled{.components = 5, .method = VolumeMethod::monte_carlo};
  const VolumeResult exact = hull_volume(context, train, {.components = 3});
  const VolumeResult estimate = hull_volume(context, train, sampled);
  for (const auto& [shares, limit] : layouts) {
    divide(train, shares, limit, [&](Context& one, Communicator& ranks, MatrixView shard) {
      const MembershipResult found = distributed::hull_membership(one, ranks, shard, test, whole);
      expect_same(found, wanted);
      EXPECT_EQ(certificate_fault(train, test, found), "");
      // The test rows may be shards too.
      const MatrixView part = ranks.rank() < 2
                                  ? many.view().slice(100 * ranks.rank(), 100 + 400 * ranks.rank())
                                  : MatrixView();
      expect_same(distributed::hull_membership(one, ranks, shard, part, {.components = 3}),
                  projected);
      expect_same(distributed::hull_volume(one, ranks, shard, {.components = 3}), exact);
      Context roomy = open({.threads = 1});
      const VolumeResult volume = distributed::hull_volume(roomy, ranks, shard, sampled);
      expect_same(volume, estimate);
      EXPECT_EQ(volume.populations, estimate.populations);
    });
  }
}

TEST_P(Distributed, OneRanksTimeLimitLeavesItsRowsUndecided) {
  const Matrix train = random.gaussian(500, 9);
  const Matrix test = test_rows(random, train, 10);
  divide(train, {0.5, 0.5}, 0, [&](Context& one, Communicator& ranks, MatrixView shard) {
    if (ranks.rank() == 1) one.set_max_seconds(0);
    const MembershipResult found = distributed::hull_membership(one, ranks, shard, test);
    EXPECT_EQ(found.inside_count, 10);
    EXPECT_EQ(found.undecided, 10);
    EXPECT_FALSE(distributed::hull_volume(one, ranks, shard).converged);
  });
}

TEST_P(Distributed, ARankThatIsBusyForSecondsKeepsInTouch) {
  const Matrix x = random.gaussian(600, 5);
  const DimensionResult wanted = intrinsic_dimension(context, x);
  struct Counting final : Communicator {
    explicit Counting(Communicator& inner) : inner(inner) {}
    [[nodiscard]] int rank() const override { return inner.rank(); }
    [[nodiscard]] int size() const override { return inner.size(); }
    std::vector<distributed::Message> exchange(std::vector<distributed::Message> out) override {
      ++exchanges;
      return inner.exchange(std::move(out));
    }
    Communicator& inner;
    int exchanges = 0;
  };
  divide(x, {0.5, 0.5}, 0, [&](Context& one, Communicator& ranks, MatrixView shard) {
    Counting quick(ranks);
    Counting slow(ranks);
    distributed::intrinsic_dimension(one, quick, shard);
    bool slept = ranks.rank() == 0;
    one.set_progress([&](const Progress&) {
      if (!std::exchange(slept, true)) std::this_thread::sleep_for(std::chrono::milliseconds(2050));
      return true;
    });
    expect_same(distributed::intrinsic_dimension(one, slow, shard), wanted);
    EXPECT_GT(slow.exchanges, quick.exchanges);
  });
}

TEST_P(Distributed, EveryRankThrowsWhatOneDoes) {
  const Matrix good = random.gaussian(100, 5);
  Matrix with_nan = good;
  with_nan(7, 2) = std::numeric_limits<double>::quiet_NaN();
  const Matrix wider = random.gaussian(100, 6);
  const auto expect_all = [&](const std::string& words, auto odd_one) {
    const auto job = [&](Context& own, Communicator& ranks) {
      if (ranks.rank() == 1) return odd_one(own, ranks);
      distributed::intrinsic_dimension(own, ranks, good);
    };
    const std::vector<std::string> errors = errors_of(job);
    for (const int rank : {0, 2})
      EXPECT_NE(errors[rank].find(words), std::string::npos) << errors[rank];
  };
  const auto given = [](MatrixView x, std::optional<int> k = {}) {
    return [=](Context& own, Communicator& ranks) {
      distributed::intrinsic_dimension(own, ranks, x, {.k = k});
    };
  };
  expect_all("NaN at row 107, column 2 (counting from 0), which is row 7 on rank 1",
             given(with_nan));
  expect_all("rank 1 has 6 columns of float64, but the data on rank 0 has 5", given(wider));
  expect_all("input: on rank 1: the data has a null data pointer",
             given({nullptr, ElementType::float64, 3, 5}));
  expect_all("input: the ranks' calls differ", given(good, 5));
  expect_all("input: on rank 1: no",
             [](Context&, Communicator& ranks) { distributed::refuse(ranks, "no"); });
  expect_all("on rank 1: cancelled", [&](Context& own, Communicator& ranks) {
    own.set_progress([](const Progress&) { return false; });
    distributed::intrinsic_dimension(own, ranks, good);
  });
  expect_all("a rank is lost", [](Context&, Communicator&) {});
}

}  // namespace
}  // namespace hullscope::test
