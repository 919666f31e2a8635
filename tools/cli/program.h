#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "lazuli/compiler/driver/executable.h"

namespace lazuli::cli {

// A program file: a graph to compile, or an exported shared library.
class Program {
 public:
  static absl::StatusOr<Program> open(const std::string& path);

  // That of a library has only its signature.
  const ir::GraphPtr& graph() const { return graph_; }
  bool is_library() const { return library_ != nullptr; }
  absl::StatusOr<ExecutablePtr> executable(const CompileOptions& options) const;

 private:
  ir::GraphPtr graph_;
  ExecutablePtr library_;
};

}  // namespace lazuli::cli
