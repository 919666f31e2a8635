// The builder's functions. op.h gives the meaning of each primitive. Dims count from 0 and are never
// negative.
#pragma once

#include <absl/functional/function_ref.h>

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// A handle, or a number that takes the dtype of the handle beside it. It records where it was written,
// because an operator cannot.
struct Operand {
  Operand(Handle value, Site where = Site::current()) : handle(std::move(value)), site(where) {}
  template <std::convertible_to<Scalar> Number>
  Operand(Number value, Site where = Site::current()) : number(value), site(where) {}

  // The handle, or the number as a scalar of the dtype of `other`.
  Handle beside(const Handle& other) const;

  Handle handle;
  std::optional<Scalar> number;
  Site site;
};

// Elementwise. Shapes broadcast as in NumPy; dtypes must be equal.

Handle elementwise(Op op, const std::vector<Operand>& operands, Site site = Site::current());
// Gives x itself if it has that dtype.
Handle convert(const Handle& x, DType dtype, Site site = Site::current());
Handle bitcast(const Handle& x, DType dtype, Site site = Site::current());

// A function for each row of the table, such as exp(x), maximum(a, b) and select(condition, a, b).
#define LAZULI_FUNCTION_OF_1(op, function) \
  inline Handle function(const Handle& x, Site site = Site::current()) { return elementwise(op, {x}, site); }
#define LAZULI_FUNCTION_OF_2(op, function)                                                  \
  inline Handle function(const Operand& a, const Operand& b, Site site = Site::current()) { \
    return elementwise(op, {a, b}, site);                                                   \
  }
#define LAZULI_FUNCTION_OF_3(op, function)                                     \
  inline Handle function(const Operand& a, const Operand& b, const Operand& c, \
                         Site site = Site::current()) {                        \
    return elementwise(op, {a, b, c}, site);                                   \
  }
#define LAZULI_PRIMITIVE(op, name, function, arity, ...) LAZULI_FUNCTION_OF_##arity(Op::op, function)
#include "lazuli/ir/elementwise_table.h"
#undef LAZULI_FUNCTION_OF_3
#undef LAZULI_FUNCTION_OF_2
#undef LAZULI_FUNCTION_OF_1

Handle clamp(const Handle& x, const Operand& low, const Operand& high, Site site = Site::current());

Handle operator-(const Operand& x);
Handle operator~(const Operand& x);
Handle operator+(const Operand& a, const Operand& b);
Handle operator-(const Operand& a, const Operand& b);
Handle operator*(const Operand& a, const Operand& b);
Handle operator/(const Operand& a, const Operand& b);
Handle operator%(const Operand& a, const Operand& b);
Handle operator&(const Operand& a, const Operand& b);
Handle operator|(const Operand& a, const Operand& b);
Handle operator^(const Operand& a, const Operand& b);

// Views. Those that would change nothing give x itself.

Handle as_strided(const Handle& x, Shape shape, Shape strides, Index offset, Site site = Site::current());
// Empty `steps` are all 1.
Handle slice(const Handle& x, Shape starts, Shape shape, Ints steps = {}, Site site = Site::current());
// `length` elements along one dim.
Handle slice_in_dim(const Handle& x, int64_t dim, Index start, Dim length, int64_t step = 1,
                    Site site = Site::current());
Handle dynamic_slice(const Handle& x, const Handles& starts, Shape shape, Site site = Site::current());
// The expand primitive. slicing.h has `expand`, which also takes -1 and sizes from other values.
Handle broadcast_to(const Handle& x, Shape shape, Site site = Site::current());
// Dim d of x becomes dim dims[d] of `shape`, and may grow from 1.
Handle broadcast_in_dim(const Handle& x, Shape shape, const Ints& dims, Site site = Site::current());
absl::StatusOr<Shape> broadcast_shapes(const Shape& a, const Shape& b);
// Expands all to their common shape.
Handles broadcast_all(const Handles& xs, Site site = Site::current());
Handle transpose(const Handle& x, Ints dims, Site site = Site::current());
// One entry may be -1.
Handle reshape(const Handle& x, Shape shape, Site site = Site::current());
Handle reverse(const Handle& x, Ints dims, Site site = Site::current());
// An empty `interior` is all 0.
Handle pad(const Handle& x, const Operand& value, Shape low, Shape high, Ints interior = {},
           Site site = Site::current());
Handle concatenate(const Handles& xs, int64_t dim, Site site = Site::current());
// Empty `steps` or `dilations` are all 1.
Handle windows(const Handle& x, Ints dims, Shape window, Ints steps = {}, Ints dilations = {},
               Site site = Site::current());

// View-updates.

Handle as_strided_update(const Handle& target, const Handle& source, Shape strides, Index offset,
                         Site site = Site::current());
// The update_slice primitive: the source must fit. slicing.h has `update_slice`, which clamps its starts.
Handle write_slice(const Handle& target, const Handle& source, Shape starts, Ints steps = {},
                   Site site = Site::current());
Handle dynamic_update_slice(const Handle& target, const Handle& source, const Handles& starts,
                            Site site = Site::current());

// Indexing and reductions.

// Maps (n accumulated scalars, n new scalars) to n scalars, with elementwise ops. It may use no value from
// outside but constants.
using CombineFunction = absl::FunctionRef<Handles(const Handles& accumulated, const Handles& next)>;

Handle gather(const Handle& x, const Handles& indices, Ints dims, Ints along, Site site = Site::current());
Handle scatter(const Handle& target, const Handle& updates, const Handles& indices, Ints dims, Ints along,
               Combiner combiner = Combiner::kAssign, Site site = Site::current());
Handles scatter(const Handles& targets, const Handles& updates, const Handles& indices, Ints dims, Ints along,
                CombineFunction combine, Site site = Site::current());

// `dims` may come in any order.
Handle reduce(const Handle& x, Ints dims, Combiner combiner, Site site = Site::current());
Handles reduce_custom(const Handles& xs, const Handles& initial, Ints dims, CombineFunction combine,
                      Site site = Site::current());
// A template, or else argument-dependent lookup would prefer std::reduce.
template <std::convertible_to<CombineFunction> Function>
Handles reduce(const Handles& xs, const Handles& initial, Ints dims, Function combine,
               Site site = Site::current()) {
  return reduce_custom(xs, initial, std::move(dims), combine, site);
}
// The extreme values along `dim` and their positions, for Combiner::kArgMax or kArgMin.
Handles arg_reduce(const Handle& x, int64_t dim, Combiner combiner, DType position_dtype = kInt64,
                   Site site = Site::current());
Handle argmax(const Handle& x, int64_t dim, DType position_dtype = kInt64, Site site = Site::current());
Handle argmin(const Handle& x, int64_t dim, DType position_dtype = kInt64, Site site = Site::current());
Handle scan(const Handle& x, int64_t dim, Combiner combiner, Site site = Site::current());
Handles scan(const Handles& xs, int64_t dim, CombineFunction combine, Site site = Site::current());

struct DotDims {
  Ints lhs_batch;
  Ints rhs_batch;
  Ints lhs_contract;
  Ints rhs_contract;
};
Handle dot(const Handle& a, const Handle& b, DotDims dims, Site site = Site::current());
// As NumPy's: vectors are allowed, and batch dims broadcast.
Handle matmul(const Handle& a, const Handle& b, Site site = Site::current());
// The sort primitive.
Handle sort_positions(const Handle& keys, Dim count, Site site = Site::current());

// Control. The functions run once, here, and may use any value from outside.

using Branch = std::function<Handles()>;

Handles while_loop(const Handles& state, absl::FunctionRef<Handle(const Handles&)> condition,
                   absl::FunctionRef<Handles(const Handles&)> body, Site site = Site::current());
Handles cond(const Handle& condition, const Branch& if_true, const Branch& if_false,
             Site site = Site::current());
// An index out of range takes the last branch.
Handles switch_case(const Handle& index, const std::vector<Branch>& branches, Site site = Site::current());

// The details are integer scalars of any dtype.
Handle check(const Handle& x, const Handle& failed, std::string message, const Handles& details = {},
             Site site = Site::current());
// The integers x, unless one lies outside [low, high): then the run ends with a message that names
// `op_name`, the first such value in row-major order, and the bounds.
Handle check_range(const Handle& x, const Index& low, const Index& high, std::string_view op_name,
                   Site site = Site::current());

}  // namespace lazuli::ir
