// Tensors from a shape and a few numbers. They are stored only when asked for.
#include <cmath>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle build_full(const Inputs& in) { return ir::broadcast_to(in.operands[0], recorded_shape(in)); }

Handle build_constant(const Inputs& in) {
  return in.builder.full(in.attributes[0], {in.dtype, recorded_shape(in)});
}

// The operands are the start and the step, as i64 or f64.
Handle build_arange(const Inputs& in) {
  const Handle steps = ir::convert(positions(in.builder, recorded_shape(in), 0), in.operands[0].dtype());
  return ir::convert(in.operands[0] + steps * in.operands[1], in.dtype);
}

Handle build_count(const Inputs& in) {
  return ir::convert(positions(in.builder, recorded_shape(in), 0), in.dtype);
}

// Each half counts from its own end, so that both ends are exact.
Handle build_linspace(const Inputs& in) {
  const Handle& start = in.operands[0];
  const Handle& end = in.operands[1];
  const Handle position = positions(in.builder, recorded_shape(in), 0);
  const Handle last = in.builder.size_as(ir::max(in.sizes[0] - 1, 1), position.dtype());
  const Handle middle = in.builder.size_as(ir::max(ir::floor_div(in.sizes[0], 2), 1), position.dtype());
  const Handle step = (end - start) / ir::convert(last, start.dtype());
  const Handle is_early = ir::lt(position, middle);
  const Handle steps = ir::convert(ir::select(is_early, position, position - last), start.dtype());
  return ir::convert(ir::select(is_early, start, end) + steps * step, in.dtype);
}

Handle build_eye(const Inputs& in) {
  const ir::Type type{position_dtype(ir::max(in.sizes[0], in.sizes[1])), recorded_shape(in)};
  return ir::convert(ir::eq(in.builder.iota(type, 0), in.builder.iota(type, 1)), in.dtype);
}

constexpr Recipe kFull{.name = "full", .build = build_full, .is_free = true};
constexpr Recipe kFixedValue{.name = "constant", .build = build_constant, .is_free = true};
constexpr Recipe kArange{.name = "arange", .build = build_arange, .is_free = true};
constexpr Recipe kCount{.name = "iota", .build = build_count, .is_free = true};
constexpr Recipe kLinspace{.name = "linspace", .build = build_linspace, .is_free = true};
constexpr Recipe kEye{.name = "eye", .build = build_eye, .is_free = true};

Tensor constant(const char* op, SizeList shape, int64_t value, DType dtype) {
  check_shape(op, shape);
  return record(kFixedValue, dtype, shape, {.attributes = {value}, .sizes = shape});
}

int64_t range_length(Scalar start, Scalar end, Scalar step, bool is_whole) {
  const double distance = end.to_double() - start.to_double();
  if (step.to_double() == 0) fail("arange: the step must not be 0");
  const double length = std::ceil(distance / step.to_double());
  if (!(length <= static_cast<double>(ir::kMaxExtent)) || distance * step.to_double() < 0) {
    fail("arange: steps of %s do not lead from %s to %s", step.to_string(), start.to_string(),
         end.to_string());
  }
  if (!is_whole) return static_cast<int64_t>(length);
  // Doubles do not tell large integers apart.
  const __int128 stride = step.to_int();
  const __int128 span = static_cast<__int128>(end.to_int()) - start.to_int();
  return static_cast<int64_t>(std::max<__int128>((span + stride - (stride > 0 ? 1 : -1)) / stride, 0));
}

}  // namespace

Tensor full(SizeList shape, Scalar value, TensorOptions options) {
  check_shape("full", shape);
  const DType dtype = options.dtype_or(default_dtype(value.dtype()));
  return record(kFull, dtype, shape, {.operands = {fitted("full", value, dtype)}, .sizes = shape});
}

Tensor zeros(SizeList shape, TensorOptions options) { return constant("zeros", shape, 0, options.dtype()); }
Tensor ones(SizeList shape, TensorOptions options) { return constant("ones", shape, 1, options.dtype()); }
Tensor empty(SizeList shape, TensorOptions options) { return constant("empty", shape, 0, options.dtype()); }
Tensor scalar_tensor(Scalar value, TensorOptions options) { return full({}, value, options.dtype()); }

Tensor Tensor::new_full(SizeList shape, Scalar value, TensorOptions options) const {
  return full(shape, value, options.dtype_or(dtype()));
}

Tensor Tensor::new_zeros(SizeList shape, TensorOptions options) const {
  return zeros(shape, options.dtype_or(dtype()));
}

Tensor arange(Size end, TensorOptions options) {
  if (surely_less(end, 0)) fail("arange: the end %s must not be negative", end.to_string());
  check_shape("arange", end);
  return record(kCount, options.dtype_or(kInt64), end, {.sizes = {end}});
}

Tensor arange(Scalar start, Scalar end, Scalar step, TensorOptions options) {
  const bool is_whole = !is_float(start.dtype()) && !is_float(end.dtype()) && !is_float(step.dtype());
  const DType dtype = options.dtype_or(is_whole ? kInt64 : kFloat32);
  const DType wide = is_whole ? kInt64 : kFloat64;
  const Size length = range_length(start, end, step, is_whole);
  return record(kArange, dtype, length, {.operands = {start.to(wide), step.to(wide)}, .sizes = {length}});
}

Tensor linspace(Scalar start, Scalar end, Size steps, TensorOptions options) {
  check_shape("linspace", steps);
  const DType dtype = options.dtype();
  const DType wide = is_float(dtype) ? math_dtype(dtype) : kFloat64;
  return record(kLinspace, dtype, steps, {.operands = {start.to(wide), end.to(wide)}, .sizes = {steps}});
}

Tensor logspace(Scalar start, Scalar end, Size steps, double base, TensorOptions options) {
  return pow(base, linspace(start, end, steps, kFloat64)).to(options.dtype());
}

Tensor eye(Size rows, Size columns, TensorOptions options) {
  check_shape("eye", {rows, columns});
  return record(kEye, options.dtype(), {rows, columns}, {.sizes = {rows, columns}});
}

}  // namespace lazuli
