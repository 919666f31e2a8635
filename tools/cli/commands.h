// The verbs of the `lazuli` command. Each prints to standard output, and returns its error.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "lazuli/compiler/driver/options.h"

namespace lazuli::cli {

// What the command line asks for.
struct Request {
  std::string program;
  std::vector<std::string> inputs;
  std::string output;  // A file for `compile`, a folder for `run`.
  std::string emit;
  std::string name;  // These three are for exporting.
  std::string header;
  std::vector<std::string> weights;
  std::vector<std::string> sizes;  // NAME=N, for made-up inputs.
  double seconds = 1;
  bool json = false;
  bool profile = false;
  CompileOptions options;
};

// What `--emit` takes besides the stages.
inline constexpr char kSavedGraph[] = "proto";
inline constexpr char kObjectFile[] = "object";
inline constexpr char kSharedLibrary[] = "shared";

absl::Status compile_command(const Request& request);
absl::Status run_command(const Request& request);
absl::Status bench_command(const Request& request);
absl::Status inspect_command(const Request& request);

}  // namespace lazuli::cli
