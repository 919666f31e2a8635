// The gradient of a recorded op is one more recorded op, whose recipe builds the first one's IR and
// differentiates that. So no op needs a rule at this level, a backward pass costs the host about as much as
// the forward one, and both are cached and generalized alike.
#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <string>

#include "lazuli/compiler/lazy/core/node.h"

namespace lazuli::lazy {

using Flags = absl::InlinedVector<bool, 8>;
using FewNodes = absl::InlinedVector<NodeRef, 3>;

// What is kept of a node for its gradient, since evaluation lets go of its operands.
struct OpRecord {
  OpRecord() = default;
  explicit OpRecord(const Node& node);

  const Recipe* recipe = nullptr;
  DType dtype = kFloat32;
  absl::InlinedVector<int64_t, 8> numbers;
  uint32_t attribute_count = 0;
  std::vector<BodyPtr> bodies;
  FewNodes operands;  // A blank stands for each whose value the gradient does not read.
  NodeRef result;     // Only if the gradient reads it.
};

// What the gradient of an op is made of.
struct Derivative {
  static constexpr int kComputed = -1;
  static constexpr int kZero = -2;

  struct Operand {
    bool is_read = true;
    int gradient = kZero;  // Or the result whose gradient it simply takes.
  };

  int64_t recipe_number = 0;
  absl::InlinedVector<Operand, 3> operands;
  bool reads_result = false;
  bool is_differentiable = true;  // If not, the result is constant in the wanted operands.
  std::string refusal;            // Why there is no gradient, if so.
};
using DerivativePtr = std::shared_ptr<const Derivative>;

// For the gradients of the `wanted` operands, from those of the `given` results; empty means of all. The
// answer is remembered for all sizes that are equal, 0 or 1 in the same places.
DerivativePtr derivative_of(const OpRecord& op, const Flags& wanted, const Flags& given = {});

// Lets go of the values that the gradient does not read, so that no evaluation stores them for it.
void keep_needed_values(OpRecord& op, const Derivative& derivative, Node& node);

// Records, for each operand whose gradient is kComputed, that gradient plus its entry in `sums`, and puts it
// there. In both lists null means zero.
void record_gradients(const OpRecord& op, const Derivative& derivative, const FewNodes& result_gradients,
                      FewNodes& sums);

// Whether the recipe's sizes are a geometry, as those of a view are.
bool is_gradient_of_view(const Recipe* recipe);

}  // namespace lazuli::lazy
