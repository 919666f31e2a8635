#include "lazuli/tests/support/generator.h"

namespace lazuli::test {

using namespace ir;

namespace {

// The ops from `first` to `last` in the table that take this dtype.
std::vector<Op> ops_between(Op first, Op last, DType dtype) {
  std::vector<Op> ops;
  for (const OpInfo& row : op_table()) {
    if (row.op >= first && row.op <= last && accepts(row.op, dtype)) ops.push_back(row.op);
  }
  return ops;
}

}  // namespace

Items Generator::unary(const Item& x) {
  const Op op = dice_.one_of(ops_between(Op::kBarrier, Op::kSqrt, x.dtype()));
  return {{elementwise(op, {x.handle}), op == Op::kSqrt ? kWild : x.bound}};
}

Items Generator::binary(const Item& x) {
  const Op op = dice_.one_of(ops_between(Op::kAdd, dice_.one_in(2) ? Op::kMul : Op::kGe, x.dtype()));
  if (op == Op::kPow || op == Op::kAtan2) return {};
  Item a = x;
  Item b = value_of({x.dtype(), dice_.one_in(5) ? Shape() : x.shape()});
  if (dice_.one_in(2)) std::swap(a, b);
  // A sum may lose the sign of a zero, which a quotient would show.
  if (op == Op::kDiv && is_float(x.dtype())) b = b.handle + 0;
  const Handle result = elementwise(op, {a.handle, b.handle});
  if (op == Op::kDiv || op == Op::kRem) return {result};
  if (op != Op::kMul) return {{result, a.bound + b.bound}};
  const Item product(result, a.bound * b.bound);
  return {is_float(x.dtype()) && product.bound == kWild ? barrier(result) : product};
}

Items Generator::ternary(const Item& x) {
  const Item y = value_of(x.handle.type());
  if (accepts(Op::kFma, x.dtype()) && dice_.one_in(3))
    return {fma(x.handle, y.handle, value_of(x.handle.type()).handle)};
  const Handle condition = dice_.one_in(2) ? lt(x.handle, y.handle)
                                           : value_of({kBool, dice_.one_in(4) ? Shape() : x.shape()}).handle;
  return {{select(condition, x.handle, y.handle), std::max(x.bound, y.bound)}};
}

// Compares the positions along one dim with a number that is known only at run time.
Handle Generator::position_mask(const Shape& shape) {
  const int64_t dim = dice_.below(std::ssize(shape));
  const Handle number = index_into(shape[dim], {});
  const DType dtype = dice_.one_of<DType>({kInt32, kInt64, number.dtype()});
  Handle position = builder_.iota({dtype, shape}, dim);
  if (dice_.one_in(4)) position = dice_.one_in(2) ? position * 3 : 40 - position;
  std::vector<Operand> operands = {position, convert(number, dtype)};
  if (dice_.one_in(2)) std::swap(operands[0], operands[1]);
  return elementwise(dice_.one_of(ops_between(Op::kEq, Op::kGe, dtype)), operands);
}

// Changes a part of x, or reduces one.
Items Generator::masked(const Item& x) {
  if (x.rank() == 0) return {};
  Handle mask = position_mask(x.shape());
  if (dice_.one_in(2)) mask = mask & position_mask(x.shape());
  if (dice_.one_in(3)) {
    const Item terms = summable(x, static_cast<double>(volume(x.shape())));
    return reduced({select(mask, terms.handle, 0), terms.bound});
  }
  Item other = value_of(x.handle.type());
  const int64_t dim = dice_.below(x.rank());
  if (dice_.one_in(2) && x.shape()[dim].lower_bound() > 0)
    other = {maximum(other.handle, slice_in_dim(x.handle, dim, 0, 1)), std::max(x.bound, other.bound)};
  return {{select(mask, other.handle, x.handle), std::max(x.bound, other.bound)}};
}

Items Generator::conversion(const Item& x) {
  const DType dtype = random_dtype();
  // The bits of a NaN or of a zero are not fixed, so no float is bitcast.
  const bool reinterprets =
      is_integer(x.dtype()) && dtype != kBool && byte_width(dtype) == byte_width(x.dtype());
  return {reinterprets && dice_.one_in(2) ? bitcast(x.handle, dtype) : converted(x, dtype)};
}

Items Generator::math_function(const Item& x) {
  if (depth_ > 0) return {};
  const DType dtype = is_float(x.dtype()) ? x.dtype() : random_dtype(Op::kExp);
  const auto argument = [&](const Item& item) {
    return barrier(tamed(converted(item, dtype)).handle * 0.375);
  };
  std::vector<Op> ops = ops_between(Op::kRsqrt, Op::kLgamma, dtype);
  ops.insert(ops.end(), {Op::kPow, Op::kAtan2});
  const Op op = dice_.one_of(ops);
  std::vector<Operand> operands = {argument(x)};
  if (info(op).arity == 2) operands.emplace_back(argument(value_of(x.handle.type())));
  final_values_.push_back(elementwise(op, operands));
  return {};
}

}  // namespace lazuli::test
