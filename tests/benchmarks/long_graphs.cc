// Records and evaluates a long graph, so that long_graphs.py can measure what that costs.
// usage: long_graphs_benchmark [FORM NODES eager|compiled]
// Without arguments, lists the forms.
#include <lazuli/lazuli.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

namespace {

using lazuli::Tensor;

constexpr int64_t kRows = 4096;
constexpr int64_t kColumns = 50;

struct Form {
  const char* name;
  int nodes_per_step;
  Tensor (*step)(const Tensor& x, int64_t i);
};

// A number that differs at each step, so that no two steps are the same.
double weight(int64_t i) { return 0.5 + 1e-5 * static_cast<double>(i); }

const Form kForms[] = {
    {"chain", 3, [](const Tensor& x, int64_t i) { return (x * weight(i) - 1).abs(); }},
    {"diamonds", 4, [](const Tensor& x, int64_t i) { return x.tanh() * weight(i) - x.relu(); }},
    {"shifted_diamonds", 4,
     [](const Tensor& x, int64_t i) { return (x + x.roll(1 + i % 7, 0)) * weight(i); }},
    {"reduced_diamonds", 4, [](const Tensor& x, int64_t i) { return x - x.amax(1, true) * weight(i); }},
    {"row_writes", 5,
     [](const Tensor& x, int64_t i) {
       x[(i + 1) % kRows].add_(x[i % kRows] * weight(i));
       return x;
     }},
    {"element_writes", 4,
     [](const Tensor& x, int64_t i) {
       x[i % kRows][i % kColumns].fill_(weight(i));
       return x;
     }},
    {"overlapping_writes", 4,
     [](const Tensor& x, int64_t i) {
       x.narrow(0, i % (kRows - 8), 8).mul_(weight(i));
       return x;
     }},
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    for (const Form& form : kForms) std::puts(form.name);
    return 0;
  }
  const std::span words(arguments, count);
  const auto* form = std::ranges::find(kForms, std::string_view(words[1]), &Form::name);
  if (form == std::end(kForms)) return 1;
  const int64_t steps = std::strtol(words[2], nullptr, 10) / form->nodes_per_step;
  const auto graph = [&](const Tensor& start) {
    Tensor x = start.clone();
    for (int64_t i = 0; i < steps; ++i) x = form->step(x, i);
    return x;
  };
  const Tensor start = lazuli::tensor(std::vector<float>(kRows * kColumns, 1)).view({kRows, kColumns});
  lazuli::eval({std::string_view(words[3]) == "compiled" ? lazuli::compile(graph)(start) : graph(start)});
}
