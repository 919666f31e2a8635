// The fixture of tests that start the `lazuli` command.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {

struct Outcome {
  int exit_code;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

MATCHER_P2(ExitsWith, code, error_part, "") {
  return arg.exit_code == code && arg.err.find(error_part) != std::string::npos;
}

// Commands run in a new folder with only `environment_`. It starts with the program axpy.lz, which computes
// 2 * x + y, and its inputs x.npy and y.npy.
class CommandTest : public testing::Test {
 protected:
  static constexpr char kAxpyResult[] = "result 0 sum: f32[3] [12., 24., 36.]\n";

  CommandTest();

  Outcome execute(const std::string& program, std::vector<std::string> arguments) const;
  Outcome lazuli(const std::vector<std::string>& arguments) const {
    return execute(LAZULI_COMMAND, arguments);
  }
  // The script calls the command as "$0".
  Outcome shell(const std::string& script) const {
    return execute("/bin/sh", {"-c", script, LAZULI_COMMAND});
  }
  // Runs a program on x.npy and y.npy.
  Outcome run(const std::string& program, const std::vector<std::string>& flags = {}) const;
  // From a constant of the text form.
  void save(const std::string& name, const std::string& literal) const;

  TemporaryFolder folder_;
  std::vector<std::string> environment_ = {"LAZULI_CACHE_DIR=cache"};
};

}  // namespace lazuli::test
