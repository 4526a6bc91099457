#include <cub/device/device_radix_sort.cuh>

#include "cuda/scan/products.hpp"
#include "host/backend/buffer.hpp"

namespace hullscope::detail {

void sort_keys(Backend& backend, const Gpu& gpu, const OrderKey* keys, OrderKey* sorted,
               int count) {
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, count, order_row_bits, 64,
                                         gpu.stream),
          "sorting rows");
  };
  sort(nullptr);
  sort(Buffer<std::byte>(backend, bytes).data());
}

}  // namespace hullscope::detail
