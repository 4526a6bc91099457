#pragma once

#include <memory>

#include "tests/internal/mock/mock_device.hpp"

namespace hullscope::test {

/// A brute-force scanner that takes every liberty in its contract. It multiplies in float16, then
/// pushes scores to the edges of its `ScanError`; it lists nothing below a threshold; it stops as
/// soon as it has a quota; and it gives up on `MockOptions::overflow_share` of the queries.
std::unique_ptr<detail::Scanner> make_mock_scanner(MockDevice& device,
                                                   const detail::ScanRows& rows);

}  // namespace hullscope::test
