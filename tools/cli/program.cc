#include "program.h"

#include "lazuli/compiler/driver/export.h"
#include "lazuli/runtime/status.h"

namespace lazuli::cli {

absl::StatusOr<Program> Program::open(const std::string& path) {
  Program program;
  if (is_machine_code(path)) {
    LAZULI_ASSIGN_OR_RETURN(program.library_, load_library(path));
    program.graph_ = ir::GraphPtr(program.library_, &program.library_->graph());
  } else {
    LAZULI_ASSIGN_OR_RETURN(program.graph_, read_graph(path));
  }
  return program;
}

absl::StatusOr<ExecutablePtr> Program::executable(const CompileOptions& options) const {
  if (!is_library()) return compile(graph_, options);
  if (options.interpret)
    return invalid("a shared library holds only machine code, which cannot be interpreted");
  return library_;
}

}  // namespace lazuli::cli
