// Loads STEM.onnx and runs it on STEM.inputs.npz, on one thread, and prints what loading.py compares.
#include <weft/io/npz.hpp>
#include <weft/model.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>

namespace {

/// From Linux's own count. That of getrusage starts at the peak of the parent process.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

}  // namespace

int main(int argc, char** argv) try {
  using Clock = std::chrono::steady_clock;
  const std::string stem = argc == 2 ? argv[1] : "";
  const weft::io::NamedArrays inputs = weft::io::read_npz(stem + ".inputs.npz");
  const double before = peak_bytes();
  Clock::time_point start = Clock::now();
  const auto lap = [&] {
    return std::chrono::duration<double>(Clock::now() - std::exchange(start, Clock::now())).count();
  };

  const weft::Model model = weft::import_model(stem + ".onnx");
  weft::Session session({.threads = 1});
  std::cout << lap() << ' ' << peak_bytes() - before << ' ';
  weft::run_model(session, model, inputs);
  const double first = lap();
  double fastest = first;
  for (int i = 0; i < 5; ++i) {
    weft::run_model(session, model, inputs);
    fastest = std::min(fastest, lap());
  }
  std::cout << first << ' ' << fastest << ' ' << peak_bytes() - before << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
