// Measures a square through the installed package, with the per-row results in its own buffers.

#include <array>
#include <cmath>
#include <cstdio>
#include <hullscope/hullscope.hpp>

namespace {

bool check(bool holds, const char* claim) {
  if (!holds) std::fprintf(stderr, "failed: %s\n", claim);
  return holds;
}

bool is_refused(hullscope::Context& context, hullscope::MatrixView rows) {
  try {
    hullscope::intrinsic_dimension(context, rows);
    return false;
  } catch (const hullscope::InvalidInput&) {
    return true;
  }
}

}  // namespace

int main() {
  using hullscope::Status;
  const std::array<double, 8> corners{0, 0, 2, 0, 0, 2, 2, 2};
  const std::array<float, 4> queries{1, 1, 5, 6};
  const hullscope::MatrixView square(corners.data(), 4, 2);
  hullscope::Context context;

  std::array status{Status::undecided, Status::undecided};
  std::array<double, 2> distances{-1, -1};
  hullscope::MembershipOptions options;
  options.distances = true;
  options.status_out = {status.data(), 2};
  options.distances_out = {distances.data(), 2};
  const auto result = hullscope::hull_membership(context, square, {queries.data(), 2, 2}, options);
  const double area = std::exp(hullscope::hull_volume(context, square).log_volume);

  const bool sound =
      check(status == std::array{Status::inside, Status::outside}, "the verdicts are right") &&
      check(distances[0] == 0 && std::abs(distances[1] - 5) < 1e-6, "the distances are 0 and 5") &&
      check(result.status.empty() && result.distances.empty(), "the result holds no copies") &&
      check(hullscope::to_json(result).starts_with(R"({"probability":0.5,)"), "half are inside") &&
      check(std::abs(area - 4) < 1e-9, "the area is 4") &&
      check(is_refused(context, square), "k = 20 on four rows throws InvalidInput");
  return sound ? 0 : 1;
}
