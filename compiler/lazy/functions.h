// The free functions and operators on tensors, spelled as in libtorch. docs/ops.md lists the differences.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "lazuli/compiler/lazy/tensor.h"
#include "lazuli/runtime/threads.h"

namespace lazuli {

using std::nullopt;

// Outside grad() and vjp() these have nothing to switch off. Inside they throw, since detach() does their
// job.
struct [[maybe_unused]] NoGradGuard {
  NoGradGuard();
};
using InferenceMode = NoGradGuard;

inline void set_num_threads(int count) { set_thread_count(count); }
inline int get_num_threads() { return thread_count(); }

// op(x, ...) is x.op(...).

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAZULI_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__
#define LAZULI_OP(Result, name, parameters, arguments) \
  inline Result name(const Tensor& self LAZULI_AFTER_COMMA parameters) { return self.name arguments; }
#define LAZULI_WRITING_OP(name, parameters, arguments) \
  LAZULI_OP(Tensor, name, parameters, arguments)       \
  LAZULI_OP(const Tensor&, name##_, parameters, arguments)
// NOLINTEND(bugprone-macro-parentheses)

#include "lazuli/compiler/lazy/ops/table.h"

LAZULI_OP(Tensor, select, (int64_t dim, Size index), (dim, index))
LAZULI_OP(Tensor, slice,
          (int64_t dim = 0, std::optional<Size> start = {}, std::optional<Size> end = {}, int64_t step = 1),
          (dim, start, end, step))
LAZULI_OP(Tensor, narrow, (int64_t dim, Size start, Size length), (dim, start, length))
LAZULI_OP(Tensor, narrow, (int64_t dim, const Tensor& start, Size length), (dim, start, length))
LAZULI_OP(Tensor, permute, (IntArrayRef dims), (dims))
LAZULI_OP(Tensor, transpose, (int64_t dim0, int64_t dim1), (dim0, dim1))
LAZULI_OP(Tensor, t, (), ())
LAZULI_OP(Tensor, movedim, (int64_t source, int64_t destination), (source, destination))
LAZULI_OP(Tensor, squeeze, (), ())
LAZULI_OP(Tensor, squeeze, (int64_t dim), (dim))
LAZULI_OP(Tensor, unsqueeze, (int64_t dim), (dim))
LAZULI_OP(Tensor, diagonal, (int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1), (offset, dim1, dim2))
LAZULI_OP(Tensor, broadcast_to, (SizeList shape), (shape))
LAZULI_OP(Tensor, as_strided, (SizeList size, SizeList stride, std::optional<Size> offset = {}),
          (size, stride, offset))
LAZULI_OP(std::vector<Tensor>, unbind, (int64_t dim = 0), (dim))
LAZULI_OP(std::vector<Tensor>, split, (int64_t size, int64_t dim = 0), (size, dim))
LAZULI_OP(std::vector<Tensor>, split_with_sizes, (SizeList sizes, int64_t dim = 0), (sizes, dim))
LAZULI_OP(std::vector<Tensor>, chunk, (int64_t chunks, int64_t dim = 0), (chunks, dim))
LAZULI_OP(Tensor, reshape, (SizeList shape), (shape))
LAZULI_OP(Tensor, flatten, (int64_t start_dim = 0, int64_t end_dim = -1), (start_dim, end_dim))
LAZULI_OP(Tensor, unflatten, (int64_t dim, SizeList sizes), (dim, sizes))
LAZULI_OP(Tensor, clone, (), ())
LAZULI_OP(Tensor, as_strided_scatter,
          (const Tensor& source, SizeList size, SizeList stride, std::optional<Size> offset = {}),
          (source, size, stride, offset))
LAZULI_OP(Tensor, slice_scatter,
          (const Tensor& source, int64_t dim = 0, std::optional<Size> start = {},
           std::optional<Size> end = {}, int64_t step = 1),
          (source, dim, start, end, step))
LAZULI_OP(Tensor, select_scatter, (const Tensor& source, int64_t dim, Size index), (source, dim, index))
LAZULI_OP(Tensor, diagonal_scatter,
          (const Tensor& source, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1),
          (source, offset, dim1, dim2))
LAZULI_OP(int64_t, numel, (), ())
LAZULI_OP(bool, is_floating_point, (), ())

#undef LAZULI_WRITING_OP
#undef LAZULI_OP
#undef LAZULI_AFTER_COMMA

// Creation. `empty` gives zeros.

Tensor full(SizeList shape, Scalar value, TensorOptions options = {});
Tensor zeros(SizeList shape, TensorOptions options = {});
Tensor ones(SizeList shape, TensorOptions options = {});
Tensor empty(SizeList shape, TensorOptions options = {});
Tensor scalar_tensor(Scalar value, TensorOptions options = {});
inline Tensor full_like(const Tensor& x, Scalar value, TensorOptions options = {}) {
  return x.new_full(x.sym_sizes(), value, options);
}
inline Tensor zeros_like(const Tensor& x, TensorOptions options = {}) {
  return zeros(x.sym_sizes(), options.dtype_or(x.dtype()));
}
inline Tensor ones_like(const Tensor& x, TensorOptions options = {}) {
  return ones(x.sym_sizes(), options.dtype_or(x.dtype()));
}
inline Tensor empty_like(const Tensor& x, TensorOptions options = {}) { return zeros_like(x, options); }
Tensor arange(Size end, TensorOptions options = {});
Tensor arange(Scalar start, Scalar end, Scalar step, TensorOptions options = {});
inline Tensor arange(Scalar start, Scalar end, TensorOptions options = {}) {
  return arange(start, end, 1, options);
}
template <std::floating_point Float>
Tensor arange(Float end, TensorOptions options = {}) {
  return arange(0, end, options);
}
Tensor linspace(Scalar start, Scalar end, Size steps, TensorOptions options = {});
Tensor logspace(Scalar start, Scalar end, Size steps, double base = 10, TensorOptions options = {});
Tensor eye(Size rows, Size columns, TensorOptions options = {});
inline Tensor eye(Size size, TensorOptions options = {}) { return eye(size, size, options); }

// Random numbers. Each draw takes the next key from one generator, which all threads share.

void manual_seed(uint64_t seed);
Tensor rand(SizeList shape, TensorOptions options = {});
Tensor randn(SizeList shape, TensorOptions options = {});
Tensor randint(int64_t low, int64_t high, SizeList shape, TensorOptions options = {});
inline Tensor randint(int64_t high, SizeList shape, TensorOptions options = {}) {
  return randint(0, high, shape, options);
}
Tensor randperm(Size size, TensorOptions options = {});
Tensor normal(double mean, double deviation, SizeList shape, TensorOptions options = {});
Tensor normal(TensorOrScalar mean, TensorOrScalar deviation = 1);
inline Tensor rand_like(const Tensor& x, TensorOptions options = {}) {
  return rand(x.sym_sizes(), options.dtype_or(x.dtype()));
}
inline Tensor randn_like(const Tensor& x, TensorOptions options = {}) {
  return randn(x.sym_sizes(), options.dtype_or(x.dtype()));
}
inline Tensor randint_like(const Tensor& x, int64_t low, int64_t high, TensorOptions options = {}) {
  return randint(low, high, x.sym_sizes(), options.dtype_or(x.dtype()));
}
inline Tensor randint_like(const Tensor& x, int64_t high, TensorOptions options = {}) {
  return randint_like(x, 0, high, options);
}

// Lists of tensors.

Tensor cat(TensorList tensors, int64_t dim = 0);
inline Tensor concat(TensorList tensors, int64_t dim = 0) { return cat(tensors, dim); }
inline Tensor concatenate(TensorList tensors, int64_t dim = 0) { return cat(tensors, dim); }
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor hstack(TensorList tensors);
Tensor vstack(TensorList tensors);
Tensor column_stack(TensorList tensors);
Tensor block_diag(TensorList tensors);
std::vector<Tensor> broadcast_tensors(TensorList tensors);
std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing = "ij");

// Elementwise ops that are no methods of their first argument.

DType promote_types(DType a, DType b);
DType result_type(TensorOrScalar a, TensorOrScalar b);
Tensor where(const Tensor& condition, TensorOrScalar if_true, TensorOrScalar if_false);
inline std::vector<Tensor> where(const Tensor& condition) { return condition.nonzero_numpy(); }
Tensor pow(Scalar base, const Tensor& exponent);
Tensor remainder(Scalar a, const Tensor& b);
Tensor rsub(const Tensor& x, TensorOrScalar other, Scalar alpha = 1);
Tensor isin(const Tensor& elements, const Tensor& set);
inline Tensor polygamma(int64_t n, const Tensor& x) { return x.polygamma(n); }

// Ops that evaluate the size of their result.

// The distinct values, each element's place among them, and their counts. All three are always given: the
// ones that nobody reads are never computed.
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;
TensorTriple unique_consecutive(const Tensor& x, bool return_inverse = false, bool return_counts = false);
// NOLINTNEXTLINE(bugprone-reserved-identifier): libtorch's name.
TensorTriple _unique2(const Tensor& x, bool sorted = true, bool return_inverse = false,
                      bool return_counts = false);
Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset = 0);
Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset = 0);

// Each row is a variable, and each column an observation.
Tensor cov(const Tensor& x, int64_t correction = 1);
Tensor corrcoef(const Tensor& x);

// Products and linear algebra.

Tensor tensordot(const Tensor& a, const Tensor& b, IntArrayRef a_dims, IntArrayRef b_dims);
Tensor einsum(std::string_view equation, TensorList tensors);
Tensor cdist(const Tensor& a, const Tensor& b, double p = 2);
Tensor linalg_solve(const Tensor& a, const Tensor& b, bool left = true);
Tensor linalg_solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool left = true,
                               bool unitriangular = false);
TensorPair linalg_qr(const Tensor& a, std::string_view mode = "reduced");
TensorPair linalg_eigh(const Tensor& a, std::string_view triangle = "L");
Tensor linalg_eigvalsh(const Tensor& a, std::string_view triangle = "L");
// U, S and the transpose of V; svd() gives V itself.
TensorTriple linalg_svd(const Tensor& a, bool full_matrices = true);
TensorTriple svd(const Tensor& a, bool reduced = true);
Tensor linalg_svdvals(const Tensor& a);
Tensor linalg_matrix_rank(const Tensor& a);
// Singular values up to `rcond` times the largest count as 0.
Tensor linalg_pinv(const Tensor& a, std::optional<double> rcond = {});
// The shortest best solution, the squares of its residuals, the rank and the singular values.
std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& a, const Tensor& b,
                                                        std::optional<double> rcond = {});
// Of vectors, or of matrices if `dims` are two or x has rank 2 and there are none.
Tensor linalg_norm(const Tensor& x, std::optional<Scalar> order = {}, DimList dims = {},
                   bool keepdim = false);
inline Tensor linalg_cholesky(const Tensor& a, bool upper = false) { return a.cholesky(upper); }
inline Tensor linalg_inv(const Tensor& a) { return a.inverse(); }
inline Tensor linalg_det(const Tensor& a) { return a.det(); }
inline TensorPair linalg_slogdet(const Tensor& a) { return a.slogdet(); }
inline Tensor linalg_matrix_power(const Tensor& a, int64_t n) { return a.matrix_power(n); }
inline Tensor linalg_cross(const Tensor& a, const Tensor& b, int64_t dim = -1) { return a.cross(b, dim); }
inline Tensor linalg_vector_norm(const Tensor& x, Scalar order = 2, DimList dims = {}, bool keepdim = false) {
  return x.norm(order, dims, keepdim);
}

// Operators.

inline Tensor operator-(const Tensor& x) { return x.neg(); }
inline Tensor operator~(const Tensor& x) { return x.bitwise_not(); }
Tensor operator-(Scalar a, const Tensor& b);
Tensor operator/(Scalar a, const Tensor& b);
inline Tensor operator%(Scalar a, const Tensor& b) { return remainder(a, b); }
inline Tensor operator+(Scalar a, const Tensor& b) { return b.add(a); }
inline Tensor operator*(Scalar a, const Tensor& b) { return b.mul(a); }
inline Tensor operator&(Scalar a, const Tensor& b) { return b.bitwise_and(a); }
inline Tensor operator|(Scalar a, const Tensor& b) { return b.bitwise_or(a); }
inline Tensor operator^(Scalar a, const Tensor& b) { return b.bitwise_xor(a); }

#define LAZULI_ARITHMETIC_OPERATOR(symbol, name)                                         \
  inline Tensor operator symbol(const Tensor& a, TensorOrScalar b) { return a.name(b); } \
  inline const Tensor& operator symbol## = (const Tensor& a, TensorOrScalar b) { return a.name##_(b); }
LAZULI_ARITHMETIC_OPERATOR(+, add)
LAZULI_ARITHMETIC_OPERATOR(-, sub)
LAZULI_ARITHMETIC_OPERATOR(*, mul)
LAZULI_ARITHMETIC_OPERATOR(/, div)
LAZULI_ARITHMETIC_OPERATOR(%, remainder)
LAZULI_ARITHMETIC_OPERATOR(&, bitwise_and)
LAZULI_ARITHMETIC_OPERATOR(|, bitwise_or)
LAZULI_ARITHMETIC_OPERATOR(^, bitwise_xor)
LAZULI_ARITHMETIC_OPERATOR(<<, bitwise_left_shift)
LAZULI_ARITHMETIC_OPERATOR(>>, bitwise_right_shift)
#undef LAZULI_ARITHMETIC_OPERATOR

#define LAZULI_COMPARISON_OPERATOR(symbol, name, mirrored)                               \
  inline Tensor operator symbol(const Tensor& a, TensorOrScalar b) { return a.name(b); } \
  inline Tensor operator symbol(Scalar a, const Tensor& b) { return b.mirrored(a); }
LAZULI_COMPARISON_OPERATOR(==, eq, eq)
LAZULI_COMPARISON_OPERATOR(!=, ne, ne)
LAZULI_COMPARISON_OPERATOR(<, lt, gt)
LAZULI_COMPARISON_OPERATOR(<=, le, ge)
LAZULI_COMPARISON_OPERATOR(>, gt, lt)
LAZULI_COMPARISON_OPERATOR(>=, ge, le)
#undef LAZULI_COMPARISON_OPERATOR

}  // namespace lazuli
