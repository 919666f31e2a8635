// All that can fail on one rank alone happens before the ranks agree, so that none is left waiting.
#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>
#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <functional>

#include "lazuli/compiler/lazy/ops/rules.h"
#include "lazuli/compiler/mpi/world.h"
#include "lazuli/mpi.h"

namespace lazuli::mpi {
namespace {

using lazy::fail;
using lazy::type_string;

// What one tensor sends, and room for what it receives.
struct Transfer {
  Array sent;
  Array received;

  // MPI counts elements in an int.
  int sent_count() const { return static_cast<int>(sent.element_count()); }
  int received_count() const { return static_cast<int>(received.element_count()); }
};

struct Collective {
  const char* name;
  std::string setting;  // As " with root 0".
  // Checks one tensor, and gives the tensor to send.
  absl::FunctionRef<Tensor(const Tensor&)> prepare;
  // The shape that comes back for one that is sent.
  absl::FunctionRef<Ints(Ints)> received_shape;
  absl::FunctionRef<void(const Transfer&)> communicate;
};

std::vector<Transfer> prepare_transfers(const Collective& collective, TensorList tensors) {
  const char* op = collective.name;
  if (lazy::is_tracing()) fail("%s: it runs when it is called, so it cannot stand in a traced function", op);
  std::vector<Tensor> prepared;
  for (const Tensor& x : tensors) {
    if (x.numel() > INT_MAX) fail("%s: %s has more than %d elements", op, type_string(x), INT_MAX);
    prepared.push_back(collective.prepare(x).detach());
  }
  eval(prepared);
  std::vector<Transfer> transfers;
  for (const Tensor& x : prepared) {
    const Array sent = x.to_array();
    const Ints shape = collective.received_shape(sent.sizes);
    transfers.push_back({sent, lazy::value_or_fail(op, Array::allocate(sent.dtype, shape))});
  }
  return transfers;
}

std::vector<Tensor> run(const Collective& collective, TensorList tensors) {
  World& world = World::get();
  std::vector<Transfer> transfers;
  try {
    transfers = prepare_transfers(collective, tensors);
  } catch (const std::exception& error) {
    const auto lock = world.agree(collective.name, absl::StrCat("failed (", error.what(), ")"));
    throw;
  }
  std::string intent = absl::StrCat("calls ", collective.name, collective.setting, " on");
  for (const Tensor& x : tensors)
    absl::StrAppend(&intent, " ", type_string(x), lazy::carries_gradient(x) ? " with a gradient" : "");

  const auto lock = world.agree(collective.name, intent);
  std::vector<Tensor> results;
  for (Transfer& transfer : transfers) {
    collective.communicate(transfer);
    results.emplace_back(std::move(transfer.received));
  }
  return results;
}

// The results, whose gradients reach `tensors` by `adjoint`: a collective again, on each rank's gradients.
TensorVector with_adjoint(const char* op, TensorList tensors, TensorVector results,
                          std::function<TensorVector(const TensorVector&)> adjoint) {
  const auto rule = [=](const TensorVector&, const TensorVector&, const TensorVector& gradients) {
    // A rank whose loss does not use the results never gets here, and its next call must not pass for this
    // one.
    World::get().agree(op, absl::StrCat("takes the gradient of ", op)).unlock();
    return adjoint(gradients);
  };
  return custom_gradient([&](const TensorVector&) { return std::move(results); }, rule, tensors);
}

// A type that moves elements of this dtype unchanged.
MPI_Datatype bits_type(DType dtype) {
  const int width = byte_width(dtype);
  return width == 1 ? MPI_UINT8_T : width == 2 ? MPI_UINT16_T : width == 4 ? MPI_UINT32_T : MPI_UINT64_T;
}

// Narrow dtypes are reduced in 32 bits.
DType reduced_dtype(DType dtype) {
  if (byte_width(dtype) >= 4) return dtype;
  return is_float(dtype) ? kFloat32 : kInt32;
}

MPI_Datatype number_type(DType dtype) {
  if (is_float(dtype)) return dtype == kFloat32 ? MPI_FLOAT : MPI_DOUBLE;
  if (is_unsigned(dtype)) return bits_type(dtype);
  return dtype == kInt32 ? MPI_INT32_T : MPI_INT64_T;
}

// MPI's own max and min drop a NaN or keep it, depending on the rank that has it.
template <typename Float, typename Beats>
MPI_Op extreme_keeping_nan() {
  static const MPI_Op op = [] {
    const auto merge = [](void* incoming, void* accumulated, int* count, MPI_Datatype*) {
      const auto* candidates = static_cast<const Float*>(incoming);
      auto* best = static_cast<Float*>(accumulated);
      for (int i = 0; i < *count; ++i) {
        if (std::isnan(candidates[i]) || Beats()(candidates[i], best[i])) best[i] = candidates[i];
      }
    };
    MPI_Op created = MPI_OP_NULL;
    MPI_Op_create(merge, /*commute=*/1, &created);
    return created;
  }();
  return op;
}

template <typename Beats>
MPI_Op extreme_op(DType dtype, MPI_Op for_integers) {
  if (!is_float(dtype)) return for_integers;
  return dtype == kFloat32 ? extreme_keeping_nan<float, Beats>() : extreme_keeping_nan<double, Beats>();
}

MPI_Op reducing_op(std::string_view reduce, DType dtype) {
  if (reduce == "max") return extreme_op<std::greater<>>(dtype, MPI_MAX);
  if (reduce == "min") return extreme_op<std::less<>>(dtype, MPI_MIN);
  return reduce == "prod" ? MPI_PROD : MPI_SUM;
}

// MPI_Allreduce or MPI_Reduce_scatter_block, which take the same arguments.
using ReduceFunction = int (*)(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm);

std::vector<Tensor> run_reduction(const char* op, TensorList tensors, std::string_view reduce,
                                  absl::FunctionRef<Ints(Ints)> received_shape, ReduceFunction function) {
  const auto widen = [&](const Tensor& x) {
    lazy::choose(op, "reduce", reduce, {"sum", "mean", "prod", "max", "min"});
    if (reduce == "mean") lazy::require_float(op, x);
    if (reduce != "sum" && reduce != "mean" && lazy::carries_gradient(x))
      fail("%s: with %s it has no gradient; detach() its argument", op, reduce);
    return x.to(reduced_dtype(x.dtype()));
  };
  const auto communicate = [&](const Transfer& transfer) {
    const DType dtype = transfer.sent.dtype;
    function(transfer.sent.buffer.data(), transfer.received.buffer.data(), transfer.received_count(),
             number_type(dtype), reducing_op(reduce, dtype), MPI_COMM_WORLD);
  };
  std::vector<Tensor> results =
      run({op, absl::StrFormat(" with %s", reduce), widen, received_shape, communicate}, tensors);
  for (size_t i = 0; i < results.size(); ++i) {
    if (reduce == "mean") results[i] = results[i].div(world_size());
    results[i] = results[i].to(tensors[i].dtype());
  }
  return results;
}

}  // namespace

int rank() { return World::get().rank(); }
int world_size() { return World::get().size(); }

std::vector<Tensor> all_reduce(TensorList tensors, std::string_view reduce) {
  const char* const op = "all_reduce";
  return with_adjoint(
      op, tensors, run_reduction(op, tensors, reduce, std::identity(), MPI_Allreduce),
      [reduce = std::string(reduce)](const TensorVector& g) { return all_reduce(g, reduce); });
}

Tensor all_reduce(const Tensor& x, std::string_view reduce) { return all_reduce(TensorList(x), reduce)[0]; }

Tensor reduce_scatter(const Tensor& x, std::string_view reduce) {
  const auto own_part = [&](Ints shape) {
    if (shape.empty() || shape[0] % world_size() != 0) {
      fail("reduce_scatter: dim 0 of %s must divide among %d ranks", type_string(x), world_size());
    }
    shape[0] /= world_size();
    return shape;
  };
  const auto adjoint = [divisor = reduce == "mean" ? world_size() : 1](const TensorVector& g) {
    return TensorVector{all_gather(g[0]).div(divisor)};
  };
  const char* const op = "reduce_scatter";
  return with_adjoint(op, x, run_reduction(op, x, reduce, own_part, MPI_Reduce_scatter_block), adjoint)[0];
}

Tensor all_gather(const Tensor& x) {
  const auto joined = [](Ints shape) {
    if (shape.empty()) shape = {1};
    shape[0] *= world_size();
    return shape;
  };
  const auto communicate = [](const Transfer& transfer) {
    const MPI_Datatype type = bits_type(transfer.sent.dtype);
    MPI_Allgather(transfer.sent.buffer.data(), transfer.sent_count(), type, transfer.received.buffer.data(),
                  transfer.sent_count(), type, MPI_COMM_WORLD);
  };
  const char* const op = "all_gather";
  const TensorVector results = run({op, "", std::identity(), joined, communicate}, x);
  return with_adjoint(op, x, results, [shape = x.sizes().vec()](const TensorVector& g) {
    return TensorVector{reduce_scatter(g[0]).view(shape)};
  })[0];
}

std::vector<Tensor> broadcast(TensorList tensors, int root) {
  const auto check_root = [&](const Tensor& x) {
    if (root < 0 || root >= world_size()) fail("broadcast: root %d is outside [0, %d)", root, world_size());
    return x;
  };
  const auto communicate = [&](const Transfer& transfer) {
    std::byte* data = transfer.received.buffer.data();
    if (rank() == root) std::copy_n(transfer.sent.buffer.data(), transfer.sent.byte_count(), data);
    MPI_Bcast(data, transfer.sent_count(), bits_type(transfer.sent.dtype), root, MPI_COMM_WORLD);
  };
  const char* const op = "broadcast";
  const TensorVector results =
      run({op, absl::StrCat(" from root ", root), check_root, std::identity(), communicate}, tensors);
  return with_adjoint(op, tensors, results, [root](const TensorVector& g) {
    const TensorVector sums = all_reduce(g);
    return rank() == root ? sums : TensorVector(g.size());
  });
}

Tensor broadcast(const Tensor& x, int root) { return broadcast(TensorList(x), root)[0]; }

// No rank can agree before all have arrived.
void barrier() { const auto lock = World::get().agree("barrier", "calls barrier"); }

}  // namespace lazuli::mpi
