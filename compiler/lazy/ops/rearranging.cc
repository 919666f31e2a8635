// Ops that move or repeat elements by a fixed pattern.
#include <absl/strings/str_join.h>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/library/bits.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle build_flip(const Inputs& in) {
  return ir::reverse(in.operands[0], dim_list(in.attributes[0], in.operands[0].rank()));
}

// The size is the length of the part that moves from the end to the front.
Handle build_roll(const Inputs& in) {
  const Handle& x = in.operands[0];
  const int64_t dim = in.attributes[0];
  const ir::Dim kept = x.shape()[dim] - in.sizes[0];
  return ir::concatenate({ir::slice_in_dim(x, dim, kept, in.sizes[0]), ir::slice_in_dim(x, dim, 0, kept)},
                         dim);
}

// The attribute tells whether the upper triangle stays, and the size which diagonal bounds it. That counts
// from the lowest one, since only a size that is never negative can become a run-time value.
Handle build_triangle(const Inputs& in) {
  const Handle& x = in.operands[0];
  const ir::Shape matrix(x.shape().end() - 2, x.shape().end());
  const ir::Type type{position_dtype(ir::max(matrix[0], matrix[1])), matrix};
  const Handle diagonal = in.builder.iota(type, 1) - in.builder.iota(type, 0);
  const Handle bound = in.builder.size_as(in.sizes[0] - matrix[0], type.dtype);
  return ir::select(in.attributes[0] != 0 ? ir::ge(diagonal, bound) : ir::le(diagonal, bound), x, 0);
}

Handle build_bitcast(const Inputs& in) {
  const Handle& x = in.operands[0];
  const int64_t from = byte_width(x.dtype());
  const int64_t to = byte_width(in.dtype);
  if (from == to) return ir::bitcast(x, in.dtype);
  ir::Shape shape = x.shape();
  shape.back() = ir::floor_div(shape.back() * from, to);
  if (from > to) return ir::reshape(ir::bitcast_resizing(x, in.dtype), shape);
  shape.push_back(to / from);
  return ir::bitcast_resizing(ir::reshape(x, shape), in.dtype);
}

constexpr Recipe kFlip{.name = "flip", .build = build_flip};
constexpr Recipe kRoll{.name = "roll", .build = build_roll};
constexpr Recipe kTriangle{.name = "triangle", .build = build_triangle};
constexpr Recipe kBitcast{.name = "view", .build = build_bitcast};

Tensor rolled(const Tensor& x, Size shift, int64_t dim) {
  dim = wrap_dim("roll", dim, x.dim());
  const Size size = extent(x, dim);
  if (size == 0 || size == 1) return x.clone();
  const Size moved = shift - floor_div(shift, max(size, Size(1))) * size;
  return record(kRoll, x.dtype(), x.sym_sizes(), {.operands = {x}, .attributes = {dim}, .sizes = {moved}});
}

Tensor triangle(const char* op, const Tensor& x, Size diagonal, bool upper) {
  require_rank(op, "the input", x, 2, ir::kMaxRank);
  const Size within = max(min(diagonal, x.sym_size(-1)), -x.sym_size(-2));
  return record(kTriangle, x.dtype(), x.sym_sizes(),
                {.operands = {x}, .attributes = {upper}, .sizes = {within + x.sym_size(-2)}});
}

// Dim d comes `outer[d]` times as a whole, and each of its elements `inner[d]` times.
Tensor repeated(const char* op, const Tensor& x, SizeList outer, SizeList inner) {
  Sizes narrow_shape;
  Sizes wide_shape;
  Sizes shape;
  for (int64_t d = 0; d < x.dim(); ++d) {
    narrow_shape.insert(narrow_shape.end(), {1, x.sym_size(d), 1});
    wide_shape.insert(wide_shape.end(), {outer[d], x.sym_size(d), inner[d]});
    shape.push_back(outer[d] * x.sym_size(d) * inner[d]);
  }
  check_shape(op, wide_shape);
  return x.view(narrow_shape).expand(wide_shape).clone().view(shape);
}

Sizes ones_before(SizeList sizes, size_t length) {
  Sizes padded = sizes.copy();
  if (length > sizes.size()) padded.insert(padded.begin(), length - sizes.size(), 1);
  return padded;
}

}  // namespace

Tensor Tensor::flip(IntArrayRef dims) const {
  return record(kFlip, dtype(), sym_sizes(),
                {.operands = {*this}, .attributes = {dim_set("flip", dims, dim())}});
}

Tensor Tensor::fliplr() const { return flip(1); }

Tensor Tensor::flipud() const {
  require_rank("flipud", "the input", *this, 1, ir::kMaxRank);
  return flip(0);
}

Tensor Tensor::rot90(int64_t k, IntArrayRef dims) const {
  require_rank("rot90", "the input", *this, 2, ir::kMaxRank);
  if (dims.size() != 2) fail("rot90: it takes two dims, but got [%s]", absl::StrJoin(dims, ", "));
  dim_set("rot90", dims, dim());
  const int64_t turns = k & 3;
  if (turns % 2 == 0) return flip(turns == 0 ? IntArrayRef() : dims);
  return transpose(dims[0], dims[1]).flip(dims[turns == 1 ? 0 : 1]);
}

Tensor Tensor::roll(SizeList shifts, IntArrayRef dims) const {
  if (dims.empty() && shifts.size() == 1) return rolled(flatten(), shifts[0], 0).view(sym_sizes());
  if (shifts.empty() || shifts.size() != dims.size()) {
    fail("roll: the shifts %s need one dim each, but got [%s]", shifts.to_string(),
         absl::StrJoin(dims, ", "));
  }
  Tensor result = *this;
  for (size_t i = 0; i < dims.size(); ++i) result = rolled(result, shifts[i], dims[i]);
  return result;
}

Tensor Tensor::repeat(SizeList repeats) const {
  if (std::ssize(repeats) < dim()) {
    fail("repeat: %s needs a count for each dim, but got %s", type_string(*this), repeats.to_string());
  }
  return repeated("repeat", view(ones_before(sym_sizes(), repeats.size())), repeats,
                  Sizes(repeats.size(), 1));
}

Tensor Tensor::tile(SizeList repeats) const { return repeat(ones_before(repeats, dim())); }

Tensor Tensor::repeat_interleave(Size repeats, std::optional<int64_t> dim) const {
  const Tensor x = dim && this->dim() > 0 ? *this : flatten();
  const Sizes once(x.dim(), 1);
  return repeated("repeat_interleave", x, once,
                  resized(once, wrap_dim("repeat_interleave", dim.value_or(0), x.dim()), repeats));
}

Tensor Tensor::tril(Size diagonal) const { return triangle("tril", *this, diagonal, /*upper=*/false); }
Tensor Tensor::triu(Size diagonal) const { return triangle("triu", *this, diagonal, /*upper=*/true); }

Tensor Tensor::diag(int64_t diagonal) const {
  require_rank("diag", "the input", *this, 1, 2);
  return dim() == 1 ? diag_embed(diagonal) : this->diagonal(diagonal).clone();
}

Tensor Tensor::diag_embed(int64_t offset, int64_t dim1, int64_t dim2) const {
  require_rank("diag_embed", "the input", *this, 1, ir::kMaxRank);
  const DimSet matrix = dim_set("diag_embed", {dim1, dim2}, dim() + 1);
  Sizes shape;
  auto batch = sym_sizes().begin();
  for (int64_t d = 0; d <= dim(); ++d)
    shape.push_back(contains(matrix, d) ? sym_size(-1) + std::abs(offset) : *batch++);
  const Tensor result = zeros(shape, dtype());
  result.diagonal(offset, dim1, dim2).copy_(*this);
  return result;
}

const Tensor& Tensor::fill_diagonal_(Scalar value) const {
  require_rank("fill_diagonal_", "the tensor", *this, 2);
  diagonal().fill_(value);
  return *this;
}

Tensor Tensor::view(DType dtype) const {
  if (dtype == scalar_type()) return alias();
  if (dtype == kBool || scalar_type() == kBool) fail("view: bools have no bits to share; convert with to()");
  Sizes shape = sym_sizes().copy();
  if (byte_width(dtype) != element_size()) {
    if (shape.empty() || size(-1) * element_size() % byte_width(dtype) != 0) {
      fail("view: the last dim of %s does not divide into elements of %s", type_string(*this),
           name_of(dtype));
    }
    shape.back() = size(-1) * element_size() / byte_width(dtype);
  }
  return record(kBitcast, dtype, shape, {.operands = {*this}});
}

}  // namespace lazuli
