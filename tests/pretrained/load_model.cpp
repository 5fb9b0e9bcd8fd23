// Loads STEM.onnx and runs it so many times from STEM.inputs.npz, on one thread, and prints what loading.py compares.
#include <weft/io/npz.hpp>
#include <weft/model.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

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
  if (argc != 3) throw std::invalid_argument("usage: load_model STEM RUNS");
  const std::string stem = argv[1];
  std::vector<double> runs(std::stoul(argv[2]));
  weft::io::NamedArrays inputs = weft::io::read_npz(stem + ".inputs.npz");
  const double before = peak_bytes();
  Clock::time_point start = Clock::now();
  const auto lap = [&] {
    return std::chrono::duration<double>(Clock::now() - std::exchange(start, Clock::now())).count();
  };

  const weft::Model model = weft::import_model(stem + ".onnx");
  weft::Session session({.threads = 1});
  std::cout << lap() << ' ' << peak_bytes() - before << ' ';
  for (double& seconds : runs) {
    lap();
    weft::io::NamedArrays outputs = weft::run_model(session, model, inputs);
    seconds = lap();
    for (auto& [name, array] : inputs) {
      if (const auto next = outputs.find("next_" + name); next != outputs.end()) array = std::move(next->second);
    }
  }
  const double first = runs.at(0);
  std::ranges::sort(runs);
  std::cout << first << ' ' << runs[runs.size() / 2] << ' ' << peak_bytes() - before << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
