// The memory cache, then the disk cache, then the pipeline.
#include "lazuli/compiler/driver/compile.h"

#include <absl/strings/str_cat.h>

#include "lazuli/compiler/driver/disk_cache.h"
#include "lazuli/compiler/driver/dump.h"
#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/explainer.h"
#include "lazuli/compiler/driver/jit.h"
#include "lazuli/compiler/driver/llvm_access.h"
#include "lazuli/compiler/driver/memory_cache.h"
#include "lazuli/compiler/driver/producer.h"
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
  for (const std::string* text : {&options.dump_folder, &options.target, &options.cpu})
    absl::StrAppend(&key, ";", text->size(), ":", *text);
  absl::StrAppend(&key, ";", options.vector_bytes, ";", graph_key);
  return key;
}

driver::Explainer& explainer() {
  static auto* const instance = new driver::Explainer;
  return *instance;
}

std::optional<driver::DiskCache> disk_cache(const CompileOptions& options, const plan::Target& target) {
  if (options.cache_folder.empty() || options.cache_bytes <= 0) return std::nullopt;
  const std::optional<std::string> producer = driver::producer_for(target);
  if (!producer) return std::nullopt;
  return driver::DiskCache(options.cache_folder, options.cache_bytes, *producer);
}

absl::StatusOr<CompiledProgram> run_stages(const ir::Graph& graph, const plan::Target& target,
                                           const CompileOptions& options, Stage last) {
  if (options.explain) absl::FPrintF(stderr, "%s", explainer().explain_compile(graph));
  tally(Counter::kCompiles);
  return driver::run_pipeline(graph, target, driver::make_dumper(options, graph), last);
}

absl::StatusOr<LoadedProgramPtr> prepare_interpreter(const ir::Graph& graph, const CompileOptions& options) {
  LAZULI_RETURN_IF_ERROR(run_stages(graph, {}, options, Stage::kGraph).status());
  auto program = std::make_shared<driver::LoadedProgram>();
  program->info.reused_inputs.assign(graph.outputs().size(), -1);
  return program;
}

absl::StatusOr<LoadedProgramPtr> prepare_machine_code(const ir::Graph& graph, const std::string& key,
                                                      const CompileOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(const plan::Target target, driver::target_of(options));
  LAZULI_RETURN_IF_ERROR(lowering::check_runs_on_host(target));
  const std::optional<driver::DiskCache> disk = disk_cache(options, target);
  if (const auto found = disk && !options.dumps() ? disk->find(key) : std::nullopt) {
    if (options.explain) absl::FPrintF(stderr, "%s", explainer().explain_disk_hit(graph));
    tally(Counter::kDiskHits);
    return driver::load_program(*found);
  }
  LAZULI_ASSIGN_OR_RETURN(const CompiledProgram compiled, run_stages(graph, target, options, Stage::kAsm));
  LAZULI_ASSIGN_OR_RETURN(LoadedProgramPtr program, driver::load_program(compiled));
  const absl::Status stored = disk ? disk->store(key, compiled) : absl::OkStatus();
  if (!stored.ok() && options.explain) absl::FPrintF(stderr, "lazuli: disk cache: %s\n", stored.message());
  return program;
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
    if (options.interpret) return prepare_interpreter(*graph, options);
    absl::StatusOr<LoadedProgramPtr> program = prepare_machine_code(*graph, graph_key, options);
    // Destructors of static objects, and threads that outlive main(), still get their results.
    return absl::IsCancelled(program.status()) ? prepare_interpreter(*graph, options) : program;
  };
  LAZULI_ASSIGN_OR_RETURN(LoadedProgramPtr program,
                          memory_cache().find_or_make(memory_key(graph_key, options), prepare));
  // Graphs with one key share their code, but each keeps its own names.
  return std::make_shared<const Executable>(std::move(graph), std::move(program));
}

absl::Status dump_stages(const ir::Graph& graph, const CompileOptions& options) {
  if (!options.dumps()) return absl::OkStatus();
  LAZULI_ASSIGN_OR_RETURN(const plan::Target target, driver::target_of(options));
  return run_stages(graph, target, options, options.interpret ? Stage::kGraph : Stage::kAsm).status();
}

void prepare_compiler() {
  const driver::LlvmAccess access(driver::LlvmAccess::kSmallJobBytes);
  if (!access.status().ok()) return;
  lowering::prepare_code_generator();
  driver::prepare_loader();
  driver::producer_for(lowering::host_target());
}

void clear_memory_cache() { memory_cache().clear(); }

}  // namespace lazuli
