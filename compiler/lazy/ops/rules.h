// libtorch's rules for the dtypes and shapes of results, applied when an op is recorded.
#pragma once

#include "lazuli/compiler/lazy/record.h"

namespace lazuli::lazy {

// The narrowest dtype that stands for both.
DType promote(const char* op, DType a, DType b);

// The dtype that operands meet in. Scalars and rank-0 tensors count only if they are of a higher kind (bool,
// integer, float) than the rest.
DType common_dtype(const char* op, ArrayRef<Operand> operands);

constexpr DType float_or_default(DType dtype) { return is_float(dtype) ? dtype : kFloat32; }
// What sums and products accumulate in by default.
constexpr DType float_or_int64(DType dtype) { return is_float(dtype) ? dtype : kInt64; }
// The dtype of a tensor that is made from this number.
constexpr DType default_dtype(DType scalar_dtype) {
  return scalar_dtype == kBool ? kBool : is_float(scalar_dtype) ? kFloat32 : kInt64;
}

// `value` as a `dtype`; throws if it is outside that dtype's range.
Scalar fitted(const char* op, Scalar value, DType dtype);
// The same for an assignment or a literal, where a float that is too large becomes an infinity.
Scalar assigned(const char* op, Scalar value, DType dtype);
// As fitted() for a scalar; a tensor must have rank 0.
Operand fill_value(const char* op, const Operand& value, DType dtype);

// Grows `shape` so that `other` broadcasts to it too.
void broadcast_into(const char* op, Sizes& shape, SizeList other);
// Whether `shape` can be expanded to `target`.
bool broadcasts_to(SizeList shape, SizeList target);

// The size of a wrapped dim. Rank 0 counts as the shape [1].
inline Size extent(const Tensor& x, int64_t dim) { return x.dim() == 0 ? 1 : x.sym_sizes()[dim]; }
// The shape with another size in a wrapped dim.
Sizes resized(SizeList shape, int64_t dim, Size size);

// A bit for each dim. It is an attribute.
using DimSet = int64_t;
constexpr DimSet dim_bit(int64_t dim) { return static_cast<DimSet>(uint64_t{1} << dim); }
constexpr bool contains(DimSet dims, int64_t dim) { return (dims & dim_bit(dim)) != 0; }
// Wraps the dims, and throws if one comes twice.
DimSet dim_set(const char* op, IntArrayRef dims, int64_t rank);

inline bool is_given(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

// Each throws unless it holds. `role` names the argument, as in "the input".
void require_float(const char* op, const Tensor& x);
void require_same_dtype(const char* op, const Tensor& a, const Tensor& b);
void require_rank(const char* op, const char* role, const Tensor& x, int64_t least, int64_t most);
void require_rank(const char* op, const char* role, const Tensor& x, int64_t rank);
void require_shape(const char* op, const char* role, const Tensor& x, SizeList shape);
void require_mask(const char* op, const Tensor& mask);
void require_index(const char* op, const Tensor& index);

// A list with an entry for each of `count` dims; a single entry serves them all. Each must be `least` or
// more.
Ints per_dim(const char* op, const char* role, IntArrayRef given, int64_t count, int64_t least);

// The position of `name` among `choices`; throws if it is none of them.
int64_t choose(const char* op, const char* role, std::string_view name, ArrayRef<std::string_view> choices);

}  // namespace lazuli::lazy
