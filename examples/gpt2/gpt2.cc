// Continues a prompt with GPT-2, and prints the text as it comes. model.cc has the network.
#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/usage.h>
#include <lazuli/lazuli.h>

#include <iostream>

#include "generate.h"

ABSL_FLAG(int64_t, tokens, gpt2::Options().tokens, "the most tokens to add");
ABSL_FLAG(double, temperature, 0, "0 takes the likeliest token; more draws one at random");
ABSL_FLAG(uint64_t, seed, 0, "for the random draws");
ABSL_FLAG(bool, ids, false, "print the numbers of the tokens instead of their text");

int main(int argc, char** argv) {
  const char* const usage = "gpt2 [--tokens=N] [--temperature=T] [--seed=N] [--ids] [--] FOLDER PROMPT";
  absl::SetProgramUsageMessage(usage);
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  if (arguments.size() != 3) {
    std::cerr << "usage: " << usage << '\n';
    return 2;
  }
  lazuli::manual_seed(absl::GetFlag(FLAGS_seed));
  const gpt2::Options options{.tokens = absl::GetFlag(FLAGS_tokens),
                              .temperature = absl::GetFlag(FLAGS_temperature),
                              .prints_ids = absl::GetFlag(FLAGS_ids)};
  try {
    gpt2::generate(arguments[1], arguments[2], options, std::cout, std::cerr);
  } catch (const std::exception& error) {
    std::cerr << "gpt2: " << error.what() << '\n';
    return 1;
  }
}
