// Trains a graph attention network on 8 graphs, to an accuracy above 95% on one that it has not seen.
#include "model.h"

int main() {
  constexpr int kGraphs = 8;
  const gat::Graph batch = gat::planted_partitions(0, kGraphs);
  const gat::Graph test = gat::planted_partitions(kGraphs, 1);
  const lazuli::NamedTensors weights = gat::initial_weights();
  lazuli::Adam adam(weights, {.learning_rate = 0.01});

  for (int step = 1; step <= 60; ++step) {
    const auto [loss, gradients] = gat::loss_and_gradients(weights, batch);
    adam.step(gradients);
    if (step == 1 || step % 10 == 0) gat::print_progress(step, loss, weights, test);
  }
}
