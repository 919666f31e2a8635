// The ops whose first argument is a tensor, spelled as in libtorch. tensor.h includes this table to declare
// them as methods, x.op(...), and functions.h includes it again to define op(x, ...).
//
//   LAZULI_OP(result, name, (parameters), (their names))
//   LAZULI_WRITING_OP(name, (parameters), (their names)) gives a Tensor, and has the in-place form name_.

#define LAZULI_UNARY_OP(name) LAZULI_WRITING_OP(name, (), ())
#define LAZULI_BINARY_OP(name) LAZULI_WRITING_OP(name, (TensorOrScalar other), (other))

// primitives.cc: abs, exp, mul and the other ops that are one primitive of the IR.

#define LAZULI_OP_OF_1 LAZULI_UNARY_OP
#define LAZULI_OP_OF_2 LAZULI_BINARY_OP
#define LAZULI_TENSOR_PRIMITIVE(op, name, arity, ...) LAZULI_OP_OF_##arity(name)
#include "lazuli/ir/elementwise_table.h"
#undef LAZULI_OP_OF_2
#undef LAZULI_OP_OF_1

// unary.cc

LAZULI_UNARY_OP(negative)
LAZULI_UNARY_OP(sign)
LAZULI_UNARY_OP(sgn)
LAZULI_UNARY_OP(square)
LAZULI_UNARY_OP(reciprocal)
LAZULI_UNARY_OP(floor)
LAZULI_UNARY_OP(ceil)
LAZULI_UNARY_OP(trunc)
LAZULI_UNARY_OP(round)
LAZULI_UNARY_OP(frac)
LAZULI_UNARY_OP(arcsin)
LAZULI_UNARY_OP(arccos)
LAZULI_UNARY_OP(arctan)
LAZULI_UNARY_OP(sigmoid)
LAZULI_UNARY_OP(relu)
LAZULI_UNARY_OP(sinc)
LAZULI_UNARY_OP(deg2rad)
LAZULI_UNARY_OP(rad2deg)
LAZULI_UNARY_OP(logical_not)
LAZULI_UNARY_OP(bitwise_not)
LAZULI_WRITING_OP(round, (int64_t decimals), (decimals))
LAZULI_WRITING_OP(logit, (std::optional<double> eps = {}), (eps))
LAZULI_WRITING_OP(nan_to_num,
                  (std::optional<double> nan = {}, std::optional<double> posinf = {},
                   std::optional<double> neginf = {}),
                  (nan, posinf, neginf))
LAZULI_OP(Tensor, isnan, (), ())
LAZULI_OP(Tensor, isinf, (), ())
LAZULI_OP(Tensor, isposinf, (), ())
LAZULI_OP(Tensor, isneginf, (), ())
LAZULI_OP(Tensor, isfinite, (), ())
LAZULI_OP(Tensor, signbit, (), ())

// special.cc

LAZULI_UNARY_OP(erfinv)
LAZULI_UNARY_OP(digamma)
LAZULI_UNARY_OP(i0)
LAZULI_BINARY_OP(xlogy)
LAZULI_BINARY_OP(nextafter)
LAZULI_OP(Tensor, logaddexp, (const Tensor& other), (other))

// arithmetic.cc

LAZULI_WRITING_OP(add, (TensorOrScalar other), (other))
LAZULI_WRITING_OP(add, (TensorOrScalar other, Scalar alpha), (other, alpha))
LAZULI_WRITING_OP(sub, (TensorOrScalar other), (other))
LAZULI_WRITING_OP(sub, (TensorOrScalar other, Scalar alpha), (other, alpha))
LAZULI_WRITING_OP(div, (TensorOrScalar other, std::optional<std::string_view> rounding_mode = {}),
                  (other, rounding_mode))
LAZULI_BINARY_OP(subtract)
LAZULI_BINARY_OP(multiply)
LAZULI_BINARY_OP(divide)
LAZULI_BINARY_OP(true_divide)
LAZULI_BINARY_OP(floor_divide)
LAZULI_BINARY_OP(remainder)
LAZULI_BINARY_OP(fmod)
LAZULI_BINARY_OP(pow)
LAZULI_BINARY_OP(hypot)
LAZULI_BINARY_OP(copysign)
LAZULI_WRITING_OP(lerp, (const Tensor& end, TensorOrScalar weight), (end, weight))
LAZULI_WRITING_OP(addcmul, (const Tensor& a, const Tensor& b, Scalar value = 1), (a, b, value))
LAZULI_WRITING_OP(addcdiv, (const Tensor& a, const Tensor& b, Scalar value = 1), (a, b, value))

// comparisons.cc

LAZULI_BINARY_OP(eq)
LAZULI_BINARY_OP(ne)
LAZULI_BINARY_OP(lt)
LAZULI_BINARY_OP(le)
LAZULI_BINARY_OP(gt)
LAZULI_BINARY_OP(ge)
LAZULI_BINARY_OP(not_equal)
LAZULI_BINARY_OP(less)
LAZULI_BINARY_OP(less_equal)
LAZULI_BINARY_OP(greater)
LAZULI_BINARY_OP(greater_equal)
LAZULI_BINARY_OP(logical_and)
LAZULI_BINARY_OP(logical_or)
LAZULI_BINARY_OP(logical_xor)
LAZULI_BINARY_OP(bitwise_and)
LAZULI_BINARY_OP(bitwise_or)
LAZULI_BINARY_OP(bitwise_xor)
LAZULI_BINARY_OP(bitwise_left_shift)
LAZULI_BINARY_OP(bitwise_right_shift)
LAZULI_BINARY_OP(heaviside)
LAZULI_BINARY_OP(clamp_min)
LAZULI_BINARY_OP(clamp_max)
LAZULI_WRITING_OP(clamp, (std::optional<TensorOrScalar> low, std::optional<TensorOrScalar> high = {}),
                  (low, high))
LAZULI_WRITING_OP(clip, (std::optional<TensorOrScalar> low, std::optional<TensorOrScalar> high = {}),
                  (low, high))
LAZULI_WRITING_OP(masked_fill, (const Tensor& mask, TensorOrScalar value), (mask, value))
LAZULI_OP(Tensor, maximum, (const Tensor& other), (other))
LAZULI_OP(Tensor, minimum, (const Tensor& other), (other))
LAZULI_OP(Tensor, max, (const Tensor& other), (other))
LAZULI_OP(Tensor, min, (const Tensor& other), (other))
LAZULI_OP(Tensor, fmax, (const Tensor& other), (other))
LAZULI_OP(Tensor, fmin, (const Tensor& other), (other))
LAZULI_OP(Tensor, isclose,
          (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false),
          (other, rtol, atol, equal_nan))
LAZULI_OP(bool, allclose,
          (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false),
          (other, rtol, atol, equal_nan))
LAZULI_OP(bool, equal, (const Tensor& other), (other))

// reductions.cc. An empty list of dims means all of them, except to `any` and `all`.

LAZULI_OP(Tensor, sum, (std::optional<DType> dtype = {}), (dtype))
LAZULI_OP(Tensor, sum, (DimList dims, bool keepdim = false, std::optional<DType> dtype = {}),
          (dims, keepdim, dtype))
LAZULI_OP(Tensor, mean, (std::optional<DType> dtype = {}), (dtype))
LAZULI_OP(Tensor, mean, (DimList dims, bool keepdim = false, std::optional<DType> dtype = {}),
          (dims, keepdim, dtype))
LAZULI_OP(Tensor, nansum, (DimList dims = {}, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, nanmean, (DimList dims = {}, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, prod, (std::optional<DType> dtype = {}), (dtype))
LAZULI_OP(Tensor, prod, (int64_t dim, bool keepdim = false, std::optional<DType> dtype = {}),
          (dim, keepdim, dtype))
LAZULI_OP(Tensor, amax, (DimList dims = {}, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, amin, (DimList dims = {}, bool keepdim = false), (dims, keepdim))
LAZULI_OP(TensorPair, aminmax, (std::optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
LAZULI_OP(Tensor, max, (), ())
LAZULI_OP(Tensor, min, (), ())
LAZULI_OP(TensorPair, max, (int64_t dim, bool keepdim = false), (dim, keepdim))
LAZULI_OP(TensorPair, min, (int64_t dim, bool keepdim = false), (dim, keepdim))
LAZULI_OP(Tensor, argmax, (std::optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
LAZULI_OP(Tensor, argmin, (std::optional<int64_t> dim = {}, bool keepdim = false), (dim, keepdim))
LAZULI_OP(Tensor, any, (), ())
LAZULI_OP(Tensor, any, (DimList dims, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, all, (), ())
LAZULI_OP(Tensor, all, (DimList dims, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, sum_to_size, (SizeList shape), (shape))
LAZULI_OP(Tensor, count_nonzero, (DimList dims = {}), (dims))

// statistics.cc

#define LAZULI_SPREAD_OP(Result, name)                                                                      \
  LAZULI_OP(Result, name, (bool unbiased), (unbiased))                                                      \
  LAZULI_OP(Result, name, (int dim), (dim))                                                                 \
  LAZULI_OP(Result, name, (DimList dims, bool unbiased, bool keepdim = false), (dims, unbiased, keepdim))   \
  LAZULI_OP(Result, name, (DimList dims = {}, std::optional<Scalar> correction = {}, bool keepdim = false), \
            (dims, correction, keepdim))
LAZULI_SPREAD_OP(Tensor, var)
LAZULI_SPREAD_OP(Tensor, std)
LAZULI_SPREAD_OP(TensorPair, var_mean)
LAZULI_SPREAD_OP(TensorPair, std_mean)
LAZULI_OP(Tensor, norm, (std::optional<Scalar> p = {}, DimList dims = {}, bool keepdim = false),
          (p, dims, keepdim))
LAZULI_OP(Tensor, dist, (const Tensor& other, Scalar p = 2), (other, p))
LAZULI_OP(Tensor, logsumexp, (DimList dims, bool keepdim = false), (dims, keepdim))
LAZULI_OP(Tensor, softmax, (int64_t dim, std::optional<DType> dtype = {}), (dim, dtype))
LAZULI_OP(Tensor, log_softmax, (int64_t dim, std::optional<DType> dtype = {}), (dim, dtype))

// scans.cc

LAZULI_WRITING_OP(cumsum, (int64_t dim, std::optional<DType> dtype = {}), (dim, dtype))
LAZULI_WRITING_OP(cumprod, (int64_t dim, std::optional<DType> dtype = {}), (dim, dtype))
LAZULI_OP(TensorPair, cummax, (int64_t dim), (dim))
LAZULI_OP(TensorPair, cummin, (int64_t dim), (dim))
LAZULI_OP(Tensor, logcumsumexp, (int64_t dim), (dim))
LAZULI_OP(Tensor, diff,
          (int64_t n = 1, int64_t dim = -1, const OptionalTensor& prepend = {},
           const OptionalTensor& append = {}),
          (n, dim, prepend, append))

// sorting.cc. Every sort is stable.

LAZULI_OP(TensorPair, sort, (int64_t dim = -1, bool descending = false), (dim, descending))
LAZULI_OP(TensorPair, sort, (std::optional<bool> stable, int64_t dim = -1, bool descending = false),
          (stable, dim, descending))
LAZULI_OP(Tensor, argsort, (int64_t dim = -1, bool descending = false), (dim, descending))
LAZULI_OP(Tensor, argsort, (bool stable, int64_t dim, bool descending = false), (stable, dim, descending))
LAZULI_OP(TensorPair, topk, (Size k, int64_t dim = -1, bool largest = true, bool sorted = true),
          (k, dim, largest, sorted))
LAZULI_OP(TensorPair, kthvalue, (Size k, int64_t dim = -1, bool keepdim = false), (k, dim, keepdim))
LAZULI_OP(Tensor, quantile, (double q, std::optional<int64_t> dim = {}, bool keepdim = false),
          (q, dim, keepdim))
LAZULI_OP(Tensor, median, (), ())
LAZULI_OP(TensorPair, median, (int64_t dim, bool keepdim = false), (dim, keepdim))
LAZULI_OP(Tensor, searchsorted,
          (TensorOrScalar values, bool out_int32 = false, bool right = false,
           std::optional<std::string_view> side = {}),
          (values, out_int32, right, side))
LAZULI_OP(Tensor, bucketize, (const Tensor& boundaries, bool out_int32 = false, bool right = false),
          (boundaries, out_int32, right))

// rearranging.cc

LAZULI_OP(Tensor, flip, (IntArrayRef dims), (dims))
LAZULI_OP(Tensor, fliplr, (), ())
LAZULI_OP(Tensor, flipud, (), ())
LAZULI_OP(Tensor, rot90, (int64_t k = 1, IntArrayRef dims = {0, 1}), (k, dims))
LAZULI_OP(Tensor, roll, (SizeList shifts, IntArrayRef dims = {}), (shifts, dims))
LAZULI_OP(Tensor, repeat, (SizeList repeats), (repeats))
LAZULI_OP(Tensor, tile, (SizeList repeats), (repeats))
LAZULI_OP(Tensor, repeat_interleave, (Size repeats, std::optional<int64_t> dim = {}), (repeats, dim))
LAZULI_WRITING_OP(tril, (Size diagonal = 0), (diagonal))
LAZULI_WRITING_OP(triu, (Size diagonal = 0), (diagonal))
LAZULI_OP(Tensor, diag, (int64_t diagonal = 0), (diagonal))
LAZULI_OP(Tensor, diag_embed, (int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1),
          (offset, dim1, dim2))

// view_forms.cc

LAZULI_OP(Tensor, squeeze, (IntArrayRef dims), (dims))
LAZULI_OP(Tensor, movedim, (IntArrayRef sources, IntArrayRef destinations), (sources, destinations))
LAZULI_OP(Tensor, moveaxis, (IntArrayRef sources, IntArrayRef destinations), (sources, destinations))
LAZULI_OP(Tensor, swapaxes, (int64_t dim0, int64_t dim1), (dim0, dim1))
LAZULI_OP(Tensor, swapdims, (int64_t dim0, int64_t dim1), (dim0, dim1))
LAZULI_OP(std::vector<Tensor>, split, (SizeList sizes, int64_t dim = 0), (sizes, dim))
LAZULI_OP(Tensor, ravel, (), ())
LAZULI_OP(std::vector<Tensor>, tensor_split, (int64_t sections, int64_t dim = 0), (sections, dim))

// gradients/custom.cc

LAZULI_OP(Tensor, detach, (), ())

// gather_scatter.cc

LAZULI_OP(Tensor, gather, (int64_t dim, const Tensor& index), (dim, index))
LAZULI_OP(Tensor, index_select, (int64_t dim, const Tensor& index), (dim, index))
LAZULI_OP(Tensor, take, (const Tensor& index), (index))
LAZULI_OP(Tensor, take_along_dim, (const Tensor& index, std::optional<int64_t> dim = {}), (index, dim))
LAZULI_WRITING_OP(scatter, (int64_t dim, const Tensor& index, TensorOrScalar source), (dim, index, source))
LAZULI_WRITING_OP(scatter, (int64_t dim, const Tensor& index, TensorOrScalar source, std::string_view reduce),
                  (dim, index, source, reduce))
LAZULI_WRITING_OP(scatter_add, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
LAZULI_WRITING_OP(scatter_reduce,
                  (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
                   bool include_self = true),
                  (dim, index, source, reduce, include_self))
LAZULI_WRITING_OP(index_add, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
LAZULI_WRITING_OP(index_add, (int64_t dim, const Tensor& index, const Tensor& source, Scalar alpha),
                  (dim, index, source, alpha))
LAZULI_WRITING_OP(index_reduce,
                  (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
                   bool include_self = true),
                  (dim, index, source, reduce, include_self))
LAZULI_WRITING_OP(index_copy, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
LAZULI_WRITING_OP(index_fill, (int64_t dim, const Tensor& index, TensorOrScalar value), (dim, index, value))

// counted.cc. Where the result's size depends on the data, the call evaluates that size.

LAZULI_OP(Tensor, nonzero, (), ())
LAZULI_OP(Tensor, argwhere, (), ())
LAZULI_OP(std::vector<Tensor>, nonzero_numpy, (), ())
LAZULI_OP(Tensor, masked_select, (const Tensor& mask), (mask))
LAZULI_WRITING_OP(masked_scatter, (const Tensor& mask, const Tensor& source), (mask, source))
LAZULI_OP(Tensor, repeat_interleave,
          (const Tensor& repeats, std::optional<int64_t> dim = {}, std::optional<Size> output_size = {}),
          (repeats, dim, output_size))
LAZULI_OP(Tensor, bincount, (const OptionalTensor& weights = {}, int64_t minlength = 0), (weights, minlength))
LAZULI_OP(Tensor, histc, (int64_t bins = 100, Scalar low = 0, Scalar high = 0), (bins, low, high))

// products.cc

LAZULI_OP(Tensor, matmul, (const Tensor& other), (other))
LAZULI_OP(Tensor, mm, (const Tensor& other), (other))
LAZULI_OP(Tensor, bmm, (const Tensor& other), (other))
LAZULI_OP(Tensor, mv, (const Tensor& other), (other))
LAZULI_OP(Tensor, dot, (const Tensor& other), (other))
LAZULI_OP(Tensor, inner, (const Tensor& other), (other))
LAZULI_OP(Tensor, outer, (const Tensor& other), (other))
LAZULI_OP(Tensor, kron, (const Tensor& other), (other))
LAZULI_OP(Tensor, cross, (const Tensor& other, std::optional<int64_t> dim = {}), (other, dim))
LAZULI_OP(Tensor, trace, (), ())
LAZULI_WRITING_OP(addmm, (const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1),
                  (a, b, beta, alpha))
LAZULI_WRITING_OP(addmv, (const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1),
                  (a, b, beta, alpha))
LAZULI_WRITING_OP(baddbmm, (const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1),
                  (a, b, beta, alpha))

// linalg.cc

LAZULI_OP(Tensor, cholesky, (bool upper = false), (upper))
LAZULI_OP(Tensor, cholesky_solve, (const Tensor& factor, bool upper = false), (factor, upper))
LAZULI_OP(TensorPair, triangular_solve,
          (const Tensor& a, bool upper = true, bool transpose = false, bool unitriangular = false),
          (a, upper, transpose, unitriangular))
LAZULI_OP(Tensor, inverse, (), ())
LAZULI_OP(Tensor, det, (), ())
LAZULI_OP(Tensor, logdet, (), ())
LAZULI_OP(TensorPair, slogdet, (), ())
LAZULI_OP(Tensor, matrix_power, (int64_t n), (n))

// random.cc

LAZULI_OP(Tensor, bernoulli, (), ())
LAZULI_OP(Tensor, bernoulli, (double p), (p))
LAZULI_OP(Tensor, multinomial, (Size num_samples, bool replacement = false), (num_samples, replacement))

#undef LAZULI_SPREAD_OP
#undef LAZULI_BINARY_OP
#undef LAZULI_UNARY_OP
