#include "host/hull/pricer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "host/base/linear_algebra.hpp"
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

}  // namespace

/// Requests on the back end, and their offers so far.
class Pricer::Market {
 public:
  Market(Backend& backend, const Requests& requests)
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
        offers_(backend, requests.size() * keep_),
        candidates_(backend, requests.size(), keep_) {
    offers_.zero();
  }

  void price(const PricedRows::Block& block) {
    block.scanner->scan({rounded_.data(), count_, thresholds_.data(), sufficient_.data(), quota_,
                         candidates_.view(), nullptr});
    const OfferRows kernel{block.view,         directions_.data(), headers_.data(),
                           candidates_.view(), offers_.data(),     thresholds_.data()};
    backend_.launch(kernel, {count_, kernel.scratch_bytes(), 8 * keep_});
  }

  /// The rows that were not priced score at most `rest`, by request.
  [[nodiscard]] Offers offers(const std::vector<double>& rest) const {
    const std::vector<WorkingSetHeader> headers = headers_.download();
    const std::vector<KeyedRow> rows = offers_.download();
    Offers offers;
    for (std::size_t i = 0; i < headers.size(); ++i) {
      offers.add(std::max(headers[i].bound, rest[i]),
                 std::span(rows).subspan(i * keep_, headers[i].size));
    }
    return offers;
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
  Buffer<KeyedRow> offers_;
  ListBuffers candidates_;
};

Pricer::Pricer(const PricedRows& rows)
    : rows_(rows),
      streams_(std::ranges::max(rows.data().ranks().collect(rows.streams() ? 1 : 0)) == 1),
      least_room_(std::ranges::min(
          rows.data().ranks().collect(rows.backend().budget().bytes_for(Share::whole)))),
      service_(rows.data().ranks(),
               [this](const std::vector<Message>& questions) { return answer(questions); }) {}

std::size_t Pricer::request_bytes(int keep) const {
  return rows_.data().ranks().size() *
         (3 * sizeof(float) * rows_.width() + sizeof(KeyedRow) * keep + sizeof(WorkingSetHeader) +
          ListBuffers::bytes_per_query(rows_.backend(), rows_.width(), keep));
}

Offers Pricer::offer(const Requests& requests, std::function<void(double)> progress) {
  progress_ = std::move(progress);
  std::vector<Offers> parts(rows_.data().ranks().size());
  if (parts.size() == 1) {
    parts.front() = own_offers(requests);
  } else {
    ask_ranks(requests, parts);
  }
  progress_ = nullptr;
  return Offers::best_of(parts, requests);
}

void Pricer::ask_ranks(const Requests& requests, std::vector<Offers>& parts) const {
  const std::size_t size = rows_.backend().part_size(
      std::ssize(requests.each), least_room_ / 3 / request_bytes(requests.keep));
  for (std::size_t first = 0; first < requests.size(); first += size) {
    const Requests some = requests.part(first, size);
    std::vector<Message> messages(parts.size(), some.packed());
    messages = requests.thorough ? service_.ask_last(std::move(messages))
                                 : service_.ask(std::move(messages));
    for (std::size_t rank = 0; rank < parts.size(); ++rank) {
      const Offers offers = Offers::unpack(messages[rank]);
      for (std::size_t i = 0; i < some.size(); ++i) parts[rank].add(offers.bounds[i], offers.of(i));
    }
  }
}

std::vector<Message> Pricer::answer(const std::vector<Message>& questions) {
  Requests all{.width = rows_.width()};
  std::vector<std::size_t> ends;
  for (const Message& question : questions) {
    if (!question.empty()) all.add(question);
    ends.push_back(all.size());
  }
  // A shard is likely to have its share of the best rows, and a few more are enough to go on with.
  const double share =
      static_cast<double>(rows_.data().own().count) / static_cast<double>(rows_.rows());
  const auto most = static_cast<std::size_t>(share * all.keep + 8);
  // A proof of optimality, unlike a verdict, needs a list that holds the whole corral.
  if (all.quota < all.keep) all.keep = std::min(all.keep, static_cast<int>(most));
  all.quota = std::min(all.quota, static_cast<int>(share * all.quota) + 2);
  const Offers offers = own_offers(all);

  std::vector<Message> replies(questions.size());
  for (std::size_t rank = 0, i = 0; rank < questions.size(); ++rank) {
    Offers part;
    for (; i < ends[rank]; ++i) {
      part.add(offers.bounds[i], offers.of(i).first(std::min(offers.of(i).size(), most)));
    }
    if (!questions[rank].empty()) replies[rank] = part.packed();
  }
  return replies;
}

Offers Pricer::own_offers(const Requests& requests) {
  std::vector<double> rest(requests.size(), -infinity);
  if (!rows_.streams() || !requests.thorough) {
    Market market(rows_.backend(), requests);
    for (const PricedRows::Block& block : rows_.blocks()) market.price(block);
    if (learnt_) market.price(*learnt_);
    if (rows_.streams()) {
      std::ranges::fill(rest, rows_.streamed_norm() * (1 + 1e-12) + rows_.rounding());
    }
    return market.offers(rest);
  }
  Offers offers;
  {
    Market market(rows_.backend(), requests);
    if (std::ssize(requests.each) < rows_.width() + 64) {
      rest = sift(market, requests);
    } else {
      in_pass(rows_.row_bytes(), [&](const RowBlock& rows) { market.price(rows_.prepare(rows)); });
    }
    offers = market.offers(rest);
  }
  learn(requests, offers);
  return offers;
}

void Pricer::in_pass(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use) const {
  const Dataset& data = rows_.data();
  data.in_slices(2 * row_bytes, [&](const RowBlock& rows) {
    use(rows);
    if (progress_) progress_(data.share_done(rows));
  });
}

// A few requests cost less to score than a row costs to prepare, so only the rows that come near a
// request's threshold are prepared.
std::vector<double> Pricer::sift(Market& market, const Requests& requests) const {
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
    if (!near.empty()) market.price(rows_.prepare(std::exchange(near, {})));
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

void Pricer::learn(const Requests& requests, const Offers& offers) {
  const std::size_t most = rows_.blocks().front().view.count / 2;
  // The best row of each request that failed, then the second best, and then the older rows.
  std::set<std::int64_t> wanted;
  for (std::size_t place = 0; std::cmp_less(place, requests.keep); ++place) {
    for (std::size_t i = 0; i < requests.size() && wanted.size() < most; ++i) {
      const std::span<const KeyedRow> offer = offers.of(i);
      if (place >= offer.size() || -offer[0].key <= requests.each[i].target) continue;
      if (!rows_.keeps(offer[place].row)) wanted.insert(offer[place].row);
    }
  }
  for (const std::int64_t row : learnt_rows_) {
    if (wanted.size() < most) wanted.insert(row);
  }
  std::vector<std::int64_t> rows(wanted.begin(), wanted.end());
  if (rows == learnt_rows_) return;
  learnt_.reset();
  learnt_ = rows_.prepare(rows);
  learnt_rows_ = std::move(rows);
}

}  // namespace hullscope::detail
