// Linear layers, attention, dropout and similarities.
#include "lazuli/compiler/lazy/layers.h"

#include <cmath>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr const char* kAttention = "scaled_dot_product_attention";
constexpr Recipe kClasses = checking("one_hot", build_range_check);

// Each head of keys or values serves a run of the query's heads.
Tensor with_heads_of(const Tensor& query, const Tensor& x) {
  if (x.size(-3) == 0 || query.size(-3) % x.size(-3) != 0) {
    fail("%s: the heads of %s must divide those of the query %s", kAttention, type_string(x),
         type_string(query));
  }
  return x.repeat_interleave(query.size(-3) / x.size(-3), -3);
}

Tensor masked_scores(const Tensor& scores, const Tensor& mask) {
  if (!broadcasts_to(mask.sym_sizes(), scores.sym_sizes()) || is_integer(mask.dtype())) {
    fail("%s: the mask %s must be bool or float, and broadcast to the scores %s", kAttention,
         type_string(mask), scores.sym_sizes().to_string());
  }
  return mask.dtype() == kBool ? where(mask, scores, -kInfinity) : scores + mask.to(scores.dtype());
}

// There is one draw for each element of `draws`, which broadcasts to x.
Tensor with_dropped(const Tensor& x, SizeList draws, double p, bool train) {
  if (!(p >= 0 && p <= 1)) fail("dropout: the probability must lie in [0, 1], but is %g", p);
  if (!train || p == 0) return x;
  require_float("dropout", x);
  return where(rand(draws) >= p, x * (p < 1 ? 1 / (1 - p) : 0), 0);
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
  require_same_dtype("linear", x, weight);
  require_rank("linear", "the weight", weight, 1, 2);
  if (x.dim() == 0 || x.sym_size(-1) != weight.sym_size(-1)) {
    fail("linear: the input %s and the weight %s must have the same last dim", type_string(x),
         type_string(weight));
  }
  const Tensor product = x.matmul(weight.t());
  return is_given(bias) ? product.add_(*bias) : product;
}

Tensor one_hot(const Tensor& index, Size classes) {
  require_index("one_hot", index);
  if (classes == -1) classes = Size(index.max().item<int64_t>()) + 1;
  if (surely_less(classes, 1))
    fail("one_hot: the number of classes must be positive, but is %s", classes.to_string());
  const Tensor checked =
      record(kClasses, index.dtype(), index.sym_sizes(), {.operands = {index}, .sizes = {classes}});
  return (checked.unsqueeze(-1) == arange(classes, index.dtype())).to(kInt64);
}

Tensor dropout(const Tensor& x, double p, bool train) { return with_dropped(x, x.sym_sizes(), p, train); }

Tensor feature_dropout(const Tensor& x, double p, bool train) {
  require_rank("feature_dropout", "the input", x, 2, ir::kMaxRank);
  Sizes channels = {x.sym_size(0), x.sym_size(1)};
  channels.resize(x.dim(), 1);
  return with_dropped(x, channels, p, train);
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const OptionalTensor& mask, double dropout_p, bool is_causal,
                                    std::optional<double> scale, bool enable_gqa) {
  require_float(kAttention, query);
  for (const Tensor* x : {&query, &key, &value}) {
    require_same_dtype(kAttention, query, *x);
    require_rank(kAttention, "each of query, key and value", *x, enable_gqa ? 3 : 2, ir::kMaxRank);
  }
  if (query.sym_size(-1) != key.sym_size(-1) || key.sym_size(-2) != value.sym_size(-2)) {
    fail(
        "%s: the query %s, key %s and value %s must have the shapes [..., L, E], [..., S, E] and [..., S, V]",
        kAttention, type_string(query), type_string(key), type_string(value));
  }
  const DType dtype = math_dtype(query.dtype());
  const auto prepared = [&](const Tensor& x) { return (enable_gqa ? with_heads_of(query, x) : x).to(dtype); };
  const double factor = scale ? *scale : 1 / std::sqrt(static_cast<double>(query.size(-1)));
  Tensor scores = query.to(dtype).matmul(prepared(key).mT()) * factor;
  if (is_causal) scores = masked_scores(scores, ones({query.sym_size(-2), key.sym_size(-2)}, kBool).tril());
  if (is_given(mask)) scores = masked_scores(scores, *mask);
  const auto attend = [&](const Tensor& logits) {
    return dropout(logits.softmax(-1), dropout_p, /*train=*/true).matmul(prepared(value));
  };
  if (!is_given(mask) || key.sym_size(-2) == 0) return attend(scores).to(query.dtype());
  // A query that may see no key gets zeros. Its weights are NaN, which would spread to the gradients.
  const Tensor is_blind = scores.amax(-1, /*keepdim=*/true).isneginf();
  if (is_differentiating()) scores = scores.masked_fill(is_blind, 0);
  return attend(scores).masked_fill(is_blind, 0).to(query.dtype());
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  const std::vector<Tensor> both = broadcast_tensors({a, b});
  const auto unit = [&](const Tensor& x) { return x / x.norm(2, dim, /*keepdim=*/true).clamp_min(eps); };
  return (unit(both[0]) * unit(both[1])).sum(dim);
}

Tensor pairwise_distance(const Tensor& a, const Tensor& b, double p, double eps, bool keepdim) {
  return (a - b + eps).norm(p, -1, keepdim);
}

}  // namespace lazuli
