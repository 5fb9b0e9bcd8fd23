// Times `matmul` beside OpenBLAS on one thread, over square, thin and odd shapes.
#include <cblas.h>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "data.hpp"
#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

struct Product {
  int m, n, k;
  bool transpose_a = false, transpose_b = false;
};

template <class T> void openblas(const Product& p, const T* a, const T* b, T* c) {
  const auto gemm = std::get<std::is_same_v<T, float> ? 0 : 1>(std::tuple{&cblas_sgemm, &cblas_dgemm});
  gemm(CblasRowMajor, p.transpose_a ? CblasTrans : CblasNoTrans, p.transpose_b ? CblasTrans : CblasNoTrans, p.m, p.n,
       p.k, 1, a, p.transpose_a ? p.m : p.k, b, p.transpose_b ? p.k : p.n, 0, c, p.n);
}

/// weft's speed as a multiple of OpenBLAS's. The two take turns, and each one's best turn counts.
template <class T> double compare(const Product& p) {
  const weft::Graph graph;
  const auto as_default = graph.as_default();
  const auto a = weft::placeholder<T>(p.transpose_a ? weft::Shape{p.k, p.m} : weft::Shape{p.m, p.k});
  const auto b = weft::placeholder<T>(p.transpose_b ? weft::Shape{p.n, p.k} : weft::Shape{p.k, p.n});
  weft::Session session({.threads = 1});
  const auto multiply = session.make_callable(weft::matmul(a, b, {p.transpose_a, p.transpose_b}), a, b);
  const auto random = [](std::size_t tensor, int rows, int columns) {
    const bench::Floats values =
        bench::uniform(tensor, {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns)});
    return std::vector<T>(values.begin(), values.end());
  };
  const std::vector<T> left = random(0, p.m, p.k), right = random(1, p.k, p.n);
  std::vector<T> ours = random(2, p.m, p.n), theirs = ours;

  const double operations = 2.0 * p.m * p.n * p.k;
  const int calls = static_cast<int>(std::clamp(1e8 / operations, 1.0, 300.0));
  const auto best_of = [&](double& best, const auto& call) {
    const bench::Stopwatch watch;
    for (int i = 0; i < calls; ++i) call();
    best = std::max(best, operations * calls / watch.seconds() / 1e9);
  };
  double our_speed = 0, their_speed = 0;
  for (int turn = 0; turn < 12; ++turn) {
    best_of(our_speed, [&] { multiply.run_into(ours, left, right); });
    best_of(their_speed, [&] { openblas(p, left.data(), right.data(), theirs.data()); });
  }
  if (!std::equal(ours.begin(), ours.end(), theirs.begin(), [](T x, T y) { return std::abs(x - y) < 1e-2; }))
    throw std::runtime_error("the products differ");
  std::printf("%-6s %5d %5d %5d %c%c  %6.1f  %6.1f  %5.2fx\n", std::is_same_v<T, float> ? "float" : "double", p.m, p.n,
              p.k, p.transpose_a ? 'T' : 'N', p.transpose_b ? 'T' : 'N', our_speed, their_speed,
              our_speed / their_speed);
  return our_speed / their_speed;
}

template <class T> void sweep() {
  const std::vector<Product> products{{32, 32, 32},
                                      {64, 64, 64},
                                      {128, 128, 128},
                                      {256, 256, 256},
                                      {512, 512, 512},
                                      {1024, 1024, 1024},
                                      {512, 512, 512, true},
                                      {512, 512, 512, false, true},
                                      {1, 512, 512},
                                      {512, 1, 512},
                                      {4, 512, 512},
                                      {1000, 10, 784},
                                      {784, 10, 100, true},
                                      {512, 512, 8},
                                      {16, 16, 4096},
                                      {4096, 64, 64},
                                      {128, 256, 784},
                                      {784, 256, 128, true},
                                      {128, 784, 256, false, true},
                                      {37, 53, 71},
                                      {127, 129, 131},
                                      {333, 555, 111},
                                      {255, 257, 509, true, true},
                                      {999, 1001, 67}};
  double logs = 0, least = INFINITY;
  for (const Product& product : products) {
    const double ratio = compare<T>(product);
    logs += std::log(ratio);
    least = std::min(least, ratio);
  }
  std::printf("geometric mean %.2fx, least %.2fx\n", std::exp(logs / static_cast<double>(products.size())), least);
}

void run(int argc, char** argv) {
  if (!example::Arguments("Times matmul beside OpenBLAS, in GFLOP/s on one thread.").parse(argc, argv)) return;
  openblas_set_num_threads(1);
  std::printf("%s\ndtype      m     n     k       weft  OpenBLAS\n", openblas_get_config());
  sweep<float>();
  sweep<double>();
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
