#include "host/hull/exact_pricing.hpp"

#include <algorithm>

#include "host/frame/affine_map.hpp"
#include "host/hull/pricer.hpp"

namespace hullscope::detail {
namespace {

constexpr std::size_t buckets = PriceDifferences::buckets;

template <class T>
Buffer<T> upload_part(Backend& backend, const std::vector<T>& values, std::size_t first,
                      std::size_t count) {
  Buffer<T> part(backend, count);
  part.upload(std::span(values).subspan(first, count));
  return part;
}

/// The buckets of the requests among this rank's rows.
std::vector<HighestRow> price_own_rows(const Dataset& data, const ExactRequests& requests,
                                       const std::vector<double>& tolerances,
                                       PriceDifferences kernel) {
  Backend& backend = data.backend();
  const std::size_t width = data.width();
  const std::size_t total = requests.excluded_rows.size();
  const std::size_t size =
      backend.batch_size(std::ssize(requests.excluded_rows),
                         4 * sizeof(double) * width + 2 * sizeof(HighestRow) * buckets);
  const Mapper widen(backend, AffineMap::identity(data.width()));
  const Buffer<double> column_tolerances(backend, tolerances);
  std::vector<HighestRow> found(total * buckets);
  for (std::size_t first = 0; first < total; first += size) {
    const std::size_t count = std::min(size, total - first);
    const Buffer queries = upload_part(backend, requests.queries, first * width, count * width);
    const Buffer normals = upload_part(backend, requests.normals, first * width, count * width);
    const Buffer excluded = upload_part(backend, requests.excluded_rows, first, count);
    const Buffer margins = upload_part(backend, requests.least_margins, first, count);
    const Buffer highest = upload_part(backend, found, first * buckets, count * buckets);
    data.in_slices(6 * sizeof(double) * width, [&](const RowBlock& rows) {
      // Every request reads a piece, so it should stay in the cache.
      const int piece = widen.piece_rows(rows.count);
      const Buffer<double> by_row(backend, piece * width);
      const Buffer<double> by_column(backend, piece * width);
      for (int done = 0; done < rows.count; done += piece) {
        const RowBlock part = slice(rows, done, std::min(piece, rows.count - done));
        widen.apply(part, {.exact = by_row.data()});
        backend.launch(GatherRows{by_row.data(), sizeof(double), part.count, 1, part.width, nullptr,
                                  by_column.data()},
                       {part.width, 0, part.count});
        kernel = {by_column.data(),         part.count,     part.width,      part.first,
                  queries.data(),           normals.data(), excluded.data(), margins.data(),
                  column_tolerances.data(), kernel.slack,   kernel.relative, highest.data()};
        backend.launch(kernel, {static_cast<std::int64_t>(count), PriceDifferences::scratch_bytes,
                                PriceDifferences::buckets});
        backend.monitor().poll();
      }
    });
    backend.copy(&found[first * buckets], highest.data(), sizeof(HighestRow) * highest.size());
  }
  return found;
}

}  // namespace

std::vector<HighestRow> price_exactly(const Dataset& data, const ExactRequests& requests,
                                      const std::vector<double>& tolerances,
                                      PriceDifferences rule) {
  const auto price_own = [&](const ExactRequests& asked) {
    return price_own_rows(data, asked, tolerances, rule);
  };
  const auto* remote = dynamic_cast<const RemotePricing*>(data.source().get());
  return remote != nullptr ? remote->price_everywhere(requests, price_own) : price_own(requests);
}

}  // namespace hullscope::detail
