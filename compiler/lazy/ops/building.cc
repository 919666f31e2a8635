#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/lists.h"

namespace lazuli::lazy {

Handle is_infinite(const Handle& x) {
  return is_float(x.dtype()) ? ir::eq(ir::abs(x), kInfinity) : x.builder().full(false, {kBool, x.shape()});
}

Handle has_sign_bit(const Handle& x) {
  if (!is_float(x.dtype())) return ir::lt(x, 0);
  return ir::lt(ir::bitcast(widened(x), x.dtype() == kFloat64 ? kInt64 : kInt32), 0);
}

Handle clamp_to_constants(const Handle& x, const ir::Operand& least, const ir::Operand& most) {
  return ir::clamp(ir::with_gradient_where(x, ir::gt(x, least) & ir::lt(x, most)), least, most);
}

Handle log_add_exp(const Handle& a, const Handle& b) {
  // One choice for both terms keeps every derivative right at a tie.
  const Handle larger = ir::select(ir::gt(a, b), a, b);
  const Handle smaller = ir::select(ir::gt(a, b), b, a);
  // Equal infinities have no difference.
  const Handle gap = ir::select(ir::eq(a, b) & is_infinite(a), 0, smaller - larger);
  return larger + ir::log1p(ir::exp(gap));
}

Handle positions(ir::Builder& builder, const ir::Shape& shape, int64_t dim) {
  return builder.iota({position_dtype(shape[dim]), shape}, dim);
}

Ints dim_list(DimSet dims, int64_t rank) {
  Ints list;
  for (int64_t d = 0; d < rank; ++d) {
    if (contains(dims, d)) list.push_back(d);
  }
  return list;
}

ir::Dim count_along(const Handle& x, const Ints& dims) { return ir::product(ir::picked(x.shape(), dims)); }

Handle mean_keeping(const Handle& x, const Ints& dims) {
  if (!x.valid()) return x;
  return reduce_keeping(x, dims, Combiner::kAdd) / x.builder().size_as(count_along(x, dims), x.dtype());
}

Handle fail_if_any(const Inputs& in, const Handle& x, const Handle& failed, const char* reason) {
  const Handle any =
      failed.rank() == 0 ? failed : ir::reduce(failed, dim_range(0, failed.rank()), Combiner::kOr);
  return ir::check(x, any, absl::StrFormat("%s: %s", in.name, reason));
}

Handle build_range_check(const Inputs& in) { return checked_index(in.name, in.operands[0], in.sizes[0]); }

Handle checked_index(const char* op, const Handle& index, const ir::Dim& size, bool wraps) {
  const Handle checked = ir::check_range(index, wraps ? -size : 0, size, op);
  if (!wraps) return checked;
  const Handle wide = ir::convert(checked, std::max(index.dtype(), position_dtype(size)));
  return ir::select(ir::lt(wide, 0), wide + index.builder().size_as(size, wide.dtype()), wide);
}

}  // namespace lazuli::lazy
