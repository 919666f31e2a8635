// Writes in place, and copies.
#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/ops/rules.h"
#include "lazuli/ir/ops.h"

namespace lazuli {
namespace {

using ir::Geometry;
using lazy::fail;
using lazy::NodeRef;
using lazy::TensorState;
using lazy::type_string;

ir::Handle build_conversion(const lazy::Inputs& in) { return ir::convert(in.operands[0], in.dtype); }

ir::Handle build_growth(const lazy::Inputs& in) {
  const ir::Index length = in.operands[0].type().element_count();
  return ir::pad(ir::reshape(in.operands[0], {length}), 0, {0}, {in.sizes[0] - length});
}

constexpr lazy::Recipe kConversion{.name = "to", .build = build_conversion};
constexpr lazy::Recipe kGrowth{.name = "resize_", .build = build_growth};

void check_broadcast(const char* op, const Tensor& destination, const Tensor& source) {
  if (lazy::broadcasts_to(source.sym_sizes(), destination.sym_sizes())) return;
  fail("%s: %s does not broadcast to the destination %s, which keeps its shape", op, type_string(source),
       type_string(destination));
}

[[noreturn]] void refuse_overlap(const char* op, const Tensor& destination) {
  fail("%s: several elements of the destination %s with strides %s may have one address; clone() it first",
       op, type_string(destination), ir::to_string(TensorState::of(destination).geometry.strides));
}

// The value of a tensor that is all of its storage, after `source` was written to it.
NodeRef replacement(NodeRef old_value, NodeRef source) {
  if (source->dtype != old_value->dtype || source->shape != old_value->shape) {
    source = copy_of(std::move(source), old_value->dtype, old_value->shape);
  }
  if (!source->can_fail) return source;
  // A failed old value is nothing to go back to.
  if (old_value->state() == lazy::Node::State::kFailed) return copy_of(source, source->dtype, source->shape);
  return overwrite_of(std::move(old_value), std::move(source));
}

// Converts and broadcasts the source, and writes it at `geometry`.
void store(const TensorState& state, const Geometry& geometry, const NodeRef& source) {
  if (geometry.is_empty()) return;
  NodeRef written;
  state.storage->modify([&](NodeRef old_value) {
    const bool is_whole = state.equals(*old_value);
    written = is_whole ? replacement(std::move(old_value), source)
                       : update_of(std::move(old_value), source, geometry);
    return written;
  });
  flush_if_due(*written);
}

void fill(const Tensor& destination, const NodeRef& value) {
  const TensorState& state = TensorState::of(destination);
  Geometry distinct = state.geometry;
  for (int64_t d = 0; d < distinct.rank(); ++d) {
    if (distinct.strides[d] == 0) distinct.sizes[d] = ir::min(distinct.sizes[d], 1);
  }
  store(state, distinct, value);
}

// Writes to a view of a copy, and returns the copy.
Tensor scatter_into(const char* op, const Tensor& copy, const Tensor& view, const Tensor& source) {
  if (source.sym_sizes() != view.sym_sizes()) {
    fail("%s: the source is %s, but must have the view's shape %s", op, type_string(source),
         view.sym_sizes().to_string());
  }
  if (ir::overlap_of(TensorState::of(view).geometry) == ir::Overlap::kRepeats) refuse_overlap(op, view);
  view.copy_(source);
  // The copy is a result, not storage that was written: if the source fails, it has no value to go back to.
  return copy.clone();
}

// A value for new storage. A failed write would take that storage back to the old value of another.
NodeRef detached(NodeRef value) {
  if (!value->can_fail) return value;
  return copy_of(value, value->dtype, value->shape);
}

}  // namespace

const Tensor& lazy::write(const char* op, const Tensor& destination, const Tensor& result) {
  const TensorState& state = TensorState::of(destination);
  check_broadcast(op, destination, result);
  const DType from = result.dtype();
  if ((is_float(from) && !is_float(state.dtype)) || (from != kBool && state.dtype == kBool)) {
    fail("%s: the result is %s, which cannot be stored in %s; convert the destination with to() first", op,
         type_string(result), type_string(destination));
  }
  if (!state.is_whole && ir::overlap_of(state.geometry) != ir::Overlap::kNone)
    refuse_overlap(op, destination);
  store(state, state.geometry, read(result));
  return destination;  // NOLINT(bugprone-return-const-ref-from-parameter): as an in-place op does.
}

const Tensor& Tensor::copy_(const Tensor& source) const {
  const TensorState& state = TensorState::of(*this);
  check_broadcast("copy_", *this, source);
  if (is_alias_of(source) && state.geometry == TensorState::of(source).geometry) return *this;
  if (ir::overlap_of(state.geometry) == ir::Overlap::kRepeats) refuse_overlap("copy_", *this);
  store(state, state.geometry, lazy::read(source));
  return *this;
}

const Tensor& Tensor::fill_(Scalar value) const {
  fill(*this, lazy::Node::from_scalar(lazy::fitted("fill_", value, dtype())));
  return *this;
}

const Tensor& Tensor::fill_(const Tensor& value) const {
  if (value.dim() != 0)
    fail("fill_: the value must have no dims, but is %s; use copy_()", type_string(value));
  fill(*this, lazy::read(value));
  return *this;
}

const Tensor& Tensor::resize_(SizeList shape) const {
  TensorState& state = TensorState::of(*this);
  lazy::check_shape("resize_", shape);
  if (shape == sym_sizes()) return *this;
  if (const lazy::Trace* trace = lazy::Trace::current();
      trace != nullptr && !trace->is_local(*state.storage)) {
    fail("resize_: inside %s, only a tensor that the function made can be resized", trace->op());
  }
  Geometry geometry{.offset = state.geometry.offset};
  geometry.lay_out(shape);
  if (!geometry.is_empty()) {
    const std::optional<Size> end = geometry.end_address();
    if (!end || surely_less(geometry.offset, 0)) {
      fail("resize_: the last address of %s at offset %s overflows", shape.to_string(),
           geometry.offset.to_string());
    }
    state.storage->modify([&](NodeRef value) {
      const Size length = ir::max(*end, ir::product(value->shape));
      if (length == ir::product(value->shape)) return value;
      const Tensor old = TensorState::holding(std::move(value));
      return lazy::read(record(kGrowth, state.dtype, {length}, {.operands = {old}, .sizes = {length}}));
    });
  }
  state.geometry = std::move(geometry);
  state.is_whole = false;
  note_new_geometry(state);
  return *this;
}

Tensor Tensor::clone() const {
  NodeRef value = detached(lazy::read(*this));
  flush_if_due(*value);
  return TensorState::holding(std::move(value));
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::to(TensorOptions options) const {
  const DType wanted = options.dtype_or(dtype());
  return wanted == dtype() ? *this : record(kConversion, wanted, sym_sizes(), {.operands = {*this}});
}

Tensor Tensor::as_strided_scatter(const Tensor& source, SizeList size, SizeList stride,
                                  std::optional<Size> offset) const {
  const TensorState& state = TensorState::of(*this);
  const Tensor copy = TensorState::viewing(lazy::Storage::make(detached(state.storage->load())), state.dtype,
                                           state.geometry, state.is_whole);
  return scatter_into("as_strided_scatter", copy, copy.as_strided(size, stride, offset), source);
}

Tensor Tensor::slice_scatter(const Tensor& source, int64_t dim, std::optional<Size> start,
                             std::optional<Size> end, int64_t step) const {
  const Tensor copy = clone();
  return scatter_into("slice_scatter", copy, copy.slice(dim, start, end, step), source);
}

Tensor Tensor::select_scatter(const Tensor& source, int64_t dim, Size index) const {
  const Tensor copy = clone();
  return scatter_into("select_scatter", copy, copy.select(dim, index), source);
}

Tensor Tensor::diagonal_scatter(const Tensor& source, int64_t offset, int64_t dim1, int64_t dim2) const {
  const Tensor copy = clone();
  return scatter_into("diagonal_scatter", copy, copy.diagonal(offset, dim1, dim2), source);
}

}  // namespace lazuli
