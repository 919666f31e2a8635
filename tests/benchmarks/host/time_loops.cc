// Times host loops as a user writes them: recording, cache look-up and execution all count.
// usage: loops_benchmark [SIZE_FACTOR]
// Prints a line for each loop: its name, the median microseconds of a step once warm, and the
// milliseconds that its first 200 steps took (compiles included). Writes the next step's result to NAME.f32.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>

#include "timing.h"

namespace {

using lz::Tensor;

void time_loop(const char* name, const std::function<Tensor(int64_t)>& step) {
  int64_t t = 0;
  const auto take_step = [&] { evaluate(step(t++)); };
  double first = 0;
  while (t < 200) first += microseconds_of(take_step);
  const std::vector<float> result = values_of(step(t++));
  std::ofstream(std::string(name) + ".f32", std::ios::binary)
      .write(reinterpret_cast<const char*>(result.data()), std::ssize(result) * sizeof(float));
  std::printf("%s %.2f %.1f\n", name, median_microseconds(0.4, take_step), first / 1e3);
}

void small_chain(int64_t n) {
  const Tensor x = noise({n});
  const Tensor y = noise({n});
  time_loop("small_chain", [&](int64_t) {
    return ((x.slice(0, 1, n) - x.slice(0, 0, n - 1)) * y.slice(0, 1, n) + 1).tanh().sum();
  });
}

void heat(const char* name, int64_t n) {
  Tensor u = noise({n, n});
  const auto block = [&](int64_t i, int64_t j) { return u.narrow(0, i, n - 2).narrow(1, j, n - 2); };
  time_loop(name, [&](int64_t) {
    block(1, 1).add_(0.2 * (block(0, 1) + block(2, 1) + block(1, 0) + block(1, 2) - 4 * block(1, 1)));
    return u;
  });
}

// The offsets change at every step, and each write is a sliver of its buffer.
void row_recurrence(int64_t rows) {
  Tensor table = noise({rows, 256});
  time_loop("row_recurrence", [&](int64_t t) {
    const Tensor previous = table.select(0, t % (rows - 1));
    table.select(0, t % (rows - 1) + 1).copy_((previous * 0.9 + 0.3).tanh() - previous.mean());
    return table;
  });
}

// The scalars change at every step, and named temporaries stay in scope.
void adam_schedule(int64_t n) {
  Tensor w = noise({n});
  Tensor m = lz::zeros({n});
  Tensor v = lz::zeros({n});
  const Tensor target = noise({n});
  time_loop("adam_schedule", [&](int64_t t) {
    const Tensor g = w - target * (1 + 0.01 * static_cast<double>(t));
    m.mul_(0.9).add_(g * 0.1);
    v.mul_(0.999).add_(g * g * 0.001);
    const Tensor m_hat = m / (1 - std::pow(0.9, t + 1));
    const Tensor v_hat = v / (1 - std::pow(0.999, t + 1));
    w.sub_(m_hat / (v_hat.sqrt() + 1e-3) * (0.01 / std::sqrt(t + 1)));
    evaluate(w, m, v);
    return w;
  });
}

// A size changes at every step.
void growing_attention(int64_t capacity) {
  Tensor keys = noise({8, capacity, 64});
  Tensor values = noise({8, capacity, 64});
  const Tensor tokens = noise({capacity, 8, 64});
  time_loop("growing_attention", [&](int64_t t) {
    const int64_t at = t % capacity;
    const Tensor token = tokens.select(0, at);
    keys.select(1, at).copy_(token * 0.5);
    values.select(1, at).copy_(token.tanh());
    const Tensor scores = token.unsqueeze(1).matmul(keys.narrow(1, 0, at + 1).transpose(1, 2)) / 8;
    return scores.softmax(-1).matmul(values.narrow(1, 0, at + 1));
  });
}

// The number of edges changes at every step.
void sampled_edges(int64_t nodes) {
  const int64_t most = nodes * 12;
  const Tensor x = noise({nodes, 32});
  const Tensor weight = noise({most, 1});
  const Tensor src = indices(most, nodes);
  const Tensor dst = indices(most, nodes);
  time_loop("sampled_edges", [&](int64_t t) {
    const int64_t edges = most - t * 37 % (most / 2);
    const Tensor messages = x.index_select(0, src.narrow(0, 0, edges)) * weight.narrow(0, 0, edges);
    const Tensor out = lz::zeros({nodes, 32}).index_add_(0, dst.narrow(0, 0, edges), messages).relu();
    evaluate(out);
    return out;
  });
}

}  // namespace

int main(int argc, char** argv) {
  const double factor = argc > 1 ? std::stod(argv[1]) : 1;
  const auto scaled = [&](double size) { return static_cast<int64_t>(size * factor); };
  small_chain(scaled(64));
  heat("heat_small", scaled(48));
  heat("heat_large", scaled(1000));
  row_recurrence(scaled(20000));
  adam_schedule(scaled(200000));
  growing_attention(scaled(512));
  sampled_edges(scaled(4000));
}
