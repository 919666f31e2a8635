// An export is the JIT's own objects, linked with a descriptor.
#include "lazuli/compiler/driver/export.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "generated/export_settings.h"
#include "lazuli/compiler/driver/aot/c_header.h"
#include "lazuli/compiler/driver/aot/descriptor.h"
#include "lazuli/compiler/driver/aot/link.h"
#include "lazuli/compiler/driver/jit.h"
#include "lazuli/compiler/driver/pipeline.h"
#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/model.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace aot {
namespace {

// Code reaches its constants by offsets of 32 bits.
constexpr int64_t kMaxModelBytes = int64_t{1900} << 20;

absl::Status check_model_bytes(int64_t bytes) {
  if (bytes <= kMaxModelBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("the model takes %d MiB, and the limit is %d MiB; pass its weights as arguments",
                      bytes >> 20, kMaxModelBytes >> 20));
}

int64_t constant_bytes(const ir::Graph& graph) {
  int64_t bytes = 0;
  for (const ir::NodePtr& node : graph.nodes())
    bytes += node->op() == ir::Op::kConstant ? node->literal().byte_count() : 0;
  return bytes;
}

// The default path is one that the user never named, so a file of theirs must survive there.
absl::StatusOr<std::string> header_path(const ExportOptions& options) {
  const std::string path = options.header.empty()
                               ? std::filesystem::path(options.path).replace_extension(".h").string()
                               : options.header;
  if (std::filesystem::path(path).lexically_normal() ==
      std::filesystem::path(options.path).lexically_normal())
    return invalid("the code and its header cannot both go to %s", path);
  if (!options.header.empty()) return path;
  const absl::StatusOr<std::string> old = read_file(path);
  if (!old.ok() || old->empty() || old->starts_with(kHeaderOpening)) return path;
  return invalid("%s exists, and Lazuli did not write it; move it, or name another header", path);
}

// The library looks beside itself, and on this machine also where this process found the runtime.
std::vector<std::string> library_folders(const plan::Target& target) {
  std::vector<std::string> folders = {"$ORIGIN"};
  Dl_info runtime{};
  if (lowering::has_host_architecture(target) &&
      dladdr(reinterpret_cast<void*>(&lazuli_run), &runtime) != 0) {
    std::error_code error;
    const std::string folder = std::filesystem::canonical(runtime.dli_fname, error).parent_path();
    // The loader would take these characters for a separator and a variable.
    if (!error && folder.find_first_of(":$") == std::string::npos) folders.push_back(folder);
  }
  return folders;
}

SharedLibrary describe_library(const Interface& interface, const plan::Target& target, bool uses_sleef) {
  // libgcc has the f16 conversions of CPUs without them.
  SharedLibrary library{.model_symbol = interface.model_symbol(),
                        .needed = {kRuntimeLibraryName, "libm.so.6", "libgcc_s.so.1", "libc.so.6"},
                        .folders = library_folders(target)};
  if (uses_sleef) library.needed.emplace_back(driver::kSleefLibraryName);
  return library;
}

absl::Status export_model(const Interface& interface, const plan::Target& target,
                          const ExportOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(const std::string header, header_path(options));
  LAZULI_RETURN_IF_ERROR(check_model_bytes(constant_bytes(*interface.graph)));
  LAZULI_ASSIGN_OR_RETURN(driver::CompiledProgram program,
                          driver::run_pipeline(*interface.graph, target, {}));
  int64_t bytes = 0;
  for (const std::string& object : program.objects) bytes += std::ssize(object);
  LAZULI_RETURN_IF_ERROR(check_model_bytes(bytes));

  LAZULI_ASSIGN_OR_RETURN(const std::set<std::string> needs, undefined_symbols(program.objects));
  const bool uses_sleef = std::ranges::any_of(needs, driver::is_sleef_function);
  LAZULI_ASSIGN_OR_RETURN(
      program.objects.emplace_back(),
      compile_descriptor(interface, program.info, needs.contains("lazuli_parallel_for"), target));
  const std::vector<std::string> exported = {interface.model_symbol(), interface.run_symbol(),
                                             interface.scratch_symbol()};
  LAZULI_ASSIGN_OR_RETURN(
      const std::string code,
      options.format == ExportFormat::kShared
          ? link_shared(program.objects, exported, describe_library(interface, target, uses_sleef), target)
          : link_object(program.objects, exported));
  FileSet files;
  LAZULI_RETURN_IF_ERROR(files.add(options.path, {code}));
  const std::string link_flags = absl::StrFormat(" -llazuli_runtime%s -lm", uses_sleef ? " -lsleef" : "");
  LAZULI_RETURN_IF_ERROR(files.add(header, {c_header(interface, target, link_flags)}));
  return files.commit();
}

}  // namespace
}  // namespace aot

absl::Status export_graph(const ir::Graph& graph, const ExportOptions& options) {
  return export_graph(graph, options, {});
}

absl::Status export_graph(const ir::Graph& graph, const ExportOptions& options,
                          const std::vector<ir::Requirement>& requirements) {
  if (options.path.empty() || options.path == "-")
    return invalid("an exported model needs the path of a file");
  LAZULI_ASSIGN_OR_RETURN(const plan::Target target, lowering::find_target(options.target, options.cpu));
  LAZULI_ASSIGN_OR_RETURN(const aot::Interface interface, aot::make_interface(graph, options, requirements));
  return aot::export_model(interface, target, options);
}

}  // namespace lazuli
