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
  double seconds = 1;
  bool json = false;
  bool profile = false;
  CompileOptions options;
};

// What `--emit` calls the saved form of a graph.
inline constexpr char kSavedGraph[] = "proto";

absl::Status compile_command(const Request& request);
absl::Status run_command(const Request& request);
absl::Status bench_command(const Request& request);
absl::Status inspect_command(const Request& request);

}  // namespace lazuli::cli
