#include "commands.h"

#include <absl/strings/str_cat.h>

#include <iostream>

#include "arguments.h"
#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/export.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/npy.h"
#include "lazuli/runtime/print.h"
#include "lazuli/runtime/status.h"
#include "program.h"

namespace lazuli::cli {
namespace {

absl::StatusOr<std::string> emit_form(const ir::Graph& graph, const Request& request) {
  if (request.emit == kSavedGraph) return ir::to_bytes(graph);
  LAZULI_ASSIGN_OR_RETURN(const Stage stage, parse_stage(request.emit));
  return emit(graph, stage, request.options);
}

absl::Status export_program(const ir::Graph& graph, const Request& request) {
  if (request.output.empty()) return invalid("--emit=%s needs -o FILE", request.emit);
  return export_graph(graph,
                      {.path = request.output,
                       .format = request.emit == kObjectFile ? ExportFormat::kObject : ExportFormat::kShared,
                       .name = request.name,
                       .header = request.header,
                       .target = request.options.target,
                       .cpu = request.options.cpu});
}

// As "2 name", or "2".
std::string label(size_t position, const std::string& name) {
  return absl::StrCat(position, name.empty() ? "" : " ", name);
}

std::string describe_donation(const ir::Parameter& parameter) {
  if (!parameter.donated) return "";
  return parameter.next_value < 0 ? " (donated)"
                                  : absl::StrCat(" (donated to result ", parameter.next_value, ")");
}

std::string describe_bounds(const ir::Atom& symbol) {
  if (symbol.upper_bound == ir::Index::kUnbounded) return absl::StrCat(symbol.lower_bound, " or more");
  return absl::StrCat(symbol.lower_bound, " to ", symbol.upper_bound);
}

}  // namespace

absl::Status compile_command(const Request& request) {
  LAZULI_ASSIGN_OR_RETURN(ir::GraphPtr graph, read_graph(request.program));
  if (!request.weights.empty()) {
    LAZULI_ASSIGN_OR_RETURN(const auto weights, read_weights(*graph, request.weights));
    LAZULI_ASSIGN_OR_RETURN(graph, with_weights(*graph, weights));
  }
  if (request.emit.empty()) {
    LAZULI_ASSIGN_OR_RETURN(const ExecutablePtr executable, compile(graph, request.options));
    const int64_t kernels = executable->info().kernel_count;
    absl::PrintF("%s: %d kernel%s\n", request.program, kernels, kernels == 1 ? "" : "s");
    return absl::OkStatus();
  }
  LAZULI_RETURN_IF_ERROR(dump_stages(*graph, request.options));
  if (request.emit == kObjectFile || request.emit == kSharedLibrary) return export_program(*graph, request);
  LAZULI_ASSIGN_OR_RETURN(const std::string bytes, emit_form(*graph, request));
  if (!request.output.empty() && request.output != "-") return write_file(request.output, {bytes});
  std::cout << bytes;
  return absl::OkStatus();
}

absl::Status run_command(const Request& request) {
  LAZULI_ASSIGN_OR_RETURN(const Program program, Program::open(request.program));
  const ir::GraphPtr& graph = program.graph();
  LAZULI_ASSIGN_OR_RETURN(std::vector<Array> arguments, read_arguments(*graph, request.inputs));
  if (!request.output.empty()) LAZULI_RETURN_IF_ERROR(create_folder(request.output));
  LAZULI_ASSIGN_OR_RETURN(const ExecutablePtr executable, program.executable(request.options));
  LAZULI_ASSIGN_OR_RETURN(const std::vector<Array> results, executable->run(std::move(arguments)));
  FileSet files;
  for (size_t i = 0; i < results.size(); ++i) {
    if (request.output.empty()) {
      std::cout << "result " << label(i, graph->outputs()[i].name) << ": " << results[i] << '\n';
    } else {
      LAZULI_RETURN_IF_ERROR(add_npy(files, absl::StrCat(request.output, "/output", i, ".npy"), results[i]));
    }
  }
  return files.commit();
}

absl::Status inspect_command(const Request& request) {
  LAZULI_ASSIGN_OR_RETURN(const Program program, Program::open(request.program));
  const ir::GraphPtr& graph = program.graph();
  for (size_t i = 0; i < graph->parameters().size(); ++i) {
    const ir::Parameter& parameter = graph->parameters()[i];
    absl::PrintF("argument %s: %s%s\n", label(i, parameter.name), parameter.value.type().to_string(),
                 describe_donation(parameter));
  }
  for (size_t i = 0; i < graph->outputs().size(); ++i) {
    const ir::Output& output = graph->outputs()[i];
    absl::PrintF("result %s: %s\n", label(i, output.name), output.value.type().to_string());
  }
  for (const ir::Index& symbol : graph->symbols()) {
    absl::PrintF("size %s: %s\n", symbol.to_string(), describe_bounds(*symbol.as_atom()));
  }
  return absl::OkStatus();
}

}  // namespace lazuli::cli
