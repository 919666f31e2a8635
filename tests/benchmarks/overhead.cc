// Times what the host does around the kernels. Run it in an optimized build, on an idle machine.
#include <lazuli/lazuli.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

using lazuli::Tensor;

// Prints the median over batches, divided by the number of `units` in one run of the work.
template <typename Work>
void report(const char* name, int units, Work work) {
  constexpr int kBatches = 200;
  constexpr int kRunsPerBatch = 200;
  std::vector<double> times;
  for (int batch = 0; batch < kBatches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < kRunsPerBatch; ++run) work();
    times.push_back(
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::printf("%-44s %6.0f ns\n", name, times[kBatches / 2] / kRunsPerBatch / units);
}

Tensor chain(const Tensor& x, const Tensor& y) { return ((x - y) * y + x).abs(); }

}  // namespace

int main() {
  const Tensor x = lazuli::tensor(std::vector<float>(64, 1));
  const Tensor y = lazuli::tensor(std::vector<float>(64, 2));
  const auto compiled = lazuli::compile(chain);
  int64_t step = 0;

  report("make and drop a view", 1, [&] { x.narrow(0, 1, 8); });
  report("record and drop an op", 4, [&] { chain(x, y); });
  report("record and drop an op with a host scalar", 4, [&] { (x * 2 + 1) * 3 - 4; });
  report("record and evaluate 4 ops", 1, [&] { lazuli::eval({chain(x, y)}); });
  report("the same on a view of changing offset", 1,
         [&] { lazuli::eval({chain(x.narrow(0, ++step % 32, 32), y.narrow(0, 0, 32))}); });
  report("call the 4 ops through compile()", 1, [&] { compiled(x, y); });
}
