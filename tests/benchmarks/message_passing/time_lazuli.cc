// Lazuli's side of the benchmark that __init__.py describes. Usage: message_passing_benchmark REDUCE SECONDS
#include <lazuli/lazuli.h>
#include <lazuli/runtime/npy.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

namespace {

using lazuli::Tensor;
using Tensors = std::vector<Tensor>;

Tensor read_input(int number) {
  return Tensor(lazuli::read_npy("input" + std::to_string(number) + ".npy").value());
}

template <typename Work>
double median_microseconds(const Work& work, double seconds) {
  std::vector<double> times;
  while (times.size() < 3 || std::reduce(times.begin(), times.end()) < seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2] * 1e6;
}

int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stoll(word) * 1024;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: message_passing_benchmark REDUCE SECONDS\n";
    return 2;
  }
  const Tensors operands = {read_input(0), read_input(1)};
  const Tensor src = read_input(2);
  const Tensor dst = read_input(3);
  const Tensor gradient = read_input(4);
  const auto layer = [&](const Tensors& xy) {
    return lazuli::send_ue_recv(xy[0], xy[1], src, dst, "mul", argv[1]);
  };
  const auto step = [&] {
    const auto [result, pull_back] = lazuli::vjp(layer, operands);
    Tensors results = pull_back(gradient);
    results.insert(results.begin(), result);
    lazuli::eval(results);
    return results;
  };
  step();
  const double microseconds = median_microseconds(step, std::stod(argv[2]));

  lazuli::release_cached_memory();
  std::ofstream("/proc/self/clear_refs") << 5;  // Lowers the peak to the present size.
  const int64_t before = peak_resident_bytes();
  const Tensors results = step();
  int64_t extra_bytes = peak_resident_bytes() - before;
  for (size_t i = 0; i < results.size(); ++i) {
    extra_bytes -= results[i].nbytes();
    const absl::Status written =
        lazuli::write_npy("output" + std::to_string(i) + ".npy", results[i].to_array());
    if (!written.ok()) throw lazuli::Error(std::string(written.message()));
  }
  std::cout << microseconds << ' ' << extra_bytes << '\n';
}
