// From a graph to an executable: the memory cache, then the disk cache, then the pipeline.
#include <absl/strings/str_cat.h>

#include "lazuli/compiler/driver/dump.h"
#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/jit.h"
#include "lazuli/compiler/driver/memory_cache.h"
#include "lazuli/lowering/mlir/object.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

using driver::CompiledProgram;
using driver::LoadedProgramPtr;

constexpr int64_t kMaxCachedPrograms = 1024;
constexpr int64_t kMaxCachedBytes = 256 << 20;

driver::MemoryCache& memory_cache() {
  static auto* const cache = new driver::MemoryCache(kMaxCachedPrograms, kMaxCachedBytes);
  return *cache;
}

// The dump settings are part of the key, so that an earlier compile cannot hide a dump.
std::string memory_key(const std::string& graph_key, const CompileOptions& options) {
  std::string key = options.interpret ? "interpret" : "compile";
  for (const Stage stage : options.dump) absl::StrAppend(&key, " ", static_cast<int>(stage));
  absl::StrAppend(&key, ";", options.dump_folder.size(), ":", options.dump_folder, graph_key);
  return key;
}

absl::StatusOr<LoadedProgramPtr> prepare_interpreter(const ir::Graph& graph, const CompileOptions& options) {
  LAZULI_RETURN_IF_ERROR(driver::run_pipeline(graph, driver::make_dumper(options, graph), Stage::kGraph).status());
  auto program = std::make_shared<driver::LoadedProgram>();
  program->info.reused_inputs.assign(graph.outputs().size(), -1);
  tally(Counter::kCompiles);
  return program;
}

absl::StatusOr<LoadedProgramPtr> prepare_machine_code(const ir::Graph& graph, const CompileOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(const CompiledProgram compiled,
                          driver::run_pipeline(graph, driver::make_dumper(options, graph)));
  tally(Counter::kCompiles);
  return driver::load_program(compiled);
}

}  // namespace

absl::StatusOr<ExecutablePtr> compile(ir::GraphPtr graph) {
  LAZULI_ASSIGN_OR_RETURN(const CompileOptions options, CompileOptions::from_environment());
  return compile(std::move(graph), options);
}

absl::StatusOr<ExecutablePtr> compile(ir::GraphPtr graph, const CompileOptions& options) {
  if (graph == nullptr) return invalid("compile: the graph is null");
  const std::string graph_key = ir::encode_key(*graph);
  const auto prepare = [&] {
    return options.interpret ? prepare_interpreter(*graph, options) : prepare_machine_code(*graph, options);
  };
  LAZULI_ASSIGN_OR_RETURN(LoadedProgramPtr program,
                          memory_cache().find_or_make(memory_key(graph_key, options), prepare));
  // Graphs with one key share their code, but each keeps its own names.
  return std::make_shared<const Executable>(std::move(graph), std::move(program));
}

void prepare_compiler() {
  lowering::prepare_code_generator();
  driver::prepare_loader();
}

void clear_memory_cache() { memory_cache().clear(); }

}  // namespace lazuli
