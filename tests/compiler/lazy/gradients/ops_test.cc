// Finite differences for each op of the Tensor API.
#include <map>
#include <set>

#include "lazuli/compiler/lazy/record.h"
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

namespace F = nn::functional;

template <typename Result>
TensorVector as_list(const Result& result) {
  return lazy::tensors_in(result);
}

struct OpCase {
  std::string name;
  std::vector<Ints> shapes;
  Function function;
};

// The expression sees its inputs as x[0], x[1] and so on.
#define OP_CASE(name, expression, ...)                                             \
  OpCase {                                                                         \
    name, {__VA_ARGS__}, [](const TensorVector& x) { return as_list(expression); } \
  }

const Ints kMatrix = {3, 4};
const Ints kSquares = {2, 3, 3};
const Ints kImages = {2, 4, 5, 6};

Tensor rows() { return longs({2, 0, 2}); }
Tensor places() { return longs({{1, 1, 3}, {0, 2, 0}}); }
Tensor checkered() { return (arange(12) % 2 == 0).view({3, 4}); }
Tensor invertible(const Tensor& a) { return a + eye(3, a.dtype()) * 7; }
Tensor definite(const Tensor& a) { return invertible(a.matmul(a.mT())); }
Tensor probabilities(const Tensor& x) { return x.sigmoid(); }

std::vector<OpCase> elementwise_cases() {
  return {
      OP_CASE("acosh", (x[0].abs() + 1.1).acosh(), kMatrix),
      OP_CASE("add", x[0].add(x[1], 3), {3, 1}, {4}),
      OP_CASE("div", x[0] / x[1], kMatrix, {}),
      OP_CASE("pow", x[0].pow(3) + x[0].abs().pow(x[1]) + pow(2, x[1]), kMatrix, {4}),
      OP_CASE("lerp", x[0].lerp(x[1], x[2]), kMatrix, kMatrix, {4}),
      OP_CASE("addcmul", x[0].addcmul(x[1], x[2], 2), kMatrix, kMatrix, {4}),
      OP_CASE("addcdiv", x[0].addcdiv(x[1], x[2], 2), kMatrix, kMatrix, {4}),
      OP_CASE("clamp", x[0].clamp(-1, 0.5) + x[0].clamp(x[1], x[1] + 1), kMatrix, kMatrix),
      OP_CASE("clip", x[0].clip({}, x[1]), kMatrix, {4}),
      OP_CASE("clamp_min", x[0].clamp_min(0.5) + x[0].clamp_max(-1), kMatrix),
      OP_CASE("masked_fill", x[0].masked_fill(checkered(), x[1]), kMatrix, {}),
      OP_CASE("where", where(checkered(), x[0], x[1]), kMatrix, {4}),
      OP_CASE("special",
              special::entr(x[0].abs()) + special::ndtr(x[0]) + special::ndtri(probabilities(x[0])), kMatrix),
      OP_CASE("activations",
              gelu(x[0]) + gelu(x[0], "tanh") + silu(x[0]) + mish(x[0]) + selu(x[0]) + celu(x[0], 2),
              kMatrix),
      OP_CASE("rectifiers", leaky_relu(x[0]) + prelu(x[0], x[1]) + softplus(x[0], 2, 1) + log_sigmoid(x[0]),
              kMatrix, {4}),
      OP_CASE(
          "hard",
          hardtanh(x[0]) + hardsigmoid(x[0] * 2) + hardswish(x[0] * 2) + hardshrink(x[0]) + softshrink(x[0]),
          kMatrix),
      OP_CASE("glu", glu(x[0]), kMatrix),
  };
}

std::vector<OpCase> reducing_cases() {
  return {
      OP_CASE("sum", x[0].sum({0, 2}, true), kSquares),
      OP_CASE("prod", x[0].prod(1), kSquares),
      OP_CASE("amax", x[0].amax({0, 2}), kSquares),
      OP_CASE("max", std::pair(x[0].max(1), x[0].min(0, true)), kMatrix),
      OP_CASE("sum_to_size", x[0].sum_to_size({3, 1}), kSquares),
      OP_CASE("norm", x[0].norm(1, 0) + x[0].norm(3, 0) + x[0].norm(kInf, 0), kMatrix),
      OP_CASE("logsumexp", x[0].logsumexp(1), kMatrix),
      OP_CASE("softmax", x[0].softmax(0), kMatrix),
      OP_CASE("log_softmax", x[0].log_softmax(1), kMatrix),
      OP_CASE("cumsum", x[0].cumsum(1), kMatrix),
      OP_CASE("cumprod", x[0].cumprod(1), kMatrix),
      OP_CASE("cummax", x[0].cummax(1), kMatrix),
      OP_CASE("cummin", x[0].cummin(0), kMatrix),
      OP_CASE("logcumsumexp", x[0].logcumsumexp(1), kMatrix),
      OP_CASE("topk", x[0].topk(2), kMatrix),
      OP_CASE("kthvalue", x[0].kthvalue(2), kMatrix),
      OP_CASE("quantile", x[0].quantile(0.4, 1), kMatrix),
  };
}

std::vector<OpCase> moving_cases() {
  return {
      OP_CASE("flip", x[0].flip({1}), kMatrix),
      OP_CASE("roll", x[0].roll({1, -1}, {0, 1}), kMatrix),
      OP_CASE("repeat", x[0].repeat({2, 1, 2}), kMatrix),
      OP_CASE("tile", x[0].tile({2}), kMatrix),
      OP_CASE("repeat_interleave",
              std::pair(x[0].repeat_interleave(2, 1), x[0].repeat_interleave(rows(), 0, 4)), kMatrix),
      OP_CASE("movedim", x[0].movedim(0, 2), kSquares),
      OP_CASE("moveaxis", x[0].moveaxis({0}, {2}), kSquares),
      OP_CASE("swapaxes", x[0].swapaxes(0, 1), kSquares),
      OP_CASE("swapdims", x[0].swapdims(0, 2), kSquares),
      OP_CASE("split", x[0].split({1, 3}, 1), kMatrix),
      OP_CASE("tensor_split", x[0].tensor_split(3, 1), kMatrix),
      OP_CASE("cat", cat({x[0], stack({x[1], x[1] * 2}), x[0]}), kMatrix, {4}),
      OP_CASE("pad", pad(x[0], {2, -1, 0, 1}) + pad(x[0], {1, 0, 0, 1}, "reflect"), kSquares),
      OP_CASE("unfold", x[0].unfold(1, 3, 1), kMatrix),
      OP_CASE("narrow", x[0].narrow(1, longs(1), 2), kMatrix),
      OP_CASE("resize_", x[0].clone().resize_({4, 4}), kMatrix),
      OP_CASE("gather", std::pair(x[0].gather(1, places()), x[0].gather(1, rows().unsqueeze(1))), kMatrix),
      OP_CASE("index_select", x[0].index_select(1, rows()), kMatrix),
      OP_CASE("take", x[0].take(places() * -2), kMatrix),
      OP_CASE("take_along_dim", x[0].take_along_dim(rows().unsqueeze(0), 1), kMatrix),
      OP_CASE("index", x[0].index({rows(), rows() - 1}), kMatrix),
      OP_CASE("index_put", x[0].index_put({rows()}, x[1]) + x[0].index_put({rows()}, x[1], true), kMatrix,
              {4}),
      OP_CASE("scatter", x[0].scatter(1, places(), x[1]), kMatrix, kMatrix),
      OP_CASE("scatter_add", x[0].scatter_add(1, places(), x[1]), kMatrix, kMatrix),
      OP_CASE("scatter_reduce", x[0].scatter_reduce(1, places(), x[1], "prod"), kMatrix, kMatrix),
      OP_CASE("scatter_reduce", x[0].scatter_reduce(1, places(), x[1], "amax"), kMatrix, kMatrix),
      OP_CASE("index_add", x[0].index_add(0, rows(), x[1], 2), kMatrix, kMatrix),
      OP_CASE("index_reduce", x[0].index_reduce(0, rows(), x[1], "mean", false), kMatrix, kMatrix),
      OP_CASE("index_reduce", x[0].index_reduce(0, rows(), x[1], "amin", false), kMatrix, kMatrix),
      OP_CASE("index_copy", x[0].index_copy(0, rows(), x[1]), kMatrix, kMatrix),
      OP_CASE("index_fill", x[0].index_fill(1, rows(), x[1]), kMatrix, {}),
      OP_CASE("masked_scatter", x[0].masked_scatter(checkered(), x[1]), kMatrix, {7}),
  };
}

std::vector<OpCase> matrix_cases() {
  return {
      OP_CASE("matmul", x[0].matmul(x[1]).matmul(x[2]), {2, 1, 3, 4}, {3, 4, 2}, {2}),
      OP_CASE("mm", x[0].mm(x[1].t()), kMatrix, {2, 4}),
      OP_CASE("bmm", x[0].bmm(x[1]), kSquares, {2, 3, 4}),
      OP_CASE("mv", x[0].mv(x[1]), kMatrix, {4}),
      OP_CASE("dot", x[0].dot(x[1]), {4}, {4}),
      OP_CASE("outer", x[0].outer(x[1]), {3}, {4}),
      OP_CASE("addmm", x[0].addmm(x[1], x[1].t(), 2, 3), {3}, kMatrix),
      OP_CASE("addmv", x[0].addmv(x[1], x[2]), {3}, kMatrix, {4}),
      OP_CASE("baddbmm", x[0].baddbmm(x[0], x[1]), kSquares, kSquares),
      OP_CASE("einsum", einsum("abcd,dba->ca", {x[0], x[1]}), {2, 3, 4, 5}, {5, 3, 2}),
      OP_CASE("cdist", cdist(x[0], x[1]), kMatrix, {2, 4}),
      OP_CASE("cholesky", definite(x[0]).cholesky(), kSquares),
      OP_CASE("cholesky_solve", x[0].cholesky_solve(invertible(x[1])), kMatrix, kSquares),
      OP_CASE("triangular_solve", x[0].triangular_solve(invertible(x[1]), true, true, true), kMatrix, {3, 3}),
      OP_CASE("solve_right", linalg_solve_triangular(invertible(x[1]), x[0].t(), true, false), kMatrix,
              {3, 3}),
      OP_CASE("solve", linalg_solve(x[1], x[0]), kMatrix, kSquares),
      OP_CASE("inverse", invertible(x[0]).inverse(), kSquares),
      OP_CASE("det", x[0].det(), kSquares),
      OP_CASE("logdet", definite(x[0]).logdet(), kSquares),
      OP_CASE("slogdet", x[0].slogdet(), kSquares),
      OP_CASE("qr", std::pair(linalg_qr(x[0]), linalg_qr(x[0].t())), kMatrix),
      OP_CASE("eigh", linalg_eigh(x[0] + x[0].mT()), kSquares),
      OP_CASE("svd", svd(x[0]), kMatrix),
      OP_CASE("pinv", linalg_pinv(x[0]), {3, 2}),
      OP_CASE("matrix_power", invertible(x[0]).matrix_power(-2) + x[0].matrix_power(3), kSquares),
  };
}

std::vector<OpCase> layer_cases() {
  return {
      OP_CASE("linear", linear(x[0], x[1], x[2]), kSquares, {4, 3}, {4}),
      OP_CASE("layer_norm", layer_norm(x[0], {4}, x[1], x[2]) + rms_norm(x[0], {4}, x[1]), kMatrix, {4}, {4}),
      OP_CASE("batch_norm", batch_norm(x[0], x[1], {}, {}, {}, true, 0.1, 1e-5) + group_norm(x[0], 2),
              {3, 4, 2}, {4}),
      OP_CASE("embedding", embedding(x[0].t(), places()), kMatrix),
      OP_CASE("embedding_bag", F::embedding_bag(places(), x[0]), {4, 3}),
      OP_CASE("attention", scaled_dot_product_attention(x[0], x[1], x[2], x[3], 0, true), kSquares, kSquares,
              kSquares, {3, 3}),
      OP_CASE("similarity", cosine_similarity(x[0], x[1]) + pairwise_distance(x[0], x[1]), kMatrix, kMatrix),
      OP_CASE("conv1d", conv1d(x[0], x[1], {}, 1, "same", 2), {2, 2, 7}, {3, 2, 2}),
      OP_CASE("conv2d", conv2d(x[0], x[1], x[2], {2, 3}, {1, 0}, {2, 1}, 2), kImages, {6, 2, 2, 2}, {6}),
      OP_CASE("conv_transpose2d", conv_transpose2d(x[0], x[1], {}, 2, 1, 1, 2), {1, 4, 3, 2}, {4, 1, 3, 2}),
      OP_CASE("max_pool2d", std::pair(max_pool2d(x[0], 2), max_pool2d(x[0], 3, 2, 1, 1, true)), {2, 5, 6}),
      OP_CASE("avg_pool2d", std::pair(avg_pool2d(x[0], 2, 3), avg_pool2d(x[0], 3, 2, 1, true, false)),
              {2, 5, 6}),
      OP_CASE("adaptive_pool", std::pair(adaptive_avg_pool2d(x[0], 3), adaptive_max_pool2d(x[0], 2)),
              {2, 5, 6}),
      OP_CASE("resampling", upsample_bilinear2d(x[0], {4, 5}, false) + upsample_nearest2d(x[0], {4, 5}),
              {1, 2, 3, 3}),
      OP_CASE("grid_sample", F::grid_sample(x[0], x[1] * 0.6), {1, 2, 3, 4}, {1, 2, 3, 2}),
      OP_CASE("im2col", im2col(x[0], 2, 2, 1, 1), {1, 2, 3, 3}),
      OP_CASE("cross_entropy", cross_entropy_loss(x[0], rows(), x[1].exp(), Reduction::Mean, 0, 0.1), kMatrix,
              {4}),
      OP_CASE("soft_cross_entropy", cross_entropy_loss(x[0], x[1].softmax(1)), kMatrix, kMatrix),
      OP_CASE("errors", mse_loss(x[0], x[1]) + l1_loss(x[0], x[1]) + huber_loss(x[0], x[1]), kMatrix,
              kMatrix),
      OP_CASE("kl_div", kl_div(x[0], probabilities(x[1])), kMatrix, kMatrix),
      OP_CASE("binary_cross_entropy",
              binary_cross_entropy(probabilities(x[0]), probabilities(x[1])) +
                  binary_cross_entropy_with_logits(x[0], x[1]),
              kMatrix, kMatrix),
  };
}

std::vector<OpCase> written_cases() {
  std::vector<OpCase> all;
  for (const auto family : {elementwise_cases, reducing_cases, moving_cases, matrix_cases, layer_cases})
    std::ranges::move(family(), std::back_inserter(all));
  return all;
}

// A row of the op table, with its call on one or two tensors if it has such a form.
template <typename Call>
OpCase table_row(const char* name, Call call) {
  if constexpr (std::is_invocable_v<Call, Tensor>) {
    return {name, {kMatrix}, [=](const TensorVector& x) { return as_list(call(x[0])); }};
  } else if constexpr (std::is_invocable_v<Call, Tensor, Tensor>) {
    return {name, {kMatrix, kMatrix}, [=](const TensorVector& x) { return as_list(call(x[0], x[1])); }};
  } else {
    return {name};
  }
}

std::map<std::string, OpCase> table_rows() {
  std::map<std::string, OpCase> rows;
#define LAZULI_OP(Result, name, parameters, arguments) LAZULI_WRITING_OP(name, parameters, arguments)
#define LAZULI_WRITING_OP(name, parameters, arguments)                                                 \
  rows[#name] = table_row(#name, [](const auto& x, const auto&... rest) -> decltype(x.name(rest...)) { \
    return x.name(rest...);                                                                            \
  });
#include "lazuli/compiler/lazy/ops/table.h"
#undef LAZULI_WRITING_OP
#undef LAZULI_OP
  return rows;
}

// They take or give no floats, or are meant to differ from the slope.
const std::set<std::string> kWithoutGradient = {"all",
                                                "allclose",
                                                "any",
                                                "argmax",
                                                "argmin",
                                                "argsort",
                                                "argwhere",
                                                "bernoulli",
                                                "bitwise_and",
                                                "bitwise_left_shift",
                                                "bitwise_not",
                                                "bitwise_or",
                                                "bitwise_right_shift",
                                                "bitwise_xor",
                                                "bucketize",
                                                "count_nonzero",
                                                "detach",
                                                "eq",
                                                "equal",
                                                "ge",
                                                "greater",
                                                "greater_equal",
                                                "gt",
                                                "histc",
                                                "isclose",
                                                "isfinite",
                                                "isinf",
                                                "isnan",
                                                "isneginf",
                                                "isposinf",
                                                "le",
                                                "less",
                                                "less_equal",
                                                "logical_and",
                                                "logical_not",
                                                "logical_or",
                                                "logical_xor",
                                                "lt",
                                                "multinomial",
                                                "ne",
                                                "nonzero",
                                                "nonzero_numpy",
                                                "not_equal",
                                                "searchsorted",
                                                "signbit"};
// Their results' sizes depend on data, so they cannot be traced for the interpreter.
const std::set<std::string> kCounting = {"bincount", "masked_select"};
// Their written cases replace a plain call, which would have the wrong shapes or values.
const std::set<std::string> kWithoutPlainCall = {"acosh",
                                                 "bmm",
                                                 "cholesky",
                                                 "cholesky_solve",
                                                 "det",
                                                 "dot",
                                                 "inverse",
                                                 "logdet",
                                                 "matmul",
                                                 "mm",
                                                 "mv",
                                                 "outer",
                                                 "repeat_interleave",
                                                 "slogdet",
                                                 "take",
                                                 "take_along_dim",
                                                 "triangular_solve"};
const std::set<std::string> kWithOneGradient = {"i0"};

TensorVector inputs_for(const OpCase& op, double low = -2, double high = 2) {
  TensorVector inputs;
  for (const Ints& shape : op.shapes) inputs.push_back(random_doubles(shape, inputs.size(), low, high));
  return inputs;
}

bool is_defined_at(const OpCase& op, const TensorVector& inputs) {
  const std::vector<double> values = interpreted(op.function, inputs)(inputs)[0].to_vector<double>();
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

TEST(OpGradientTest, EachRowOfTheTableMatchesFiniteDifferences) {
  const std::vector<OpCase> written = written_cases();
  for (const auto& [name, op] : table_rows()) {
    SCOPED_TRACE(name);
    if (kWithoutGradient.contains(name) || kCounting.contains(name)) continue;
    if (!op.function || kWithoutPlainCall.contains(name)) {
      EXPECT_NE(std::ranges::find(written, name, &OpCase::name), written.end()) << "write a case for it";
      continue;
    }
    TensorVector inputs = inputs_for(op);
    if (!is_defined_at(op, inputs)) inputs = inputs_for(op, 0.1, 0.9);
    EXPECT_TRUE(kWithOneGradient.contains(name) ? has_right_gradient(op.function, inputs)
                                                : has_two_right_gradients(op.function, inputs));
  }
}

TEST(OpGradientTest, TheWrittenCasesMatchFiniteDifferences) {
  for (const OpCase& op : written_cases()) {
    SCOPED_TRACE(op.name);
    EXPECT_TRUE(has_two_right_gradients(op.function, inputs_for(op)));
  }
}

TEST(OpGradientTest, HalvesHaveGradientsOfTheirOwnDType) {
  for (const OpCase& op : written_cases()) {
    SCOPED_TRACE(op.name);
    TensorVector halves;
    for (const Ints& shape : op.shapes) halves.push_back(zeros(shape, kBFloat16));
    const lazy::Traced traced = lazy::trace("halves", halves, gradient_of(op.function));
    for (const ir::Output& output : traced.body->graph->outputs()) EXPECT_EQ(output.value.dtype(), kBFloat16);
  }
}

TEST(OpGradientTest, SeriesHaveOneGradient) {
  const OpCase op = OP_CASE("series",
                            special::i0e(x[0]) + special::i1(x[0]) + special::zeta(2.5, x[0].abs() + 1) +
                                polygamma(1, x[0].abs() + 1),
                            kMatrix);
  EXPECT_TRUE(has_right_gradient(op.function, inputs_for(op)));
  EXPECT_REFUSED(gradient_of(gradient_of(op.function))(inputs_for(op)), "its gradient has no gradient");
}

TEST(OpGradientTest, OpsThatReadASizeKeepTheirHistory) {
  const OpCase op =
      OP_CASE("counting", std::pair(x[0].masked_select(checkered()), rows().bincount(x[1])), kMatrix, {3});
  EXPECT_TRUE(has_right_gradient(op.function, inputs_for(op), Engine::kCompiler));
}

TEST(OpGradientTest, CompiledGradientsMatchTheInterpreter) {
  const std::vector<OpCase> cases = written_cases();
  for (const std::string name :
       {"attention", "conv2d", "cross_entropy", "cumprod", "layer_norm", "max_pool2d", "scatter", "unfold"}) {
    const auto op = std::ranges::find(cases, name, &OpCase::name);
    ASSERT_NE(op, cases.end()) << name;
    EXPECT_TRUE(compiles_right(gradient_of(op->function), inputs_for(*op))) << name;
  }
}

}  // namespace
}  // namespace lazuli::test
