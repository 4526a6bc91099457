// Column generation in float64, on the differences between the caller's rows and the query. Each
// round solves a `LocalProblem` on the rows found so far, and tests its hyperplane on every row. A
// round costs a pass over the rows for each query, so this is only for the few queries that the
// float32 solver leaves in doubt.

#include "host/hull/exact_projection.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "host/data/distinct_numbers.hpp"
#include "host/hull/exact_pricing.hpp"
#include "host/hull/local_problem.hpp"

namespace hullscope::detail {
namespace {

/// A hyperplane that every row clears by this share of its tolerance ends the search at once.
constexpr double clear_share = 1.0 / 2;
/// If the search can do no better, this share is enough. It still exceeds the arithmetic's error.
constexpr double least_share = 1.0 / 8;
/// A distance is accepted when its lower and upper bounds agree this closely.
constexpr double distance_gap = 1e-8;

/// A projection that is being worked on.
struct Search {
  ExactProjection* projection;
  /// Every row that has been tried, so that the search cannot cycle, and their weights.
  std::vector<std::int64_t> rows;
  Vector weights;
  LocalForm form;
  Vector query;
  /// Of the last solution that had a normal worth testing on every row.
  Vector normal;
  bool untested = false;
  double value = 0;
  double upper_bound = 0;
  int idle_rounds = 0;
  bool done = false;

  /// A round that finds no new row only rescales the problem, which soon stops helping.
  void count_idle_round() {
    ++idle_rounds;
    if (idle_rounds == 3 && form == LocalForm::backward_error) form = LocalForm::inequalities;
    done = idle_rounds > 6;
  }
};

class ExactSolver {
 public:
  ExactSolver(const Dataset& data, const Subspace& space, const Dataset& queries,
              WitnessTolerance tolerance, bool for_distances)
      : data_(data),
        space_(space),
        queries_(queries),
        backend_(data.backend()),
        tolerance_(std::move(tolerance)),
        for_distances_(for_distances),
        width_(space.components ? space.rank() : data.width()) {
    const AffineMap& map = space.isometry;
    if (space.components) axes_ = RowMajorMatrix::Map(map.matrix.data(), map.width(), map.kept);
  }

  void run(std::vector<ExactProjection>& projections) {
    // The searches that share each pass over the rows hold a query and a normal apiece.
    const std::size_t most = std::clamp((1 << 20) / data_.width(), 16, 4096);
    std::vector<Search> open;
    auto next = projections.begin();
    while (true) {
      if (backend_.monitor().out_of_time()) {
        open.clear();
        next = projections.end();
      }
      for (; next != projections.end() && open.size() < most; ++next) {
        Certificate start = std::exchange(next->witness, {});
        if (start.indices.empty()) start = {{next->excluded_row == 0 ? 1 : 0}, {1.0}};
        open.push_back({&*next, start.indices,
                        Vector::Map(start.weights.data(), std::ssize(start.weights)),
                        for_distances_ ? LocalForm::distance : LocalForm::backward_error});
      }
      if (data_.collective().max(open.size()) == 0) return;
      const auto others = std::stable_partition(open.begin(), open.end(), [](const Search& search) {
        return search.form == LocalForm::inequalities;
      });
      solve_in_batches({open.begin(), others});
      solve_in_batches({others, open.end()});
      price(open);
      std::erase_if(open, [](const Search& search) { return search.done; });
    }
  }

 private:
  void solve_in_batches(std::span<Search> open) {
    if (open.empty()) return;
    const auto size_of = [](const Search& search) { return search.rows.size(); };
    const LocalForm form = open.front().form;
    const auto most_rows = static_cast<int>(size_of(*std::ranges::max_element(open, {}, size_of)));
    const SolveNonNegative kernel(LocalProblem::length_of(form, width_),
                                  LocalProblem::columns_of(form, width_, most_rows));
    const std::size_t values =
        (most_rows + 2) * std::size_t(data_.width()) +
        LocalProblem::columns_of(form, width_, most_rows) * std::size_t(kernel.corral.stride);
    const std::size_t size = backend_.batch_size(std::ssize(open), 4 * sizeof(double) * values);
    for (std::size_t first = 0; first < open.size() && !backend_.monitor().out_of_time();
         first += size) {
      solve(open.subspan(first, std::min(size, open.size() - first)), kernel);
      backend_.monitor().poll();
    }
  }

  /// Some rows' values, with a column for each.
  [[nodiscard]] Matrix values_of(const Dataset& set, const std::vector<std::int64_t>& rows) const {
    const DistinctNumbers numbers(rows);
    const std::vector<double> values = download_rows(backend_, set.take(numbers.distinct).block);
    return Matrix::Map(values.data(), set.width(), std::ssize(numbers.distinct))(every,
                                                                                 numbers.places);
  }

  /// Solves each search's local problem, and ends those that have a witness.
  void solve(std::span<Search> batch, SolveNonNegative kernel) {
    std::vector<std::int64_t> wanted;
    std::vector<std::int64_t> asked;
    for (const Search& search : batch) {
      wanted.insert(wanted.end(), search.rows.begin(), search.rows.end());
      asked.push_back(search.projection->query);
    }
    const Matrix rows = values_of(data_, wanted);
    const Matrix queries = values_of(queries_, asked);

    const std::size_t stride = kernel.corral.stride;
    std::vector<std::pair<Search*, LocalProblem>> problems;
    std::vector<double> columns;
    std::vector<double> weights;
    std::vector<int> starts{0};
    for (Eigen::Index i = 0, first = 0; Search & search : batch) {
      search.query = queries.col(i++);
      LocalProblem problem(rows.middleCols(first, search.weights.size()), search.query, tolerance_,
                           space_.components ? &axes_ : nullptr);
      first += problem.rows();
      if (ends_inside(search, problem)) continue;
      const std::size_t start = columns.size();
      starts.push_back(starts.back() + LocalProblem::columns_of(search.form, width_,
                                                                static_cast<int>(problem.rows())));
      columns.resize(starts.back() * stride);
      const Vector first_weights =
          problem.write_columns(search.form, search.weights, &columns[start], kernel.corral.stride);
      weights.insert(weights.end(), first_weights.begin(), first_weights.end());
      weights.resize(starts.back());
      problems.emplace_back(&search, std::move(problem));
    }

    const Buffer<double> device_columns(backend_, columns);
    const Buffer<int> device_starts(backend_, starts);
    const Buffer<double> device_weights(backend_, weights);
    const Buffer<double> device_residuals(backend_, problems.size() * stride);
    kernel.columns = device_columns.data();
    kernel.starts = device_starts.data();
    kernel.weights = device_weights.data();
    kernel.residuals = device_residuals.data();
    if (!launch_to_end(kernel, std::ssize(problems))) return;
    weights = device_weights.download();
    const std::vector<double> residuals = device_residuals.download();
    for (std::size_t i = 0; i < problems.size(); ++i) {
      const auto& [search, problem] = problems[i];
      take_solution(*search, problem,
                    problem.solution(&weights[starts[i]], &residuals[i * stride]));
    }
  }

  /// Returns false if the time runs out first.
  bool launch_to_end(SolveNonNegative kernel, std::int64_t count) {
    const Buffer<std::byte> states(backend_, count * kernel.states.item_bytes);
    Buffer<int> paused(backend_, 1);
    kernel.states.data = states.data();
    kernel.states.plan_staging(backend_.traits().fast_bytes);
    kernel.paused = paused.data();
    for (; !backend_.monitor().out_of_time(); kernel.resumes = true) {
      paused.zero();
      backend_.launch(kernel, {count, kernel.states.staged_bytes, 4 * kernel.length});
      if (paused.download().front() == 0) return true;
      backend_.monitor().poll();
    }
    return false;
  }

  void take_solution(Search& search, const LocalProblem& problem,
                     LocalProblem::Solution solution) const {
    if (!solution.weights.allFinite()) {
      search.done = true;
      return;
    }
    search.weights = std::move(solution.weights);
    if (ends_inside(search, problem)) return;
    search.value = solution.value;
    search.upper_bound = problem.distance_of(search.weights);
    // A smaller value means that the scales did not suit the new witness, and the normal is noise.
    if (search.value > (search.form == LocalForm::backward_error ? least_share / 2 : 0) &&
        solution.normal.allFinite()) {
      search.normal = std::move(solution.normal);
      search.untested = true;
    } else {
      search.count_idle_round();
    }
  }

  bool ends_inside(Search& search, const LocalProblem& problem) const {
    std::optional<Vector> weights = problem.witness_within(search.weights);
    if (!weights) return false;
    if (space_.flat) problem.thin_out(*weights, space_.rank());
    Certificate& witness = search.projection->witness = {};
    for (Eigen::Index i = 0; i < weights->size(); ++i) {
      if ((*weights)[i] == 0) continue;
      witness.indices.push_back(search.rows[i]);
      witness.weights.push_back((*weights)[i]);
    }
    search.projection->status = Status::inside;
    return search.done = true;
  }

  void price(std::vector<Search>& open) {
    ExactRequests requests;
    std::vector<Search*> asking;
    for (Search& search : open) {
      if (!std::exchange(search.untested, false)) continue;
      asking.push_back(&search);
      requests.queries.insert(requests.queries.end(), search.query.begin(), search.query.end());
      requests.normals.insert(requests.normals.end(), search.normal.begin(), search.normal.end());
      requests.excluded_rows.push_back(search.projection->excluded_row);
      double margin = 0;
      for (int c = 0; c < data_.width(); ++c) {
        margin += std::abs(search.normal[c]) *
                  (tolerance_.rows.absolute[c] + tolerance_.queries[c] * std::abs(search.query[c]));
      }
      requests.least_margins.push_back(margin);
    }
    std::vector<HighestRow> highest =
        price_exactly(data_, requests, tolerance_.rows.relative,
                      {.slack = (for_distances_ ? least_share : 1) * LocalProblem::slack,
                       .relative = !for_distances_});
    constexpr std::size_t buckets = PriceDifferences::buckets;
    for (std::size_t i = 0; i < asking.size(); ++i) {
      advance(*asking[i], std::span(highest).subspan(i * buckets, buckets));
    }
  }

  /// Ends a search whose hyperplane holds, or gives it the rows that are highest above it.
  void advance(Search& search, std::span<HighestRow> highest) const {
    std::ranges::stable_sort(highest, std::greater(), &HighestRow::key);
    const double level = for_distances_ ? -search.value * (1 - distance_gap) : -clear_share;
    const std::size_t known = search.rows.size();
    const std::size_t most = known + 2 * std::size_t(space_.rank()) + 8;
    for (const HighestRow& candidates : highest) {
      if (!(candidates.key > level) || search.rows.size() == most) break;
      if (std::ranges::count(search.rows, candidates.row) == 0)
        search.rows.push_back(candidates.row);
    }
    search.weights.conservativeResizeLike(Vector::Zero(std::ssize(search.rows)));
    if (search.rows.size() == known) {
      search.count_idle_round();
    } else {
      search.idle_rounds = 0;
    }

    const double key = highest.front().key;
    const bool proven =
        key <= level &&
        (!for_distances_ || search.upper_bound <= search.value * (1 + 100 * distance_gap));
    search.done = search.done || proven;
    // A narrow separation is the answer, unless a later round finds a witness.
    if (!proven && (for_distances_ || key > -least_share)) return;
    ExactProjection& projection = *search.projection;
    projection.status = Status::outside;
    projection.distance = search.value;
    projection.witness.normal.assign(search.normal.begin(), search.normal.end());
    // The margin may be a few roundings of the offset, so that is summed with more digits.
    long double offset = std::ranges::max(highest, {}, &HighestRow::height).height / 2;
    for (int c = 0; c < data_.width(); ++c) {
      offset += static_cast<long double>(search.normal[c]) * search.query[c];
    }
    projection.witness.offset = static_cast<double>(offset);
  }

  const Dataset& data_;
  const Subspace& space_;
  const Dataset& queries_;
  Backend& backend_;
  WitnessTolerance tolerance_;
  bool for_distances_;
  /// Of the local problems' points.
  int width_;
  /// The principal directions, if the hull is measured in those.
  Matrix axes_;
};

}  // namespace

WitnessTolerance::WitnessTolerance(int width)
    : rows{std::vector(width, 0.0), std::vector(width, 0.0)}, queries(width) {}

WitnessTolerance::WitnessTolerance(const Dataset& data, const Subspace& space, const Dataset& asked)
    : WitnessTolerance(data.width()) {
  // A hyperplane's offset is a float64 too, and needs some room between the rows and the query.
  const auto roundings = [](const Column& column) {
    return std::max(2 * column.stored_roundoff, 8 * float64_roundoff);
  };
  if (space.flat) rows = space.flat->allowance;
  for (int c = 0; c < data.width(); ++c) {
    rows.relative[c] += roundings(data.columns()[c]);
    queries[c] = roundings(asked.columns()[c]);
  }
}

void settle_verdicts(const Dataset& data, const Subspace& space, const Dataset& queries,
                     std::vector<ExactProjection>& projections) {
  ExactSolver(data, space, queries, WitnessTolerance(data, space, queries), false).run(projections);
}

void settle_distances(const Dataset& data, const Subspace& space, const Dataset& queries,
                      std::vector<ExactProjection>& projections) {
  ExactSolver(data, space, queries, WitnessTolerance(data.width()), true).run(projections);
}

}  // namespace hullscope::detail
