// The example on a tiny random model.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "generate.h"
#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/temporary_folder.h"
#include "model.h"
#include "tokenizer.h"

namespace gpt2 {
namespace {

namespace lz = lazuli;
using testing::ElementsAre;

constexpr int64_t kLayers = 2;
constexpr int64_t kHeads = 2;
constexpr int64_t kWidth = 10;
constexpr int64_t kMaxLength = 20;

// The first 256 tokens are the bytes. Ġ stands for a space.
const Merges kMerges = {{"b", "c"}, {"a", "b"}, {"a", "a"}, {"Ġ", "a"}, {"Ġa", "bc"}, {"Ġ", "Ġ"},
                        {"'", "s"}, {"a", "1"}, {"s", "s"}, {"Ã", "©"}, {"a", "Ã©"}};
enum Token : uint16_t { kBc = 256, kAb, kAa, kSpaceA, kSpaceAbc, kSpaces, kIs, kA1, kSs, kE, kAe, kEnd };

Vocabulary tiny_vocabulary() {
  Vocabulary vocabulary;
  for (int byte = 0; byte < 256; ++byte) vocabulary[name_of_byte(byte)] = byte;
  for (const auto& [left, right] : kMerges) vocabulary.emplace(left + right, std::ssize(vocabulary));
  vocabulary["<|endoftext|>"] = kEnd;
  return vocabulary;
}

Weights random_weights() {
  lz::manual_seed(1);
  const Tensor noise = lz::randn({20'000});
  lz::eval(noise);
  Weights weights;
  int64_t used = 0;
  const auto add = [&](const std::string& name, const lz::Ints& shape) {
    const int64_t count = lz::ir::product(lz::SizeList(shape)).constant();
    weights[name] =
        lz::Tensor(noise.narrow(0, std::exchange(used, used + count), count).view(shape).to_array());
  };
  const auto add_layer = [&](const std::string& name, const lz::Ints& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape.back()});
  };
  add("wte.weight", {kEnd + 1, kWidth});
  add("wpe.weight", {kMaxLength, kWidth});
  add_layer("ln_f", {kWidth});
  for (const std::string block : {"h.0.", "h.1."}) {
    add_layer(block + "ln_1", {kWidth});
    add_layer(block + "attn.c_attn", {kWidth, 3 * kWidth});
    add_layer(block + "attn.c_proj", {kWidth, kWidth});
    add_layer(block + "ln_2", {kWidth});
    add_layer(block + "mlp.c_fc", {kWidth, 4 * kWidth});
    add_layer(block + "mlp.c_proj", {4 * kWidth, kWidth});
  }
  return weights;
}

// The scores after each token, from the definitions: in f64, one head at a time, and with no cache.
Tensor reference_scores(const Weights& weights, const std::vector<int64_t>& text) {
  const auto weight = [&](const std::string& name) { return weights.at(name).to(lz::kFloat64); };
  const auto dense = [&](const Tensor& x, const std::string& name) {
    return x.matmul(weight(name + ".weight")) + weight(name + ".bias");
  };
  const auto norm = [&](const Tensor& x, const std::string& name) {
    const Tensor centered = x - x.mean(1, true);
    return centered / (centered.square().mean(1, true) + 1e-5).sqrt() * weight(name + ".weight") +
           weight(name + ".bias");
  };
  const int64_t length = std::ssize(text);
  const Tensor is_later = lz::arange(length) > lz::arange(length).unsqueeze(1);
  Tensor x =
      weight("wte.weight").index_select(0, lz::tensor(text)) + weight("wpe.weight").slice(0, 0, length);
  for (const std::string block : {"h.0.", "h.1."}) {
    const std::vector<Tensor> parts =
        dense(norm(x, block + "ln_1"), block + "attn.c_attn").chunk(3 * kHeads, 1);
    std::vector<Tensor> heads;
    for (int64_t head = 0; head < kHeads; ++head) {
      const Tensor scores = parts[head].matmul(parts[kHeads + head].t()) / std::sqrt(kWidth / kHeads);
      heads.push_back(scores.masked_fill(is_later, -INFINITY).softmax(1).matmul(parts[2 * kHeads + head]));
    }
    x = x + dense(lz::cat(heads, 1), block + "attn.c_proj");
    x = x + dense(lz::gelu(dense(norm(x, block + "ln_2"), block + "mlp.c_fc"), "tanh"), block + "mlp.c_proj");
  }
  return norm(x, "ln_f").matmul(weight("wte.weight").t());
}

auto throws(const std::string& part) {
  return testing::ThrowsMessage<std::exception>(testing::HasSubstr(part));
}

TEST(ModelTest, CachedStepsGiveTheScoresOfTheWholeTextWithoutCompiling) {
  const Weights weights = random_weights();
  std::vector<int64_t> text(kMaxLength);
  std::iota(text.begin(), text.end(), 50);
  const Tensor expected = reference_scores(weights, text);
  const auto is_after = [&](int64_t length) {
    const auto elements = [](const Tensor& scores) { return scores.to_vector<double>(); };
    return testing::ResultOf(elements,
                             testing::Pointwise(testing::DoubleNear(2e-3), elements(expected[length - 1])));
  };
  Model model({kLayers, kHeads, kEnd, 1e-5}, weights);
  model.read_prompt({1, 2});
  model.read_token(3);
  lz::eval(expected);

  const lz::test::Meter meter;
  for (const int64_t prompt_length : {11, 1}) {
    EXPECT_THAT(model.read_prompt({text.begin(), text.begin() + prompt_length}), is_after(prompt_length));
    for (int64_t i = prompt_length; i < kMaxLength; ++i)
      ASSERT_THAT(model.read_token(text[i]), is_after(i + 1));
  }
  EXPECT_EQ(meter.compiles(), 0);
  EXPECT_EQ(meter.reading().bytes_copied, 0);
  EXPECT_THAT([&] { model.read_token(0); }, throws("the model takes at most 20"));
}

class TokenizerTest : public testing::Test {
 protected:
  const Tokenizer tokenizer_{tiny_vocabulary(), kMerges, kEnd};
};

TEST_F(TokenizerTest, NamesBytesAsTheVocabularyDoes) {
  EXPECT_THAT((std::array{name_of_byte(0), name_of_byte('\n'), name_of_byte(' '), name_of_byte('!'),
                          name_of_byte(0xAD), name_of_byte(0xFF)}),
              ElementsAre("Ā", "Ċ", "Ġ", "!", "Ń", "ÿ"));
}

TEST_F(TokenizerTest, MergesByRankAndThenFromTheLeft) {
  EXPECT_THAT(tokenizer_.encode("abc"), ElementsAre('a', kBc));
  EXPECT_THAT(tokenizer_.encode("aaa"), ElementsAre(kAa, 'a'));
  EXPECT_THAT(tokenizer_.encode("aab abc"), ElementsAre('a', kAb, kSpaceAbc));
  EXPECT_EQ(tokenizer_.encode(std::string(20'000, 'a')), std::vector<int64_t>(10'000, kAa));
}

TEST_F(TokenizerTest, MergesOnlyWithinAWord) {
  EXPECT_THAT(tokenizer_.encode("a1"), ElementsAre('a', '1'));
  EXPECT_THAT(tokenizer_.encode("s'ss"), ElementsAre('s', kIs, 's'));
  EXPECT_THAT(tokenizer_.encode("aé"), ElementsAre(kAe));
  EXPECT_THAT(tokenizer_.encode("   a  "), ElementsAre(kSpaces, kSpaceA, kSpaces));
  EXPECT_THAT(tokenizer_.encode("a<|endoftext|>a"), ElementsAre('a', kEnd, 'a'));
  EXPECT_THAT(tokenizer_.encode(""), ElementsAre());
}

TEST_F(TokenizerTest, DecodesWhatItEncoded) {
  const std::string text = "It's 猫 🙂\r\n\t abc\u00AD<|endoftext|> é";
  std::string decoded;
  for (const int64_t token : tokenizer_.encode(text)) decoded += tokenizer_.decode(token);
  EXPECT_EQ(decoded, text);
  EXPECT_THAT([&] { tokenizer_.encode("caf\xE9"); }, throws("not valid UTF-8"));
}

TEST(TextStreamTest, GivesOnlyWholeCharacters) {
  TextStream stream;
  EXPECT_EQ(stream.add("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.add("\x99"), "");
  EXPECT_EQ(stream.add("\x82\xE7"), "🙂");
  EXPECT_EQ(stream.add("b\x80\xE7"), "\uFFFDb\uFFFD");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

class GenerateTest : public testing::Test {
 protected:
  GenerateTest() {
    write_config({});
    folder_.write("vocab.json", nlohmann::json(tiny_vocabulary()).dump());
    folder_.write("merges.txt",
                  "#version: 0.2\n" + absl::StrJoin(kMerges, "\n", absl::PairFormatter(" ")) + "\n");
    lz::save_safetensors(folder_ / "model.safetensors", weights_);
  }

  void write_config(nlohmann::json config) const {
    config.emplace("n_layer", kLayers);
    config.emplace("n_head", kHeads);
    config.emplace("eos_token_id", kEnd);
    config.emplace("layer_norm_epsilon", 1e-5);
    folder_.write("config.json", config.dump());
  }

  std::string output_for(const std::string& prompt, const Options& options = {.prints_ids = true}) {
    std::ostringstream out;
    generate(folder_.path(), prompt, options, out, log_);
    return out.str();
  }

  const lz::test::TemporaryFolder folder_;
  const Weights weights_ = random_weights();
  std::ostringstream log_;
};

TEST_F(GenerateTest, TakesTheLikeliestTokensUntilTheTextIsFull) {
  std::istringstream ids(output_for("x abc"));
  const std::vector<int64_t> text(std::istream_iterator<int64_t>(ids), {});
  ASSERT_EQ(text.size(), kMaxLength);
  std::vector<int64_t> expected = {'x', kSpaceAbc};
  for (const int64_t token :
       reference_scores(weights_, text).argmax(1).slice(0, 1, -1).to_vector<int64_t>()) {
    expected.push_back(token);
  }
  EXPECT_EQ(text, expected);
  EXPECT_THAT(log_.str(), testing::HasSubstr("reached the model's limit of 20 tokens"));
}

TEST_F(GenerateTest, StartsWithThePromptOrTheEndToken) {
  EXPECT_THAT(output_for("é!", {.tokens = 3, .temperature = 1}), testing::StartsWith("é!"));
  EXPECT_EQ(output_for("", {.tokens = 0, .prints_ids = true}), "267\n");
}

TEST_F(GenerateTest, ReadsMergesAsAnEditorMaySaveThem) {
  const std::string clean = output_for("x abc aé");
  folder_.write("merges.txt",
                "\uFEFF#version: 0.2\r\n" + absl::StrJoin(kMerges, "\r\n", absl::PairFormatter(" ")));
  EXPECT_EQ(output_for("x abc aé"), clean);
}

TEST_F(GenerateTest, SaysWhatIsWrong) {
  const auto run = [&] { output_for("x"); };
  EXPECT_THAT([&] { output_for(std::string(20, 'x')); }, throws("the prompt has 20 tokens"));
  write_config({{"n_layer", 3}});
  EXPECT_THAT(run, throws("model.safetensors has no tensor named h.2."));
  folder_.write("merges.txt", "a b c");
  EXPECT_THAT(run, throws("merges.txt: the line 'a b c' is not two tokens"));
  write_config({{"model_type", "bert"}});
  EXPECT_THAT(run, throws("config.json: its model_type must be \"gpt2\""));
  std::filesystem::remove(folder_ / "config.json");
  EXPECT_THAT(run, throws("The folder must hold config.json"));
}

}  // namespace
}  // namespace gpt2
