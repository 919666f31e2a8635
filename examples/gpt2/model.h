#pragma once

#include <lazuli/lazuli.h>

#include <string>
#include <vector>

#include "folder.h"

namespace gpt2 {

using lazuli::Tensor;

// GPT-2, with the keys and values of the text so far. It compiles twice: for a prompt of any length, and for
// one more token at any position.
class Model {
 public:
  Model(const Config& config, Weights weights);
  Model(const Model&) = delete;

  int64_t max_length() const { return weight("wpe.weight").size(0); }

  // These start a text and extend it. They return the scores of its next token.
  Tensor read_prompt(const std::vector<int64_t>& tokens);
  Tensor read_token(int64_t token);

 private:
  using Pass = lazuli::Compiled<Tensor, const Tensor&, const Tensor&>;

  // `tokens` end a text that has these position embeddings.
  Tensor forward(const Tensor& tokens, const Tensor& positions) const;
  Tensor attend(const Tensor& x, int64_t layer, lazuli::Size length) const;
  Tensor dense(const Tensor& x, const std::string& name) const;
  Tensor norm(const Tensor& x, const std::string& name) const;
  const Tensor& weight(const std::string& name) const;

  Pass compile_pass(lazuli::Size count, lazuli::Size length) const;
  Tensor run(const Pass& pass, const std::vector<int64_t>& tokens, int64_t length);

  Config config_;
  Weights weights_;
  std::vector<Tensor> keys_;  // For each layer: [heads, max_length, head width].
  std::vector<Tensor> values_;
  Pass prompt_pass_;
  Pass token_pass_;
  int64_t length_ = 0;
};

}  // namespace gpt2
