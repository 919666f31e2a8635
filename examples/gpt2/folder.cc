#include "folder.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <lazuli/runtime/file.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace gpt2 {
namespace {

using nlohmann::json;

template <typename Parse>
auto parse_file(const std::string& path, Parse parse) {
  const absl::StatusOr<std::string> text = lazuli::read_file(path);
  if (!text.ok()) {
    throw std::runtime_error(
        absl::StrCat(text.status().message(),
                     "\nThe folder must hold config.json, model.safetensors, vocab.json and "
                     "merges.txt of openai-community/gpt2."));
  }
  try {
    return parse(*text);
  } catch (const std::exception& error) {
    throw std::runtime_error(absl::StrCat("cannot read ", path, ": ", error.what()));
  }
}

Config parse_config(const std::string& text) {
  const json config = json::parse(text);
  const json supported = {{"model_type", "gpt2"},
                          {"activation_function", "gelu_new"},
                          {"scale_attn_weights", true},
                          {"scale_attn_by_inverse_layer_idx", false},
                          {"tie_word_embeddings", true}};
  for (const auto& setting : supported.items()) {
    if (config.value(setting.key(), setting.value()) == setting.value()) continue;
    throw std::runtime_error(absl::StrCat("its ", setting.key(), " must be ", setting.value().dump()));
  }
  const Config result{config.at("n_layer"), config.at("n_head"), config.at("eos_token_id"),
                      config.at("layer_norm_epsilon")};
  if (result.layers < 1 || result.heads < 1)
    throw std::runtime_error("its n_layer and n_head must be positive");
  return result;
}

Merges parse_merges(const std::string& text) {
  constexpr const char* kByteOrderMark = "\xEF\xBB\xBF";
  Merges merges;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, kByteOrderMark), absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    if (merges.empty() && absl::StartsWith(line, "#version")) continue;
    const std::vector<std::string> pair = absl::StrSplit(line, ' ');
    if (pair.size() != 2) throw std::runtime_error(absl::StrCat("the line '", line, "' is not two tokens"));
    merges.emplace_back(pair[0], pair[1]);
  }
  return merges;
}

}  // namespace

Config read_config(const std::string& folder) { return parse_file(folder + "/config.json", parse_config); }

Weights read_weights(const std::string& folder) {
  Weights weights;
  for (const auto& [name, tensor] : lazuli::load_safetensors(folder + "/model.safetensors")) {
    // Fine-tuned models are saved with this prefix.
    weights.emplace(absl::StripPrefix(name, "transformer."), tensor.to(lazuli::kFloat32));
  }
  return weights;
}

Vocabulary read_vocabulary(const std::string& folder) {
  return parse_file(folder + "/vocab.json",
                    [](const std::string& text) { return json::parse(text).get<Vocabulary>(); });
}

Merges read_merges(const std::string& folder) { return parse_file(folder + "/merges.txt", parse_merges); }

}  // namespace gpt2
