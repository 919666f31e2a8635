// grad, value_and_grad and vjp.
#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/gradients.h"
#include "lazuli/compiler/lazy/gradients/tape.h"
#include "lazuli/compiler/lazy/record.h"

namespace lazuli::lazy {

class Derivation {
 public:
  // Calls the function, and leaves what it returns in `results`.
  Derivation(const char* op, VectorFunction function, TensorList parameters, TensorVector& results)
      : op_(op) {
    const Tape::Scope scope;
    tape_ = scope.tape();
    results = function(take_parameters(parameters));
    for (const Tensor& result : results) values_.push_back(result.defined() ? read(result) : NodeRef());
    if (scope.is_outermost()) written_state_ = tape_->take_written_state();
  }

  void require_loss() const {
    if (values_.empty() || !values_[0]) fail("%s: the function must return a tensor", op_);
    const Node& loss = *values_[0];
    if (!is_float(loss.dtype) || ir::product(loss.shape) != 1) {
      fail(
          "%s: the function must return one float, but %s gave %s%s; reduce it with sum() or mean(), or use "
          "vjp",
          op_, loss.recipe != nullptr ? loss.recipe->name : "it", name_of(loss.dtype),
          ir::to_string(loss.shape));
    }
    if (tape_->is_connected(loss) || parameters_.empty()) return;
    if (const char* op = tape_->last_break()) fail("%s: the result has no gradient, as %s has none", op_, op);
    fail(
        "%s: the result does not depend on the function's argument; use that in place of the tensors outside",
        op_);
  }

  // With `is_last`, it cannot be called again, so the tape is emptied unless another derivation shares it.
  TensorVector pull_back(TensorList result_gradients, bool is_last) const {
    std::vector<Tape::Seed> seeds;
    for (size_t i = 0; i < result_gradients.size(); ++i) {
      const Tensor& gradient = result_gradients[i];
      if (!gradient.defined() || !values_[i] || !is_float(values_[i]->dtype)) continue;
      if (gradient.sym_sizes() != values_[i]->shape) {
        fail("%s: result %d has the shape %s, but its gradient is %s", op_, i,
             ir::to_string(values_[i]->shape), type_string(gradient));
      }
      seeds.push_back({tape_->slot_of(*values_[i]), read(gradient.to(values_[i]->dtype))});
    }
    const NodeRefs sums =
        tape_->pull_back(first_slot_, std::ssize(parameters_), seeds, is_last && tape_.use_count() == 1);
    TensorVector gradients;
    for (size_t i = 0; i < sums.size(); ++i) gradients.push_back(gradient_of(parameters_[i], sums[i]));
    return gradients;
  }

  size_t result_count() const { return values_.size(); }
  const NodeRefs& written_state() const { return written_state_; }

 private:
  struct Parameter {
    DType dtype;
    ir::Geometry geometry;
    bool is_all_of_storage;
  };

  // An argument has its parameter's geometry over a storage of its own, so gradients are added up by address.
  TensorVector take_parameters(TensorList parameters) {
    NodeRefs storages;
    for (const Tensor& parameter : parameters) {
      if (!parameter.is_floating_point())
        fail("%s: parameter %d is %s, but only floats have gradients", op_, storages.size(),
             type_string(parameter));
      storages.push_back(TensorState::of(parameter).storage->load());
    }
    first_slot_ = tape_->next_slot();
    TensorVector arguments;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const TensorState& state = TensorState::of(parameters[i]);
      parameters_.push_back({state.dtype, state.geometry, state.equals(*storages[i])});
      StorageRef storage = Storage::make(tape_->add_parameter(storages[i]));
      tape_->freeze(*storage);
      arguments.push_back(
          TensorState::viewing(std::move(storage), state.dtype, state.geometry, state.is_whole));
    }
    return arguments;
  }

  static Tensor gradient_of(const Parameter& parameter, const NodeRef& of_storage) {
    if (!of_storage) return zeros(parameter.geometry.sizes, parameter.dtype);
    if (parameter.is_all_of_storage) return TensorState::holding(of_storage);
    const auto viewed = [&](NodeRef storage) {
      return TensorState::holding(view_of(std::move(storage), parameter.geometry));
    };
    if (ir::overlap_of(parameter.geometry) == ir::Overlap::kNone) return viewed(of_storage);
    // Elements that have one address share its gradient evenly.
    const Size length = ir::product(of_storage->shape);
    const Tensor addresses = viewed(read(arange(length))).flatten();
    const Tensor counts = zeros({length}, kInt64).index_add(0, addresses, ones_like(addresses));
    return viewed(of_storage) / viewed(read(counts));
  }

  const char* op_;
  std::shared_ptr<Tape> tape_;
  Tape::Slot first_slot_ = 0;
  std::vector<Parameter> parameters_;
  NodeRefs values_;  // Of the results; null for one that is undefined.
  NodeRefs written_state_;
};

Derived derive(VectorFunction function, TensorList parameters) {
  Derived derived;
  derived.derivation = std::make_shared<const Derivation>("vjp", function, parameters, derived.results);
  return derived;
}

TensorVector pull_back(const Derivation& derivation, TensorList result_gradients) {
  if (result_gradients.size() != derivation.result_count())
    fail("vjp: the function gave %d tensors, but there are %d gradients", derivation.result_count(),
         result_gradients.size());
  return evaluated_together(derivation.pull_back(result_gradients, /*is_last=*/false));
}

ResultsAndGradients differentiate(VectorFunction function, TensorList parameters) {
  TensorVector all;
  const Derivation derivation("grad", function, parameters, all);
  derivation.require_loss();
  const int64_t result_count = std::ssize(all);
  for (Tensor& gradient : derivation.pull_back({ones_like(all[0])}, /*is_last=*/true))
    all.push_back(std::move(gradient));
  const int64_t count = std::ssize(all);
  // Left pending, running statistics would keep the activations of several steps alive.
  for (const NodeRef& value : derivation.written_state()) all.push_back(TensorState::holding(value));
  // Reading one of them then runs both passes as one program, once, and a failed check spoils every gradient.
  all = evaluated_together(all);
  return {{all.begin(), all.begin() + result_count}, {all.begin() + result_count, all.begin() + count}};
}

}  // namespace lazuli::lazy
