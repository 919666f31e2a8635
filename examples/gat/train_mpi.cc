// The training of train.cc, with the graphs shared out among the ranks:
//
//   mpirun -n 2 gat_mpi
#include <lazuli/mpi.h>

#include "model.h"

namespace mpi = lazuli::mpi;

int main() {
  constexpr int kGraphs = 8;
  if (kGraphs % mpi::world_size() != 0) {
    std::fprintf(stderr, "gat_mpi: %d ranks cannot share %d graphs evenly\n", mpi::world_size(), kGraphs);
    return 1;
  }
  const int share = kGraphs / mpi::world_size();
  const gat::Graph batch = gat::planted_partitions(mpi::rank() * share, share);
  const gat::Graph test = gat::planted_partitions(kGraphs, 1);
  const lazuli::NamedTensors weights = mpi::broadcast(gat::initial_weights());
  lazuli::Adam adam(weights, {.learning_rate = 0.01});

  for (int step = 1; step <= 60; ++step) {
    const auto [loss, gradients] = gat::loss_and_gradients(weights, batch);
    adam.step(mpi::all_reduce(gradients, "mean"));
    const lazuli::Tensor mean_loss = mpi::all_reduce(loss, "mean");
    if (mpi::rank() == 0 && (step == 1 || step % 10 == 0))
      gat::print_progress(step, mean_loss, weights, test);
  }
}
