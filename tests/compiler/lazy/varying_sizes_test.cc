// Each family's recipes must also build when a size is a symbol.
#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

struct Family {
  const char* name;
  Tensor (*apply)(const Tensor& x);  // x is f32[n, 4].
};

Tensor columns_of(const Tensor& x) { return x.argmax(1); }

const Family kFamilies[] = {
    {"statistics",
     [](const Tensor& x) { return x.softmax(0) + x.var(0) + x.logsumexp(0) + layer_norm(x, {4}); }},
    {"creation",
     [](const Tensor& x) {
       return x.t() * linspace(0, 1, x.sym_size(0)) + eye(4, x.sym_size(0)) + arange(x.sym_size(0));
     }},
    {"joining", [](const Tensor& x) { return cat({x, x.flip(0)}).cumsum(0); }},
    {"rolling", [](const Tensor& x) { return x.roll(2, 0).tril(1); }},
    {"repeating", [](const Tensor& x) { return x.repeat({2, 1}) + x.repeat_interleave(2, 0); }},
    {"padding", [](const Tensor& x) { return pad(x, {0, 0, 1, 2}) + pad(x, {0, 0, 2, 1}, "reflect"); }},
    {"sorting", [](const Tensor& x) { return std::get<0>(x.sort(0)) + std::get<0>(x.topk(2, 0)).sum(0); }},
    {"gathering",
     [](const Tensor& x) { return x.index({columns_of(x) - 2}) + x.gather(1, columns_of(x).unsqueeze(1)); }},
    {"scattering",
     [](const Tensor& x) {
       return x.index_reduce(0, columns_of(x), x, "mean").index_add(0, columns_of(x), x);
     }},
    {"products", [](const Tensor& x) { return einsum("ij,ik->jk", {x, x}) + x.t().matmul(x); }},
    {"attention",
     [](const Tensor& x) { return scaled_dot_product_attention(x, x, x, {}, 0, /*is_causal=*/true); }},
    {"loss", [](const Tensor& x) { return cross_entropy_loss(x, columns_of(x)); }},
    {"windows", [](const Tensor& x) { return max_pool1d(conv1d(x.t(), ones({2, 4, 3}), {}, 1, 1), 2); }},
    {"random", [](const Tensor& x) { return x + (rand_like(x) < 1); }},
};

Tensor input(int64_t rows) {
  Floats values(rows * 4);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * i));
  return tensor(values).view({rows, 4});
}

class VaryingSizesTest : public ColdTest, public testing::WithParamInterface<Family> {};

TEST_P(VaryingSizesTest, OneExecutableServesThemAll) {
  const auto apply = GetParam().apply;
  const Meter meter;
  for (const int64_t rows : {7, 10, 13, 22, 37, 18, 51, 9, 30}) eval(apply(input(rows)));
  EXPECT_LE(meter.compiles(), 4);

  const Tensor x = input(19);
  const Tensor exact = compile(apply)(x);
  EXPECT_THAT(apply(x), matches(exact));
  EXPECT_THAT(compile(apply, {{symbol("n", 4, 64), 4}})(x), matches(exact));
}

INSTANTIATE_TEST_SUITE_P(Ops, VaryingSizesTest, testing::ValuesIn(kFamilies),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace lazuli::test
