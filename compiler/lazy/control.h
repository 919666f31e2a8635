// Loops, branches and whole programs as ops on lazy tensors.
#pragma once

#include <absl/functional/function_ref.h>

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "lazuli/compiler/lazy/tensor.h"
#include "lazuli/ir/forward.h"

namespace lazuli {

namespace lazy {
struct Body;
}

using TensorVector = std::vector<Tensor>;

// The functions below run once, at the call, on stand-ins. They may use any tensor from outside, but can
// neither read a value nor write in place to such a tensor.

// Applies `body` to the state for as long as `condition` gives true, in one native loop. The body keeps the
// state's dtypes and shapes. Its random draws are fresh in each pass.
TensorVector while_loop(absl::FunctionRef<Tensor(const TensorVector&)> condition,
                        absl::FunctionRef<TensorVector(const TensorVector&)> body, TensorList state);

// Runs only the branch that the one-element bool `condition` picks. Both give the same dtypes and shapes.
TensorVector cond(const Tensor& condition, absl::FunctionRef<TensorVector(const TensorVector&)> if_true,
                  absl::FunctionRef<TensorVector(const TensorVector&)> if_false, TensorList operands = {});

// A graph that is called like an op, so it fuses with the code around it. Its arguments never change, even
// those that it marks as donated.
class GraphFunction {
 public:
  explicit GraphFunction(ir::GraphPtr graph);

  const ir::Graph& graph() const { return *graph_; }

  TensorVector operator()(TensorList arguments) const;
  template <std::same_as<Tensor>... Rest>
  TensorVector operator()(const Tensor& first, const Tensor& second, const Rest&... rest) const {
    return (*this)({first, second, rest...});
  }
  TensorVector operator()() const { return (*this)(TensorList()); }

 private:
  ir::GraphPtr graph_;
  std::shared_ptr<const lazy::Body> body_;
  bool holds_check_;
};

// Reads StableHLO text, Lazuli text or a saved graph.
GraphFunction load(const std::string& path);

}  // namespace lazuli
