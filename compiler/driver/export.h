// Ahead-of-time code: a graph as an object file or a shared library, with a C header. docs/aot.md is the
// manual.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/compile.h"
#include "lazuli/runtime/array.h"

namespace lazuli {

enum class ExportFormat : uint8_t { kObject, kShared };

struct ExportOptions {
  std::string path;
  ExportFormat format = ExportFormat::kObject;
  std::string name;    // A C identifier that starts the model's symbols. Empty: from the file's name.
  std::string header;  // Empty: `path`, ending in ".h".
  std::string target;  // As in CompileOptions.
  std::string cpu;
  // For the first arguments and results, in place of the graph's own names.
  std::vector<std::string> argument_names;
  std::vector<std::string> result_names;
};

// Writes the code and its header.
absl::Status export_graph(const ir::Graph& graph, const ExportOptions& options);
// The same, for calls that must meet these requirements as well as the graph's own.
absl::Status export_graph(const ir::Graph& graph, const ExportOptions& options,
                          const std::vector<ir::Requirement>& requirements);

// The graph with constants in place of the parameters at these positions. A symbol that they give is fixed.
absl::StatusOr<ir::GraphPtr> with_weights(const ir::Graph& graph, const std::map<int64_t, Array>& weights);

// Whether it is a regular file of machine code, and so one for load_library and not for read_graph.
bool is_machine_code(const std::string& path);

// Loads an exported shared library, whose code it trusts. The executable's graph has only the signature.
absl::StatusOr<ExecutablePtr> load_library(const std::string& path);

}  // namespace lazuli
