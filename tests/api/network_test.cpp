// The layers as a C++ caller reads them. tests/python/test_network.py has the hard cases.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "hullscope/errors.hpp"
#include "hullscope/interpolation.hpp"

namespace hullscope::test {
namespace {

std::vector<double> evaluate(const Network& network, std::vector<double> values) {
  for (const Layer& layer : network.layers) {
    std::vector<double> sums = layer.biases;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
      const std::size_t source = layer.sources.empty() ? i % layer.fan_in : layer.sources.at(i);
      sums.at(i / layer.fan_in) += layer.weights[i] * values.at(source);
    }
    for (double& sum : sums) sum = layer.relu ? std::max(sum, 0.0) : sum;
    values = sums;
  }
  return values;
}

TEST(Network, EqualsTheInterpolantOnALattice) {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> uniform(0, 3);
  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < 64; ++row) {
    for (const int shift : {0, 2, 4}) x.push_back(row >> shift & 3);
    y.push_back(uniform(random));
  }
  Context context;
  SimplexInterpolator model(context, {x.data(), 64, 3}, {y.data(), 64, 1});
  const Network network = model.to_network();
  for (int i = 0; i < 50; ++i) {
    const std::vector query{uniform(random), uniform(random), i % 2 == 0 ? 1 : uniform(random)};
    EXPECT_NEAR(evaluate(network, query).at(0), model.predict({query.data(), 1, 3}).values.at(0),
                1e-12);
  }
  const std::int64_t simplices = std::ssize(network.simplices) / 4;
  EXPECT_THROW((void)model.to_network({.max_simplices = simplices - 1}), InvalidInput);
}

}  // namespace
}  // namespace hullscope::test
