#include <functional>

#include "examples/gat/model.h"
#include "lazuli/mpi.h"
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

// In f64, since Adam magnifies the rounding errors of gradients that are nearly 0.
NamedTensors trained_on(gat::Graph graph, const std::function<NamedTensors(const NamedTensors&)>& share) {
  graph.features = graph.features.to(kFloat64);
  NamedTensors weights = gat::initial_weights();
  for (auto& [name, weight] : weights) weight = weight.to(kFloat64);
  eval(graph.features);
  eval(lazy::tensors_in(weights));
  Adam adam(weights, {.learning_rate = 0.01});
  for (int step = 0; step < 5; ++step) adam.step(share(gat::loss_and_gradients(weights, graph).second));
  return weights;
}

double distance_between(const Tensor& a, const Tensor& b) { return (a - b).abs().max().item<double>(); }

TEST(DataParallelTest, TwoRanksReachTheWeightsOfOneRankOnTheWholeBatch) {
  const NamedTensors alone = trained_on(gat::planted_partitions(0, 2), std::identity());
  const NamedTensors together =
      trained_on(gat::planted_partitions(mpi::rank(), 1),
                 [](const NamedTensors& own) { return mpi::all_reduce(own, "mean"); });
  const NamedTensors initial = gat::initial_weights();
  for (const auto& [name, weight] : together) {
    EXPECT_GT(distance_between(weight, initial.at(name)), 0.01) << name;
    EXPECT_LT(distance_between(weight, alone.at(name)), 1e-9) << name;
    EXPECT_EQ(distance_between(weight, mpi::broadcast(weight)), 0) << name;
  }
}

}  // namespace
}  // namespace lazuli::test
