// A training loop of the program's own, which calls the library once an epoch. A network with one
// hidden layer learns the sign of the product of two of its eight inputs. As it learns to ignore
// the other six, the dimension of its hidden layer falls.

#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <hullscope/hullscope.hpp>
#include <random>
#include <vector>

namespace {

constexpr int inputs = 8;
constexpr int width = 16;
using Input = std::array<float, inputs>;
using Hidden = std::array<float, width>;

std::vector<Input> draw(int count, float deviation, std::mt19937& random) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<Input> rows(count);
  for (Input& row : rows) {
    for (float& value : row) value = normal(random);
  }
  return rows;
}

class Network {
 public:
  explicit Network(std::mt19937& random) : first_(draw(width, 0.3F, random)) {}

  [[nodiscard]] Hidden hidden(const Input& x) const {
    Hidden units{};
    for (int unit = 0; unit < width; ++unit) {
      for (int i = 0; i < inputs; ++i) units[unit] += first_[unit][i] * x[i];
      units[unit] = std::fmax(units[unit], 0.0F);
    }
    return units;
  }

  /// One step of gradient descent on the logistic loss, with weight decay. It returns that loss.
  float step(const Input& x) {
    constexpr float rate = 0.02F;
    constexpr float decay = 0.005F;
    const Hidden units = hidden(x);
    const float label = x[0] * x[1] > 0 ? 1 : -1;
    float score = 0;
    for (int unit = 0; unit < width; ++unit) score += second_[unit] * units[unit];
    const float slope = -label / (1 + std::exp(label * score));
    for (int unit = 0; unit < width; ++unit) {
      const float back = units[unit] > 0 ? slope * second_[unit] : 0;
      for (int i = 0; i < inputs; ++i)
        first_[unit][i] -= rate * (back * x[i] + decay * first_[unit][i]);
      second_[unit] -= rate * (slope * units[unit] + decay * second_[unit]);
    }
    return std::log1p(std::exp(-label * score));
  }

 private:
  std::vector<Input> first_;
  Hidden second_{};
};

/// The hidden layer's outputs, one row after another.
std::vector<float> embed(const Network& network, const std::vector<Input>& rows) {
  std::vector<float> values;
  for (const Input& row : rows) {
    const Hidden units = network.hidden(row);
    values.insert(values.end(), units.begin(), units.end());
  }
  return values;
}

void measure(hullscope::Context& context, const std::vector<float>& train,
             const std::vector<float>& test) {
  // The views point into the program's own buffers, and the measures share one preparation.
  hullscope::Reference reference(context, {train.data(), std::ssize(train) / width, width});
  const double dimension = reference.intrinsic_dimension().value;
  const double ratio = reference.spectrum().participation_ratio;
  const double probability =
      reference.hull_membership({test.data(), std::ssize(test) / width, width}).probability;
  std::printf("dimension %.2f, participation ratio %.2f, interpolation probability %.2f\n",
              dimension, ratio, probability);
}

}  // namespace

int main() try {
  std::mt19937 random(0);
  const std::vector<Input> train = draw(2000, 1, random);
  const std::vector<Input> test = draw(200, 1, random);
  Network network(random);
  // One context serves the whole run, so its threads and any GPU are set up only once.
  hullscope::Context context;
  std::printf("before training: ");
  measure(context, embed(network, train), embed(network, test));
  for (int epoch = 0; epoch < 8; ++epoch) {
    double loss = 0;
    for (const Input& row : train) loss += network.step(row);
    std::printf("epoch %d: loss %.3f, ", epoch, loss / static_cast<double>(train.size()));
    measure(context, embed(network, train), embed(network, test));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
