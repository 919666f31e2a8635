#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace gpt2 {

struct Options {
  int64_t tokens = 100;
  double temperature = 0;
  bool prints_ids = false;
};

// Writes the prompt to `out`, and then each new token as it comes. Notes and timings go to `log`.
void generate(const std::string& folder, const std::string& prompt, const Options& options, std::ostream& out,
              std::ostream& log);

}  // namespace gpt2
