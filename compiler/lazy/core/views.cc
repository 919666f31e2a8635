// The views: host arithmetic on a geometry.
#include <algorithm>

#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli {
namespace {

// Each part is a tensor, and more of them would fill the memory.
constexpr int64_t kMaxViewParts = 1 << 24;

using ir::Geometry;
using lazy::fail;
using lazy::require_less_equal;
using lazy::TensorState;
using lazy::type_string;
using lazy::wrap_dim;

Geometry& mutable_geometry(const Tensor& tensor) { return TensorState::of(tensor).geometry; }

Tensor with_geometry(const Tensor& tensor, const Geometry& geometry) {
  const TensorState& state = TensorState::of(tensor);
  return TensorState::viewing(state.storage, state.dtype, geometry);
}

// For the ops that have no meaning at rank 0.
int64_t existing_dim(const char* op, const Tensor& x, int64_t dim) {
  if (x.dim() == 0) fail("%s: the tensor has no dims", op);
  return wrap_dim(op, dim, x.dim());
}

// A position that counts from the end if it is negative.
Size wrap_position(const char* op, Size position, Size size) {
  lazy::check_size_is_known(op, position);
  if (surely_less(position, 0)) return position + size;
  require_less_equal(op, 0, position);
  return position;
}

// The product, unless it overflows: then the dim has at most one element, and any stride serves.
Size scaled_stride(Size stride, int64_t factor) {
  return surely_less(ir::kMaxExtent / factor, stride) ? stride : stride * factor;
}

Tensor part_of(const Tensor& x, int64_t dim, Size start, Size length, int64_t step = 1) {
  Tensor part = x.alias();
  Geometry& geometry = mutable_geometry(part);
  geometry.offset += start * geometry.strides[dim];
  geometry.sizes[dim] = length;
  if (step != 1) geometry.strides[dim] = scaled_stride(geometry.strides[dim], step);
  return part;
}

void remove_dim(Geometry& geometry, int64_t dim) {
  geometry.sizes.erase(geometry.sizes.begin() + dim);
  geometry.strides.erase(geometry.strides.begin() + dim);
}

void insert_dim(const char* op, Geometry& geometry, int64_t dim, Size size, Size stride) {
  geometry.sizes.insert(geometry.sizes.begin() + dim, size);
  geometry.strides.insert(geometry.strides.begin() + dim, stride);
  lazy::check_shape(op, geometry.sizes);
}

Sizes resolved(const char* op, const Tensor& x, SizeList shape) {
  const Size count = x.sym_numel();
  absl::StatusOr<Sizes> sizes = ir::resolve_shape(shape, count);
  if (!sizes.ok()) fail("%s: cannot reshape %s: %s", op, type_string(x), sizes.status().message());
  for (const Size size : *sizes) lazy::check_size_is_known(op, size);
  if (lazy::Trace* trace = lazy::Trace::current()) {
    const bool rounds = ir::product(*sizes) != count;
    for (Size& size : *sizes) {
      if (rounds) trace->require_exact(size);
      size = trace->simplified(size);
    }
  }
  require_less_equal(op, ir::product(*sizes), count);
  require_less_equal(op, count, ir::product(*sizes));
  return *std::move(sizes);
}

std::optional<Tensor> try_view(const Tensor& x, const Sizes& shape) {
  const Geometry& geometry = mutable_geometry(x);
  std::optional<Sizes> strides = ir::view_strides(geometry, shape);
  if (!strides) return std::nullopt;
  return with_geometry(x, {shape, *std::move(strides), geometry.offset});
}

ir::Handle build_reshape(const lazy::Inputs& in) { return ir::reshape(in.operands[0], recorded_shape(in)); }

// For the sizes (size of the dim, length).
ir::Handle build_checked_start(const lazy::Inputs& in) {
  const ir::Handle start = ir::convert(in.operands[0], kInt64);
  const ir::Handle wrapped = ir::select(ir::lt(start, 0), start + in.builder.size(in.sizes[0]), start);
  return ir::check_range(wrapped, 0, in.sizes[0] - in.sizes[1] + 1, "narrow");
}

constexpr lazy::Recipe kReshape{.name = "reshape", .build = build_reshape, .is_free = true};
constexpr lazy::Recipe kCheckedStart{.name = "narrow", .build = build_checked_start, .checks = true};

int64_t part_count(const char* op, int64_t count) {
  if (count > kMaxViewParts) fail("%s: %d parts are more than the limit of %d", op, count, kMaxViewParts);
  return count;
}

}  // namespace

Tensor Tensor::alias() const { return with_geometry(*this, mutable_geometry(*this)); }

Tensor Tensor::select(int64_t dim, Size index) const {
  dim = existing_dim("select", *this, dim);
  const Size size = sym_sizes()[dim];
  const Size position = wrap_position("select", index, size);
  if (!require_less_equal("select", 0, position) || !require_less_equal("select", position, size - 1)) {
    fail("select: index %s is out of range for dim %d of %s", index.to_string(), dim, type_string(*this));
  }
  Tensor part = part_of(*this, dim, position, 1);
  remove_dim(mutable_geometry(part), dim);
  return part;
}

Tensor Tensor::slice(int64_t dim, std::optional<Size> start, std::optional<Size> end, int64_t step) const {
  dim = existing_dim("slice", *this, dim);
  if (step <= 0) fail("slice: the step must be positive, but is %d; flip() reverses a dim", step);
  const Size size = sym_sizes()[dim];
  const auto position = [&](Size bound) {
    if (surely_less(ir::kMaxExtent, bound)) return size;
    return surely_less(bound, -ir::kMaxExtent) ? Size(0) : wrap_position("slice", bound, size);
  };
  // Each bound is clamped on one side only, so that [1:] and [:-1] of a symbol get the same expression.
  const Size first = start ? ir::max(position(*start), 0) : 0;
  const Size span = ir::max((end ? ir::min(position(*end), size) : size) - first, 0);
  return part_of(*this, dim, ir::min(first, size), step == 1 ? span : floor_div(span - 1, step) + 1, step);
}

Tensor Tensor::narrow(int64_t dim, Size start, Size length) const {
  dim = existing_dim("narrow", *this, dim);
  const Size size = sym_sizes()[dim];
  const Size first = wrap_position("narrow", start, size);
  if (!require_less_equal("narrow", 0, first) || !require_less_equal("narrow", 0, length) ||
      !require_less_equal("narrow", first, size - length)) {
    fail("narrow: %s elements from %s do not fit in dim %d of %s", length.to_string(), start.to_string(), dim,
         type_string(*this));
  }
  return part_of(*this, dim, first, length);
}

Tensor Tensor::narrow(int64_t dim, const Tensor& start, Size length) const {
  if (start.dim() != 0 || !is_integer(start.dtype())) {
    fail("narrow: the start must be an integer scalar, but is %s", type_string(start));
  }
  lazy::Trace* trace = lazy::Trace::current();
  if (trace == nullptr) {
    const int64_t first = start.item<int64_t>();
    return narrow(dim, first < 0 && is_unsigned(start.dtype()) ? INT64_MAX : first, length);
  }
  narrow(dim, 0, length);  // Checks all but the start.
  dim = existing_dim("narrow", *this, dim);
  const Tensor checked =
      record(kCheckedStart, kInt64, {}, {.operands = {start}, .sizes = {sym_size(dim), length}});
  return trace->add_window(*this, dim, checked, length);
}

Tensor Tensor::permute(IntArrayRef dims) const {
  const Geometry& old = mutable_geometry(*this);
  if (std::ssize(dims) != old.rank()) {
    fail("permute: %s needs %d dims, but got %s", type_string(*this), old.rank(), SizeList(dims).to_string());
  }
  Geometry geometry{.offset = old.offset};
  Ints used;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim("permute", given, old.rank());
    if (ir::contains(used, dim)) fail("permute: %s names dim %d twice", SizeList(dims).to_string(), dim);
    used.push_back(dim);
    geometry.sizes.push_back(old.sizes[dim]);
    geometry.strides.push_back(old.strides[dim]);
  }
  return with_geometry(*this, geometry);
}

Tensor Tensor::transpose(int64_t dim0, int64_t dim1) const {
  dim0 = wrap_dim("transpose", dim0, dim());
  dim1 = wrap_dim("transpose", dim1, dim());
  Tensor result = alias();
  if (dim0 == dim1) return result;
  Geometry& geometry = mutable_geometry(result);
  std::swap(geometry.sizes[dim0], geometry.sizes[dim1]);
  std::swap(geometry.strides[dim0], geometry.strides[dim1]);
  return result;
}

Tensor Tensor::t() const {
  if (dim() > 2) fail("t: %s has more than 2 dims; use transpose() or mT()", type_string(*this));
  return transpose(0, -1);
}

Tensor Tensor::movedim(int64_t source, int64_t destination) const {
  source = wrap_dim("movedim", source, dim());
  destination = wrap_dim("movedim", destination, dim());
  Geometry geometry = mutable_geometry(*this);
  if (source != destination) {
    remove_dim(geometry, source);
    insert_dim("movedim", geometry, destination, sym_sizes()[source],
               mutable_geometry(*this).strides[source]);
  }
  return with_geometry(*this, geometry);
}

Tensor Tensor::squeeze() const {
  Tensor result = alias();
  for (int64_t d = dim() - 1; d >= 0; --d) {
    if (sym_sizes()[d] == 1) remove_dim(mutable_geometry(result), d);
  }
  return result;
}

Tensor Tensor::squeeze(int64_t dim) const {
  dim = wrap_dim("squeeze", dim, this->dim());
  Tensor result = alias();
  if (this->dim() > 0 && sym_sizes()[dim] == 1) remove_dim(mutable_geometry(result), dim);
  return result;
}

Tensor Tensor::unsqueeze(int64_t dim) const {
  dim = wrap_dim("unsqueeze", dim, this->dim() + 1);
  Tensor result = alias();
  Geometry& geometry = mutable_geometry(result);
  insert_dim("unsqueeze", geometry, dim, 1,
             dim < geometry.rank() ? geometry.sizes[dim] * geometry.strides[dim] : 1);
  return result;
}

Tensor Tensor::diagonal(int64_t offset, int64_t dim1, int64_t dim2) const {
  dim1 = wrap_dim("diagonal", dim1, dim());
  dim2 = wrap_dim("diagonal", dim2, dim());
  if (dim1 == dim2)
    fail("diagonal: the two dims must differ, but both are dim %d of %s", dim1, type_string(*this));
  Geometry geometry = mutable_geometry(*this);
  const int64_t shifted = offset >= 0 ? dim2 : dim1;
  const int64_t shift = std::abs(std::clamp(offset, -ir::kMaxExtent, ir::kMaxExtent));
  const Size length =
      ir::max(ir::min(geometry.sizes[shifted] - shift, geometry.sizes[dim1 + dim2 - shifted]), 0);
  const Size stride = geometry.strides[dim1] + geometry.strides[dim2];
  if (length != 0) geometry.offset += shift * geometry.strides[shifted];
  remove_dim(geometry, std::max(dim1, dim2));
  remove_dim(geometry, std::min(dim1, dim2));
  insert_dim("diagonal", geometry, geometry.rank(), length, stride);
  return with_geometry(*this, geometry);
}

Tensor Tensor::unfold(int64_t dim, Size size, int64_t step) const {
  dim = wrap_dim("unfold", dim, this->dim());
  Geometry geometry = mutable_geometry(*this);
  const bool is_scalar = geometry.rank() == 0;
  const Size length = is_scalar ? 1 : geometry.sizes[dim];
  const Size stride = is_scalar ? 1 : geometry.strides[dim];
  if (step <= 0) fail("unfold: the step must be positive, but is %d", step);
  if (!require_less_equal("unfold", 0, size) || !require_less_equal("unfold", size, length)) {
    fail("unfold: a window of %s does not fit in dim %d of %s", size.to_string(), dim, type_string(*this));
  }
  if (!is_scalar) {
    geometry.sizes[dim] = floor_div(length - size, step) + 1;
    geometry.strides[dim] = scaled_stride(stride, step);
  }
  insert_dim("unfold", geometry, geometry.rank(), size, stride);
  return with_geometry(*this, geometry);
}

Tensor Tensor::expand(SizeList shape) const {
  const Geometry& old = mutable_geometry(*this);
  const int64_t added = std::ssize(shape) - old.rank();
  if (added < 0) fail("expand: %s has fewer entries than %s has dims", shape.to_string(), type_string(*this));
  Geometry geometry{.sizes = shape.copy(), .strides = Sizes(shape.size()), .offset = old.offset};
  for (int64_t position = 0; position < geometry.rank(); ++position) {
    const int64_t dim = position - added;
    const Size entry = shape[position];
    if (dim >= 0 && (entry == -1 || entry == old.sizes[dim])) {
      geometry.sizes[position] = old.sizes[dim];
      geometry.strides[position] = old.strides[dim];
    } else if (entry == -1) {
      fail("expand: position %d of %s is -1, but %s has no dim there to keep", position, shape.to_string(),
           type_string(*this));
    } else if (!surely_less_equal(0, entry)) {
      fail("expand: position %d of %s can be negative; only -1 may be, to keep a dim", position,
           shape.to_string());
    } else if (dim >= 0 && old.sizes[dim] != 1) {
      fail(
          "expand: position %d of %s is %s, but dim %d of %s is %s; only a dim of constant size 1 can change",
          position, shape.to_string(), entry.to_string(), dim, type_string(*this),
          old.sizes[dim].to_string());
    }
  }
  lazy::check_shape("expand", geometry.sizes);
  return with_geometry(*this, geometry);
}

Tensor Tensor::as_strided(SizeList size, SizeList stride, std::optional<Size> offset) const {
  Geometry geometry{size.copy(), stride.copy(), offset.value_or(mutable_geometry(*this).offset)};
  const auto refuse = [&](const std::string& reason) {
    fail("as_strided: sizes %s with strides %s at offset %s: %s", size.to_string(), stride.to_string(),
         geometry.offset.to_string(), reason);
  };
  if (size.size() != stride.size()) refuse("the lists must be equally long");
  lazy::check_shape("as_strided", size);
  const auto is_negative = [](Size number) { return !require_less_equal("as_strided", 0, number); };
  if (std::ranges::any_of(stride, is_negative)) refuse("a stride is negative");
  if (is_negative(geometry.offset)) refuse("the offset is negative");
  if (lazy::Trace* trace = lazy::Trace::current()) trace->note_use_of_layout();

  if (!geometry.is_empty()) {
    const std::optional<Size> end = geometry.end_address();
    if (!end) refuse("the last address overflows");
    const Size length = ir::product(TensorState::of(*this).storage->load()->shape);
    if (!require_less_equal("as_strided", *end, length)) {
      refuse(absl::StrFormat("the last address is %s, but the storage has %s elements",
                             (*end - 1).to_string(), length.to_string()));
    }
  }
  return with_geometry(*this, geometry);
}

Tensor Tensor::view(SizeList shape) const {
  std::optional<Tensor> result = try_view(*this, resolved("view", *this, shape));
  if (!result) {
    fail("view: no strides show %s with strides %s as %s; reshape() copies in such a case",
         type_string(*this), ir::to_string(mutable_geometry(*this).strides), shape.to_string());
  }
  return *std::move(result);
}

Tensor Tensor::reshape(SizeList shape) const {
  const Sizes sizes = resolved("reshape", *this, shape);
  if (std::optional<Tensor> result = try_view(*this, sizes)) return *std::move(result);
  return record(kReshape, dtype(), sizes, {.operands = {*this}, .sizes = sizes});
}

Tensor Tensor::flatten(int64_t start_dim, int64_t end_dim) const {
  start_dim = wrap_dim("flatten", start_dim, dim());
  end_dim = wrap_dim("flatten", end_dim, dim());
  if (start_dim > end_dim) fail("flatten: the first dim, %d, comes after the last, %d", start_dim, end_dim);
  if (dim() == 0) return reshape({1});
  Sizes shape = sym_sizes().copy();
  shape[start_dim] = ir::product(sym_sizes().subspan(start_dim, end_dim - start_dim + 1));
  shape.erase(shape.begin() + start_dim + 1, shape.begin() + end_dim + 1);
  return reshape(shape);
}

Tensor Tensor::unflatten(int64_t dim, SizeList sizes) const {
  dim = existing_dim("unflatten", *this, dim);
  const Sizes parts = lazy::value_or_fail("unflatten", ir::resolve_shape(sizes, sym_sizes()[dim]));
  Sizes shape = sym_sizes().copy();
  shape.insert(shape.erase(shape.begin() + dim), parts.begin(), parts.end());
  return reshape(shape);
}

std::vector<Tensor> Tensor::unbind(int64_t dim) const {
  dim = existing_dim("unbind", *this, dim);
  std::vector<Tensor> parts;
  parts.reserve(part_count("unbind", size(dim)));
  for (int64_t i = 0; i < size(dim); ++i) parts.push_back(select(dim, i));
  return parts;
}

std::vector<Tensor> Tensor::split(int64_t size, int64_t dim) const {
  dim = existing_dim("split", *this, dim);
  const int64_t length = this->size(dim);
  if (size < 0 || (size == 0 && length > 0))
    fail("split: parts of %d cannot cover %d elements", size, length);
  Sizes sizes(length > 0 ? part_count("split", (length - 1) / size + 1) - 1 : 0, size);
  sizes.push_back(length - std::ssize(sizes) * size);
  return split_with_sizes(sizes, dim);
}

std::vector<Tensor> Tensor::split_with_sizes(SizeList sizes, int64_t dim) const {
  dim = existing_dim("split_with_sizes", *this, dim);
  std::vector<Tensor> parts;
  Size rest = sym_sizes()[dim];
  for (const Size size : sizes) {
    if (!require_less_equal("split_with_sizes", 0, size) ||
        !require_less_equal("split_with_sizes", size, rest))
      break;
    parts.push_back(part_of(*this, dim, sym_sizes()[dim] - rest, size));
    rest -= size;
  }
  if (parts.size() < sizes.size() || !require_less_equal("split_with_sizes", rest, 0)) {
    fail("split_with_sizes: the sizes %s do not add up to dim %d of %s", sizes.to_string(), dim,
         type_string(*this));
  }
  return parts;
}

std::vector<Tensor> Tensor::chunk(int64_t chunks, int64_t dim) const {
  dim = existing_dim("chunk", *this, dim);
  if (chunks <= 0) fail("chunk: the number of chunks must be positive, but is %d", chunks);
  if (size(dim) == 0) return split_with_sizes(Sizes(part_count("chunk", chunks)), dim);
  return split((size(dim) - 1) / chunks + 1, dim);
}

}  // namespace lazuli
