// Collectives on tensors, between the processes that mpirun starts. Link Lazuli::mpi.
//
// Each call evaluates its arguments and communicates at once. Every rank must make the same calls in the same
// order, with the same dtypes and shapes; otherwise, or if one rank's evaluation fails, all of them throw
// Error. The first call starts MPI, unless the program has done so. Inside grad(), a gradient is that of
// the sum of all ranks' results.
#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include "lazuli/compiler/lazy/gradients.h"

namespace lazuli::mpi {

int rank();
int world_size();

// Reduces each element over the ranks. `reduce` is "sum", "mean", "prod", "max" or "min".
Tensor all_reduce(const Tensor& x, std::string_view reduce = "sum");
// The same for several tensors, which are evaluated as one graph.
std::vector<Tensor> all_reduce(TensorList tensors, std::string_view reduce = "sum");
// A template, so that a braced list is never taken for a map.
template <std::same_as<NamedTensors> Named>
Named all_reduce(const Named& tensors, std::string_view reduce = "sum") {
  return lazy::with_tensors(tensors, all_reduce(lazy::tensors_in(tensors), reduce));
}

// The ranks' tensors, joined along dim 0. Scalars give a vector.
Tensor all_gather(const Tensor& x);

// This rank's part of all_reduce(x), which is cut along dim 0 into equal parts.
Tensor reduce_scatter(const Tensor& x, std::string_view reduce = "sum");

// The value that x has on rank `root`.
Tensor broadcast(const Tensor& x, int root = 0);
std::vector<Tensor> broadcast(TensorList tensors, int root = 0);
template <std::same_as<NamedTensors> Named>
Named broadcast(const Named& tensors, int root = 0) {
  return lazy::with_tensors(tensors, broadcast(lazy::tensors_in(tensors), root));
}

// Waits until every rank has called it.
void barrier();

}  // namespace lazuli::mpi
