#include "tests/support/certificates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <vector>

#include "tests/support/principal_axes.hpp"

namespace hullscope::test {
namespace {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// How far a coordinate of an inside query may be from the weighted rows: a share of the size of
/// the query and of those rows, and an amount that does not depend on them.
struct Allowance {
  double relative = 0;
  double absolute = 0;
};

bool float32_holds(Row values) {
  return std::ranges::all_of(values,
                             [](double value) { return value == static_cast<float>(value); });
}

/// Two roundings of each value, and 2^-42 of it for the arithmetic. Flat rows may also differ by
/// their noise, which here is at most that of six decimal digits, and projected ones by the
/// `tolerance`, since a vector of whitened length t is at most t deviations long in any coordinate.
std::vector<Allowance> allowances(const Matrix& train, const Matrix& test,
                                  const MembershipResult& result, bool lenient) {
  const Matrix columns = transposed(train);
  const Matrix test_columns = transposed(test);
  std::vector<Allowance> allowed;
  for (int c = 0; c < train.columns; ++c) {
    const bool single = float32_holds(columns.row(c)) || float32_holds(test_columns.row(c));
    Allowance& allowance = allowed.emplace_back(Allowance{(single ? 0x1p-23 : 0) + 0x1.1p-42});
    const auto [least, most] = std::ranges::minmax(columns.row(c));
    if (result.rank < train.columns) allowance.absolute = 2e-5 * std::max(-least, most);
    if (result.components || lenient) {
      allowance.absolute += result.tolerance * radius(transposed(slice(columns, c, 1)));
    }
  }
  return allowed;
}

std::string weights_fault(const Matrix& train, Row query, const Certificate& certificate, int rank,
                          const std::vector<Allowance>& allowed) {
  const std::vector<double>& weights = certificate.weights;
  if (weights.size() != certificate.indices.size()) return "rows and weights differ in number";
  if (std::ssize(weights) > rank + 1) return text(weights.size(), " weights at rank ", rank);
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  if (!(std::abs(total - 1) < 1e-12)) return text("the weights sum to 1 + ", total - 1);
  std::vector<long double> residual(train.columns);
  std::vector<double> size(train.columns);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const std::int64_t row = certificate.indices[i];
    if (row < 0 || row >= train.rows) return text("there is no training row ", row);
    if (!(weights[i] > 0)) return text("a weight is ", weights[i]);
    for (int c = 0; c < train.columns; ++c) {
      residual[c] += weights[i] * (static_cast<long double>(train(row, c)) - query[c]);
      size[c] += weights[i] * (std::abs(train(row, c)) + std::abs(query[c]));
    }
  }
  for (int c = 0; c < train.columns; ++c) {
    const double limit = allowed[c].relative * size[c] + allowed[c].absolute;
    if (std::abs(residual[c]) <= limit) continue;
    return text("coordinate ", c, " is off by ", residual[c], ", beyond ", limit);
  }
  return "";
}

std::string hyperplane_fault(const Matrix& train, Row query, const Certificate& certificate) {
  const std::vector<double>& normal = certificate.normal;
  if (normal.size() != query.size()) return text("the normal has ", normal.size(), " coordinates");
  if (!(std::abs(dot(normal, normal) - 1) < 1e-12)) return "the normal is not a unit vector";
  const auto height = [&](Row point) {
    long double sum = 0;
    for (std::size_t c = 0; c < normal.size(); ++c) {
      sum += static_cast<long double>(normal[c]) * point[c];
    }
    return sum - certificate.offset;
  };
  if (!(height(query) > 0)) return text("the query's height over the plane is ", height(query));
  for (int i = 0; i < train.rows; ++i) {
    if (height(train.row(i)) < 0) continue;
    return text("training row ", i, " is over the plane by ", height(train.row(i)));
  }
  return "";
}

}  // namespace

std::string certificate_fault(const Matrix& train, const Matrix& test,
                              const MembershipResult& result, bool lenient) {
  if (std::ssize(result.status) != test.rows || std::ssize(result.certificates) != test.rows) {
    return "there is not one verdict and one certificate per query";
  }
  Matrix measured_train = train;
  Matrix measured_test = test;
  if (result.components) {
    const PrincipalAxes principal(train, result.rank);
    measured_train = principal.project(train);
    measured_test = principal.project(test);
  }
  const std::vector<Allowance> allowed = allowances(measured_train, measured_test, result, lenient);
  for (int q = 0; q < test.rows; ++q) {
    const Certificate& certificate = result.certificates[q];
    std::string fault = "undecided";
    if (result.status[q] == Status::inside) {
      fault =
          weights_fault(measured_train, measured_test.row(q), certificate, result.rank, allowed);
    } else if (result.status[q] == Status::outside) {
      fault = hyperplane_fault(train, test.row(q), certificate);
    }
    if (!fault.empty()) return text("query ", q, ": ", fault);
  }
  return "";
}

}  // namespace hullscope::test
