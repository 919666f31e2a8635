// Views, arithmetic and a reduction run as one fused kernel.
#include <lazuli/lazuli.h>

#include <chrono>
#include <iostream>

namespace lz = lazuli;

namespace {

// How steep each row is, on average.
lz::Tensor roughness(const lz::Tensor& x) {
  const lz::Tensor slope = x.slice(1, 1) - x.slice(1, 0, -1);
  return (slope * slope).tanh().mean(1);
}

}  // namespace

int main() {
  const lz::Tensor x = lz::arange(4 * 100'000).view({4, -1}).to(lz::kFloat32).sqrt().mul(200).sin();
  lz::eval({x});
  std::cout << "result:  " << roughness(x) << '\n';

  constexpr int kRuns = 100;
  const lz::Stats before = lz::stats();
  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < kRuns; ++run) lz::eval({roughness(x)});
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  const lz::Stats work = lz::stats() - before;

  std::cout << "kernels: " << work.kernels_run / kRuns << " a run, and " << work.compiles
            << " more compiles in " << kRuns << " runs\n"
            << "time:    " << time.count() / kRuns << " us a run, for " << x.numel() << " elements\n";
}
