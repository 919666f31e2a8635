#include "model.h"

#include <absl/strings/str_cat.h>

#include <stdexcept>

namespace gpt2 {

namespace lz = lazuli;

Tensor Model::forward(const Tensor& tokens, const Tensor& positions) const {
  const lz::Size count = tokens.sym_size(0);
  const lz::Size length = positions.sym_size(0);
  Tensor x = lz::embedding(weight("wte.weight"), tokens) + positions.narrow(0, length - count, count);
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const std::string block = absl::StrCat("h.", layer, ".");
    const Tensor projected = dense(norm(x, block + "ln_1"), block + "attn.c_attn");
    x = x + dense(attend(projected, layer, length), block + "attn.c_proj");
    const Tensor hidden = dense(norm(x, block + "ln_2"), block + "mlp.c_fc");
    x = x + dense(lz::gelu(hidden, "tanh"), block + "mlp.c_proj");
  }
  return weight("wte.weight").matmul(norm(x[-1], "ln_f"));
}

// Each row of x has one token's queries, keys and values.
Tensor Model::attend(const Tensor& x, int64_t layer, lz::Size length) const {
  const lz::Size count = x.sym_size(0);
  const Tensor parts = x.unflatten(1, {3, config_.heads, -1}).permute({1, 2, 0, 3});
  const Tensor keys = keys_[layer].narrow(1, 0, length);
  const Tensor values = values_[layer].narrow(1, 0, length);
  keys.narrow(1, length - count, count).copy_(parts[1]);
  values.narrow(1, length - count, count).copy_(parts[2]);
  // A single new token may see the whole text.
  const bool is_causal = count != 1;
  return lz::scaled_dot_product_attention(parts[0], keys, values, {}, 0, is_causal)
      .transpose(0, 1)
      .flatten(1);
}

Tensor Model::dense(const Tensor& x, const std::string& name) const {
  return x.matmul(weight(name + ".weight")) + weight(name + ".bias");
}

Tensor Model::norm(const Tensor& x, const std::string& name) const {
  return lz::layer_norm(x, x.size(-1), weight(name + ".weight"), weight(name + ".bias"),
                        config_.norm_epsilon);
}

const Tensor& Model::weight(const std::string& name) const {
  const auto found = weights_.find(name);
  if (found == weights_.end()) throw std::runtime_error("model.safetensors has no tensor named " + name);
  return found->second;
}

Model::Model(const Config& config, Weights weights)
    : config_(config),
      weights_(std::move(weights)),
      prompt_pass_(
          compile_pass(lz::symbol("length", 1, max_length()), lz::symbol("length", 1, max_length()))),
      token_pass_(compile_pass(1, lz::symbol("length", 1, max_length()))) {
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const int64_t head_width = weight(absl::StrCat("h.", layer, ".ln_1.weight")).size(0) / config.heads;
    keys_.push_back(lz::zeros({config.heads, max_length(), head_width}));
    values_.push_back(lz::zeros({config.heads, max_length(), head_width}));
  }
}

Model::Pass Model::compile_pass(lz::Size count, lz::Size length) const {
  return lz::compile(
      [this](const Tensor& tokens, const Tensor& positions) { return forward(tokens, positions); },
      {{count}, {length, weight("wpe.weight").size(1)}});
}

Tensor Model::read_prompt(const std::vector<int64_t>& tokens) {
  return run(prompt_pass_, tokens, std::ssize(tokens));
}

Tensor Model::read_token(int64_t token) { return run(token_pass_, {token}, length_ + 1); }

Tensor Model::run(const Pass& pass, const std::vector<int64_t>& tokens, int64_t length) {
  if (length > max_length()) {
    throw std::runtime_error(
        absl::StrCat("the text has ", length, " tokens, and the model takes at most ", max_length()));
  }
  Tensor scores = pass(lz::tensor(tokens), weight("wpe.weight").narrow(0, 0, length));
  length_ = length;
  return scores;
}

}  // namespace gpt2
