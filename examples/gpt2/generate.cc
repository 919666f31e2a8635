#include "generate.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <chrono>
#include <ostream>

#include "model.h"
#include "tokenizer.h"

namespace gpt2 {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

int64_t pick_token(const Tensor& scores, double temperature) {
  if (temperature == 0) return scores.argmax().item<int64_t>();
  return (scores.to(lazuli::kFloat64) / temperature).softmax(0).multinomial(1).item<int64_t>();
}

// `times` has the moment of each new token.
void report_speed(const std::vector<Seconds>& times, std::ostream& log) {
  if (times.empty()) return;
  log << absl::StrFormat("first token after %.3f s", times[0].count());
  // The second token waits for a compile.
  if (times.size() > 2)
    log << absl::StrFormat(", then %.1f tokens/s", (times.size() - 2) / (times.back() - times[1]).count());
  log << "; compiles: " << lazuli::stats().compiles << '\n';
}

}  // namespace

void generate(const std::string& folder, const std::string& prompt, const Options& options, std::ostream& out,
              std::ostream& log) {
  const Clock::time_point start = Clock::now();
  if (options.tokens < 0 || !(options.temperature >= 0)) {
    throw std::runtime_error("--tokens and --temperature must be 0 or more");
  }
  const Config config = read_config(folder);
  const Tokenizer tokenizer(read_vocabulary(folder), read_merges(folder), config.end_token);
  Model model(config, read_weights(folder));

  std::vector<int64_t> text = tokenizer.encode(prompt);
  if (text.empty()) text.push_back(config.end_token);
  const int64_t room = model.max_length() - std::ssize(text);
  if (room < 1) {
    throw std::runtime_error(absl::StrCat("the prompt has ", text.size(),
                                          " tokens, and the model can continue at most ",
                                          model.max_length() - 1));
  }

  out << (options.prints_ids ? absl::StrJoin(text, " ") : prompt) << std::flush;
  TextStream stream;
  std::vector<Seconds> times;
  while (std::ssize(times) < std::min(options.tokens, room)) {
    const Tensor scores = times.empty() ? model.read_prompt(text) : model.read_token(text.back());
    const int64_t token = pick_token(scores, options.temperature);
    if (token == config.end_token) break;
    text.push_back(token);
    times.emplace_back(Clock::now() - start);
    out << (options.prints_ids ? absl::StrCat(" ", token) : stream.add(tokenizer.decode(token)))
        << std::flush;
  }
  out << stream.finish() << '\n';
  if (std::ssize(times) == room)
    log << "the text has reached the model's limit of " << text.size() << " tokens\n";
  report_speed(times, log);
}

}  // namespace gpt2
