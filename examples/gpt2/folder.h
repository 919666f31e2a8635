// The files of a GPT-2 model, as Hugging Face serves them.
#pragma once

#include <lazuli/lazuli.h>

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace gpt2 {

struct Config {
  int64_t layers;
  int64_t heads;
  int64_t end_token;
  double norm_epsilon;
};

using Weights = std::map<std::string, lazuli::Tensor>;
using Vocabulary = std::unordered_map<std::string, int64_t>;
using Merges = std::vector<std::pair<std::string, std::string>>;

// Each throws an error that names its file.
Config read_config(const std::string& folder);
Weights read_weights(const std::string& folder);
Vocabulary read_vocabulary(const std::string& folder);
Merges read_merges(const std::string& folder);

}  // namespace gpt2
