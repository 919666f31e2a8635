// How an op is recorded. It checks its arguments, finds its result's type, and names a recipe:
//
//   constexpr Recipe kScale{.name = "scale", .build = [](const Inputs& in) {
//     return ir::convert(in.operands[0], in.dtype) * in.operands[1];
//   }};
//   Tensor scale(const Tensor& x, Scalar factor) {
//     return record(kScale, kFloat32, x.sym_sizes(), {.operands = {x, factor.to(kFloat32)}});
//   }
//
// and its in-place form is `write("scale_", x, scale(x, factor))`.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "lazuli/compiler/lazy/fail.h"
#include "lazuli/compiler/lazy/operand.h"
#include "lazuli/compiler/lazy/recipe.h"
#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::lazy {

// Write these in the call itself: they point into the braced lists.
struct Arguments {
  ArrayRef<Operand> operands;
  IntArrayRef attributes;  // Dims, enums, flags, bit patterns: each new value compiles anew.
  SizeList sizes;          // Lengths, shifts, offsets: they become symbols when they change.
  ArrayRef<BodyPtr> bodies;
};

// The fast form, for an op that has checked its arguments. The recipe must give exactly this type.
Tensor record(const Recipe& recipe, DType dtype, SizeList shape, const Arguments& arguments);

// These run the recipe at once to find the types, and throw its error under the recipe's name. They remember
// the answer, so they cost a look-up more than the fast form while shapes repeat, and microseconds when not.
Tensor record(const Recipe& recipe, const Arguments& arguments);
std::vector<Tensor> record_several(const Recipe& recipe, const Arguments& arguments);

// Ends an in-place op: `result`, computed from the old values, replaces the destination's elements. Throws if
// the destination overlaps itself, if `result` does not broadcast to it, or if a float would go into an
// integer or a number into a bool. Returns the destination.
const Tensor& write(const char* op, const Tensor& destination, const Tensor& result);

// A u64 scalar from `draw`, such as a random key. A compiled function calls `draw` again at each replay.
using Draw = uint64_t (*)();
Tensor drawn_scalar(Draw draw);

// Whether this thread is inside a traced function, where no value can be read.
bool is_tracing();

// Whether this thread is inside a function that is being differentiated, and whether a gradient may pass
// through x there.
bool is_differentiating();
bool carries_gradient(const Tensor& x);
// For an op that reads its operand's value, and so would drop its gradient in silence.
void require_no_gradient(const char* op, const Tensor& x);

// The same values, as results of one op: evaluating any stores all that tensors still hold, and if one fails,
// all do.
std::vector<Tensor> evaluated_together(TensorList tensors);

// A C++ function as a graph. Its parameters are the arguments, then the captures: the outside tensors, host
// scalars and draws that the function used.
struct Traced {
  BodyPtr body;
  std::vector<Tensor> captures;
  int64_t first_draw = 0;  // The draws are a run of the captures.
  int64_t draw_count = 0;
};

using TensorFunction = absl::FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)>;

// Calls `function` once, on stand-ins with the types of `like`. It may write to those, but to nothing
// outside.
Traced trace(const char* op, TensorList like, TensorFunction function);

// Whether a <= b. If only the symbols' values can tell, the answer is yes, and each call of the compiled
// function checks it.
bool require_less_equal(const char* op, Size a, Size b);

}  // namespace lazuli::lazy
