#include "lazuli/compiler/lazy/ops/rules.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lazuli/compiler/lazy/functions.h"

namespace lazuli {
namespace lazy {
namespace {

int kind_of(DType dtype) { return dtype == kBool ? 0 : is_integer(dtype) ? 1 : 2; }

DType signed_dtype_above(DType unsigned_dtype) {
  return unsigned_dtype == kUInt8 ? kInt16 : unsigned_dtype == kUInt16 ? kInt32 : kInt64;
}

bool is_in_range(Scalar value, DType dtype) {
  if (dtype == kBool || dtype == value.dtype()) return true;
  const double number = value.to_double();
  if (is_float(dtype)) return !std::isfinite(number) || std::isfinite(value.to(dtype).to_double());
  // A double does not tell the largest 64-bit integers from those just past them.
  if (!is_float(value.dtype()) && number > 0) return value.bits() <= Scalar::highest(dtype).bits();
  const double highest = Scalar::highest(dtype).to_double();
  // As in libtorch, a negative integer wraps into an unsigned dtype.
  const bool wraps = is_unsigned(dtype) && !is_float(value.dtype());
  return number >= (wraps ? -highest : Scalar::lowest(dtype).to_double()) && number < highest + 1;
}

}  // namespace

DType promote(const char* op, DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_half(a) && is_half(b)) return kFloat32;
  if (is_unsigned(a) == is_unsigned(b)) return std::max(a, b);
  if (is_unsigned(a)) std::swap(a, b);
  if (b == kUInt64) fail("%s: no dtype holds both %s and u64; convert one with to()", op, name_of(a));
  return std::max(a, signed_dtype_above(b));
}

DType common_dtype(const char* op, ArrayRef<Operand> operands) {
  // Tensors with dims, tensors of rank 0, then scalars. Bool gives way to any other dtype.
  std::array<DType, 3> by_weight = {kBool, kBool, kBool};
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    DType& merged = by_weight[tensor == nullptr ? 2 : tensor->dim() == 0 ? 1 : 0];
    merged = promote(op, merged, tensor == nullptr ? default_dtype(operand.dtype()) : tensor->dtype());
  }
  return std::ranges::max(by_weight, {}, kind_of);
}

Scalar fitted(const char* op, Scalar value, DType dtype) {
  if (!is_in_range(value, dtype))
    fail("%s: the value %s does not fit in %s", op, value.to_string(), name_of(dtype));
  return value.to(dtype);
}

Scalar assigned(const char* op, Scalar value, DType dtype) {
  return is_float(dtype) ? value.to(dtype) : fitted(op, value, dtype);
}

Operand fill_value(const char* op, const Operand& value, DType dtype) {
  if (value.tensor() == nullptr) return fitted(op, value.scalar(), dtype);
  require_rank(op, "the value", *value.tensor(), 0);
  return value;
}

void broadcast_into(const char* op, Sizes& shape, SizeList other) {
  if (shape.empty()) return shape.assign(other.begin(), other.end());
  const size_t shared = std::min(shape.size(), other.size());
  for (size_t back = 1; back <= shared; ++back) {
    const Size ours = shape[shape.size() - back];
    const Size theirs = other[other.size() - back];
    if (ours == theirs || ours == 1 || theirs == 1) continue;
    fail("%s: the shapes %s and %s do not broadcast: %s is neither %s nor 1", op, ir::to_string(shape),
         other.to_string(), theirs.to_string(), ours.to_string());
  }
  if (other.size() > shared) shape.insert(shape.begin(), other.begin(), other.end() - shared);
  for (size_t back = 1; back <= shared; ++back) {
    Size& ours = shape[shape.size() - back];
    if (ours == 1) ours = other[other.size() - back];
  }
}

bool broadcasts_to(SizeList shape, SizeList target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](Size from, Size to) { return from == to || from == 1; });
}

Sizes resized(SizeList shape, int64_t dim, Size size) {
  Sizes result = shape.copy();
  if (!result.empty()) result[dim] = size;
  return result;
}

DimSet dim_set(const char* op, IntArrayRef dims, int64_t rank) {
  DimSet set = 0;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim(op, given, rank);
    if (contains(set, dim))
      fail("%s: dim %d comes more than once in [%s]", op, dim, absl::StrJoin(dims, ", "));
    set |= dim_bit(dim);
  }
  return set;
}

void require_float(const char* op, const Tensor& x) {
  if (!x.is_floating_point()) fail("%s: it takes floats, but got %s; convert with to()", op, type_string(x));
}

void require_same_dtype(const char* op, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype()) {
    fail("%s: %s and %s must have the same dtype; convert one with to()", op, type_string(a), type_string(b));
  }
}

void require_rank(const char* op, const char* role, const Tensor& x, int64_t least, int64_t most) {
  if (x.dim() >= least && x.dim() <= most) return;
  const std::string ranks = least == most          ? absl::StrFormat("%d", least)
                            : most == ir::kMaxRank ? absl::StrFormat("%d or more", least)
                                                   : absl::StrFormat("%d to %d", least, most);
  fail("%s: %s must have rank %s, but is %s", op, role, ranks, type_string(x));
}

void require_rank(const char* op, const char* role, const Tensor& x, int64_t rank) {
  require_rank(op, role, x, rank, rank);
}

void require_shape(const char* op, const char* role, const Tensor& x, SizeList shape) {
  if (x.sym_sizes() != shape) {
    fail("%s: %s must have the shape %s, but is %s", op, role, shape.to_string(), type_string(x));
  }
}

void require_mask(const char* op, const Tensor& mask) {
  if (mask.dtype() != kBool) fail("%s: the mask must be bool, but is %s", op, type_string(mask));
}

void require_index(const char* op, const Tensor& index) {
  if (index.dtype() != kInt32 && index.dtype() != kInt64) {
    fail("%s: the index must be i32 or i64, but is %s", op, type_string(index));
  }
}

Ints per_dim(const char* op, const char* role, IntArrayRef given, int64_t count, int64_t least) {
  const bool has_length = given.size() == 1 || std::ssize(given) == count;
  if (!has_length || std::ranges::min(given) < least || std::ranges::max(given) > INT32_MAX) {
    fail("%s: %s is [%s], but must be one or %d numbers in [%d, %d]", op, role, absl::StrJoin(given, ", "),
         count, least, INT32_MAX);
  }
  return given.size() == 1 ? Ints(count, given[0]) : Ints(given.begin(), given.end());
}

int64_t choose(const char* op, const char* role, std::string_view name, ArrayRef<std::string_view> choices) {
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end()) {
    const std::vector<std::string> names(choices.begin(), choices.end());
    fail("%s: %s is \"%s\", but must be one of %s", op, role, name, absl::StrJoin(names, ", "));
  }
  return found - choices.begin();
}

}  // namespace lazy

const Tensor& Tensor::overwrite(const char* op, const Tensor& result) const {
  return lazy::write(op, *this, result);
}

DType promote_types(DType a, DType b) { return lazy::promote("promote_types", a, b); }

DType result_type(TensorOrScalar a, TensorOrScalar b) { return lazy::common_dtype("result_type", {a, b}); }

}  // namespace lazuli
