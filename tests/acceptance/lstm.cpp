// The LSTM layer against a plain loop, and its gradients against that loop's.
#include <weft/weft.hpp>

#include <array>
#include <complex>
#include <vector>

#include "check.hpp"

using Complex = std::complex<double>;
using Operands = std::array<std::vector<Complex>, 3>;  // inputs, kernel and bias

/// The outputs, time first. A tiny imaginary part of an operand comes out as a derivative with every digit right.
std::vector<Complex> plain_lstm(const Operands& operands, int batch, int depth, int units) {
  const Complex *x = operands[0].data(), *kernel = operands[1].data();
  const auto sigmoid = [](Complex z) { return 1.0 / (1.0 + std::exp(-z)); };
  const int rows = static_cast<int>(operands[0].size()) / depth;
  std::vector<Complex> h(static_cast<std::size_t>(rows) * units), c = h;
  for (int row = 0; row < rows; ++row) {
    const int before = (row - batch) * units;
    std::vector<Complex> gates = operands[2];
    for (int k = 0; k < (row < batch ? depth : depth + units); ++k) {
      const Complex source = k < depth ? x[row * depth + k] : h[before + k - depth];
      for (int j = 0; j < 4 * units; ++j) gates[j] += source * kernel[k * 4 * units + j];
    }
    for (int j = 0; j < units; ++j) {
      const Complex kept = row < batch ? 0.0 : sigmoid(gates[2 * units + j] + 1.0) * c[before + j];
      c[row * units + j] = kept + sigmoid(gates[j]) * std::tanh(gates[units + j]);
      h[row * units + j] = sigmoid(gates[3 * units + j]) * std::tanh(c[row * units + j]);
    }
  }
  return h;
}

template <class T> void layers_equal_a_loop() {
  Random random;
  for (const int units : {1, 3, 8, 17, 32, 37}) {
    FRESH_GRAPH;
    const int steps = 3, batch = units == 32 ? 40 : random.between(1, 9), depth = random.between(1, 6);
    set_case(8 * sizeof(T), " bits, ", batch, " x ", depth, " with ", units, " units");
    const auto x = weft::constant(random.array<T>({steps, batch, depth}));
    const auto y = weft::nn::dynamic_rnn(weft::rnn::LSTMCell(units), x, {.time_major = true}).outputs;
    const auto variables = weft::trainable_variables<T>();
    const std::vector<weft::Tensor<T>> sources{x, variables[0], variables[1]};
    const auto upstream = random.array<T>({steps, batch, units});
    weft::Session session({.threads = 1 + units % 3});
    for (const auto& variable : variables) session.run(variable.assign(random.array<T>(variable.shape(), -0.5, 0.5)));
    const auto values = session.run(sources);
    const auto slopes = session.run(weft::gradients(y, sources, {.grad_ys = {weft::constant(upstream)}}));

    const double tolerance = std::is_same_v<T, float> ? 1e-5 : 1e-12;
    for (std::size_t moved = 0; moved < 3; ++moved) {
      Operands operands;
      for (std::size_t i = 0; i < 3; ++i) operands[i].assign(values[i].data(), values[i].data() + values[i].size());
      const Doubles direction = random.array<double>(sources[moved].shape());
      constexpr double step = 1e-30;
      double slope = 0, wanted_slope = 0;
      for (std::size_t i = 0; i < direction.size(); ++i) {
        operands[moved][i].imag(step * direction.flat(i));
        slope += slopes[moved].flat(i) * direction.flat(i);
      }
      const std::vector<Complex> h = plain_lstm(operands, batch, depth, units);
      Doubles outputs = filled({steps, batch, units});
      for (std::size_t i = 0; i < h.size(); ++i) {
        outputs.flat(i) = h[i].real();
        wanted_slope += upstream.flat(i) * h[i].imag() / step;
      }
      CHECK(near(session.run(y), outputs, cancelling(tolerance)));
      CHECK(near(Doubles(slope), wanted_slope, cancelling(tolerance)));
    }
  }
}

int main() {
  layers_equal_a_loop<float>();
  layers_equal_a_loop<double>();
  return report();
}
