// Pricing on one process's rows. Where they are streamed, most requests are answered from the
// longest rows, which are kept: no other row can score more than its length. The rest share a pass
// over the rows.

#include <algorithm>
#include <set>
#include <utility>

#include "host/base/linear_algebra.hpp"
#include "host/hull/pricer.hpp"
#include "host/kernels/offer_rows.hpp"

namespace hullscope::detail {
namespace {

template <class T>
std::vector<T> field_of(const Requests& requests, T Request::*field) {
  std::vector<T> values(requests.size());
  std::ranges::transform(requests.each, values.begin(), field);
  return values;
}

std::vector<WorkingSetHeader> headers_for(const Requests& requests) {
  std::vector<WorkingSetHeader> headers;
  for (const Request& request : requests.each) {
    headers.push_back({request.target, -infinity, -infinity, request.excluded_row, -1, 0, 0, 0});
  }
  return headers;
}

/// x -> each request's score of x, less its entry of `levels`.
AffineMap scoring_map(AffineMap map, const Requests& requests, const std::vector<double>& levels) {
  const Matrix directions = from_row_major(requests.directions, map.kept).transpose();
  const auto along_directions = [&](const std::vector<double>& rows) {
    return to_row_major(product(from_row_major(rows, map.outputs).leftCols(map.kept), directions));
  };
  map.matrix = map.matrix.empty() ? to_row_major(directions) : along_directions(map.matrix);
  map.shift = map.shift.empty() ? std::vector(levels.size(), 0.0) : along_directions(map.shift);
  std::ranges::transform(map.shift, levels, map.shift.begin(), std::plus());
  map.outputs = map.kept = static_cast<int>(levels.size());
  return map;
}

/// Requests on the back end, and their best candidates so far.
class PricingBatch {
 public:
  PricingBatch(Backend& backend, const Requests& requests)
      : backend_(backend),
        count_(static_cast<int>(requests.size())),
        keep_(requests.keep),
        quota_(requests.quota),
        directions_(backend, requests.directions),
        rounded_(backend,
                 std::vector<float>(requests.directions.begin(), requests.directions.end())),
        thresholds_(backend, field_of(requests, &Request::threshold)),
        sufficient_(backend, field_of(requests, &Request::sufficient)),
        headers_(backend, headers_for(requests)),
        best_(backend, requests.size() * keep_),
        candidates_(backend, requests.size(), keep_) {
    best_.zero();
  }

  void price(const PricedRows::Block& block) {
    block.scanner->scan({rounded_.data(), count_, thresholds_.data(), sufficient_.data(), quota_,
                         candidates_.view(), nullptr});
    const OfferRows kernel{block.view,         directions_.data(), headers_.data(),
                           candidates_.view(), best_.data(),       thresholds_.data()};
    backend_.launch(kernel, {count_, kernel.scratch_bytes(), 8 * keep_});
  }

  /// The rows that were not priced score at most `rest`, by request.
  [[nodiscard]] PricedCandidates found(const std::vector<double>& rest) const {
    const std::vector<WorkingSetHeader> headers = headers_.download();
    const std::vector<KeyedRow> rows = best_.download();
    PricedCandidates found;
    for (std::size_t i = 0; i < headers.size(); ++i) {
      found.add(std::max(headers[i].bound, rest[i]),
                std::span(rows).subspan(i * keep_, headers[i].size));
    }
    return found;
  }

 private:
  Backend& backend_;
  int count_;
  int keep_;
  int quota_;
  Buffer<double> directions_;
  Buffer<float> rounded_;
  Buffer<float> thresholds_;
  Buffer<float> sufficient_;
  Buffer<WorkingSetHeader> headers_;
  Buffer<KeyedRow> best_;
  ListBuffers candidates_;
};

class LocalPricer final : public Pricer {
 public:
  explicit LocalPricer(const PricedRows& rows) : rows_(rows) {}

  [[nodiscard]] bool streams() const override { return rows_.streams(); }

  [[nodiscard]] std::size_t request_bytes(int keep) const override {
    return 3 * sizeof(float) * rows_.width() + sizeof(KeyedRow) * keep + sizeof(WorkingSetHeader) +
           ListBuffers::bytes_per_query(rows_.backend(), rows_.width(), keep);
  }

  [[nodiscard]] PricedCandidates price(const Requests& requests,
                                       std::function<void(double)> progress) override {
    progress_ = std::move(progress);
    PricedCandidates found = price_own_rows(requests);
    progress_ = nullptr;
    // Where rows are divided, these are merged with the other processes' first.
    return rows_.data().source()->is_divided() ? found
                                               : PricedCandidates::best_of({found}, requests);
  }

  void fetch(std::span<const std::int64_t> rows, float* out) const override {
    rows_.copy_own(rows, out);
  }

 private:
  [[nodiscard]] PricedCandidates price_own_rows(const Requests& requests);
  void in_pass(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use) const;
  /// Prices the rows that may matter, and returns each request's bound on the others.
  std::vector<double> prefilter(PricingBatch& batch, const Requests& requests) const;
  /// Keeps the streamed rows that were candidates, since later requests are likely to want them
  /// too.
  void cache_rows(const Requests& requests, const PricedCandidates& found);

  const PricedRows& rows_;
  std::function<void(double)> progress_;
  /// Ascending.
  std::vector<std::int64_t> cached_numbers_;
  std::optional<PricedRows::Block> cached_;
};

PricedCandidates LocalPricer::price_own_rows(const Requests& requests) {
  std::vector<double> rest(requests.size(), -infinity);
  if (!rows_.streams() || !requests.thorough) {
    PricingBatch batch(rows_.backend(), requests);
    for (const PricedRows::Block& block : rows_.blocks()) batch.price(block);
    if (cached_) batch.price(*cached_);
    if (rows_.streams()) {
      std::ranges::fill(rest, rows_.streamed_norm() * (1 + 1e-12) + rows_.rounding());
    }
    return batch.found(rest);
  }
  PricedCandidates found;
  {
    PricingBatch batch(rows_.backend(), requests);
    if (std::ssize(requests.each) < rows_.width() + 64) {
      rest = prefilter(batch, requests);
    } else {
      in_pass(rows_.row_bytes(),
              [&](const RowBlock& rows) { batch.price(rows_.make_block(rows)); });
    }
    found = batch.found(rest);
  }
  cache_rows(requests, found);
  return found;
}

void LocalPricer::in_pass(std::size_t row_bytes,
                          const std::function<void(const RowBlock&)>& use) const {
  const Dataset& data = rows_.data();
  data.in_slices(2 * row_bytes, [&](const RowBlock& rows) {
    use(rows);
    if (progress_) progress_(data.share_done(rows));
  });
}

// A few requests cost less to score than a row costs to prepare, so only the rows that come near a
// request's threshold are prepared.
std::vector<double> LocalPricer::prefilter(PricingBatch& batch, const Requests& requests) const {
  Backend& backend = rows_.backend();
  // Far more than the two ways of scoring can differ by.
  const double slack = 1e-5 * rows_.largest_norm();
  std::vector<double> rest;
  std::vector<double> levels;
  for (const Request& request : requests.each) {
    const double least = std::max<double>(request.threshold, -2 * rows_.largest_norm() - 1);
    rest.push_back(std::min(least, request.target));
    levels.push_back(rest.back() - slack);
  }
  const Mapper scoring(backend, scoring_map(rows_.map(), requests, levels));
  const std::size_t most = backend.batch_size(rows_.rows(), 4 * rows_.row_bytes());
  std::vector<std::int64_t> near;
  const auto price_near = [&] {
    if (!near.empty()) batch.price(rows_.make_block(std::exchange(near, {})));
  };
  in_pass(4 * sizeof(double), [&](const RowBlock& rows) {
    const Buffer<double> peaks(backend, rows.count);
    scoring.apply(rows, {.peaks = peaks.data()});
    for (std::int64_t row = rows.first; const double peak : peaks.download()) {
      if (peak >= 0) near.push_back(row);
      if (near.size() == most) price_near();
      ++row;
    }
  });
  price_near();
  return rest;
}

void LocalPricer::cache_rows(const Requests& requests, const PricedCandidates& found) {
  const std::size_t most = rows_.blocks().front().view.count / 2;
  // The best row of each request that failed, then the second best, and then the older rows.
  std::set<std::int64_t> wanted;
  for (std::size_t place = 0; std::cmp_less(place, requests.keep); ++place) {
    for (std::size_t i = 0; i < requests.size() && wanted.size() < most; ++i) {
      const std::span<const KeyedRow> candidates = found.of(i);
      if (place >= candidates.size() || -candidates[0].key <= requests.each[i].target) continue;
      if (!rows_.keeps(candidates[place].row)) wanted.insert(candidates[place].row);
    }
  }
  for (const std::int64_t row : cached_numbers_) {
    if (wanted.size() < most) wanted.insert(row);
  }
  std::vector<std::int64_t> rows(wanted.begin(), wanted.end());
  if (rows == cached_numbers_) return;
  cached_.reset();
  cached_ = rows_.make_block(rows);
  cached_numbers_ = std::move(rows);
}

}  // namespace

std::unique_ptr<Pricer> make_local_pricer(const PricedRows& rows) {
  return std::make_unique<LocalPricer>(rows);
}

}  // namespace hullscope::detail
