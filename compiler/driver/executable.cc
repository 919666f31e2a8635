#include "lazuli/compiler/driver/executable.h"

#include <absl/container/fixed_array.h>
#include <absl/strings/str_cat.h>

#include <cstring>

#include "lazuli/compiler/driver/aot/library.h"
#include "lazuli/compiler/driver/jit.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/runtime/check.h"
#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/runtime/status.h"
#include "lazuli/runtime/threads.h"
#include "lazuli/runtime/workspace.h"

namespace lazuli {
namespace {

constexpr size_t kTypicalBufferCount = 64;

[[gnu::cold]] std::unique_ptr<RunFailure> failure(absl::Status status, std::vector<int> overwritten = {}) {
  return std::make_unique<RunFailure>(RunFailure{std::move(status), std::move(overwritten)});
}

[[gnu::cold]] std::unique_ptr<RunFailure> too_large(absl::Status status) {
  return std::make_unique<RunFailure>(RunFailure{.status = std::move(status), .can_never_fit = true});
}

[[gnu::cold]] std::unique_ptr<RunFailure> out_of_memory(const char* purpose, int64_t bytes) {
  const std::string message = absl::StrCat("out of memory for ", purpose, " of ", bytes, " bytes");
  const int64_t limit = memory_limit();
  if (bytes <= limit) return failure(absl::ResourceExhaustedError(message));
  return too_large(
      absl::ResourceExhaustedError(absl::StrCat(message, "; the process can hold at most ", limit)));
}

[[gnu::cold]] std::unique_ptr<RunFailure> failed_check(const ProgramInfo::Check& check, const Call& call) {
  return failure(check_error(check.message, call.check_details), check.overwritten_inputs);
}

absl::StatusOr<Array> copy_of(DType dtype, Ints sizes, const void* data) {
  LAZULI_ASSIGN_OR_RETURN(Array copy, Array::allocate(dtype, std::move(sizes)));
  if (copy.byte_count() > 0) std::memcpy(copy.buffer.data(), data, copy.byte_count());
  return copy;
}

absl::Status make_unique_owner(Array& array) {
  if (array.buffer.is_unique()) return absl::OkStatus();
  tally(Counter::kBytesCopied, array.byte_count());
  LAZULI_ASSIGN_OR_RETURN(array, copy_of(array.dtype, array.sizes, array.buffer.data()));
  return absl::OkStatus();
}

}  // namespace

Executable::Executable(ir::GraphPtr graph, std::shared_ptr<const driver::LoadedProgram> program)
    : graph_(std::move(graph)), program_(std::move(program)), signature_(*graph_), size_guard_(*graph_) {
  is_static_ = program_->entry != nullptr && graph_->symbols().empty() && size_guard_.surely_fits({});
  if (is_static_) static_bytes_ = byte_counts({});
}

const ProgramInfo& Executable::info() const { return program_->info; }

absl::StatusOr<std::vector<Array>> Executable::run(std::vector<Array> arguments) const {
  LAZULI_ASSIGN_OR_RETURN(const Ints symbols, signature_.bind(arguments));
  absl::FixedArray<void*, kTypicalBufferCount> inputs(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (graph_->parameters()[i].donated) LAZULI_RETURN_IF_ERROR(make_unique_owner(arguments[i]));
    inputs[i] = arguments[i].buffer.data();
  }
  absl::FixedArray<Buffer, kTypicalBufferCount> buffers(graph_->outputs().size());
  if (const auto failed = run_unchecked(inputs, symbols, buffers)) return failed->status;

  std::vector<Array> results = signature_.outputs(symbols);
  for (size_t i = 0; i < results.size(); ++i) {
    const int reused = info().reused_inputs[i];
    results[i].buffer = std::move(reused >= 0 ? arguments[reused].buffer : buffers[i]);
  }
  return results;
}

std::unique_ptr<RunFailure> Executable::run_unchecked(std::span<void* const> inputs,
                                                      std::span<const int64_t> symbols,
                                                      std::span<Buffer> outputs) const {
  if (is_static_) return call(inputs, symbols, static_bytes_, outputs);
  if (!size_guard_.surely_fits(symbols)) {
    if (absl::Status status = size_guard_.check(symbols); !status.ok()) return too_large(std::move(status));
  }
  if (program_->model != nullptr) return call_library(inputs, symbols, outputs);
  if (program_->entry == nullptr) return interpret(inputs, symbols, outputs);
  return call(inputs, symbols, byte_counts(symbols), outputs);
}

absl::StatusOr<int64_t> Executable::scratch_bytes(std::span<const Array> arguments) const {
  if (program_->entry == nullptr && program_->model == nullptr) return 0;
  LAZULI_ASSIGN_OR_RETURN(const Ints symbols, signature_.bind(arguments));
  LAZULI_RETURN_IF_ERROR(size_guard_.check(symbols));
  if (program_->model != nullptr) return aot::model_scratch_bytes(*program_->model, symbols);
  return Workspace(byte_counts(symbols).data(), thread_count()).bytes();
}

Executable::ByteCounts Executable::byte_counts(std::span<const int64_t> symbols) const {
  ByteCounts bytes(Workspace::kFirstOutput + graph_->outputs().size());
  program_->sizes(symbols.data(), bytes.data());
  return bytes;
}

std::unique_ptr<RunFailure> Executable::call(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                             const ByteCounts& bytes, std::span<Buffer> outputs) const {
  absl::FixedArray<void*, kTypicalBufferCount> buffers(inputs.size() + outputs.size());
  void** next_buffer = std::ranges::copy(inputs, buffers.data()).out;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const int reused = info().reused_inputs[i]; reused >= 0) {
      *next_buffer++ = inputs[reused];
      continue;
    }
    outputs[i] = Buffer::allocate(bytes[Workspace::kFirstOutput + i]);
    if (!outputs[i]) return out_of_memory("a result", bytes[Workspace::kFirstOutput + i]);
    *next_buffer++ = outputs[i].data();
  }

  const Workspace workspace(bytes.data(), thread_count());
  alignas(Workspace::kAlignment) std::byte stack_memory[Workspace::kStackBytes];
  Buffer heap_memory;
  if (workspace.bytes() >= Workspace::kStackBytes) {
    heap_memory = Buffer::allocate(workspace.bytes());
    if (!heap_memory) return out_of_memory("temporaries", workspace.bytes());
  }
  Call call{.buffers = buffers.data(), .symbols = symbols.data()};
  workspace.lend(heap_memory ? heap_memory.data() : stack_memory, call);

  const int64_t outcome = program_->entry(&call);
  tally(Counter::kKernelsRun, call.kernels_run);
  tally(Counter::kBytesCopied, call.bytes_copied);
  return outcome == 0 ? nullptr : failed_check(info().checks[outcome - 1], call);
}

std::unique_ptr<RunFailure> Executable::call_library(std::span<void* const> inputs,
                                                     std::span<const int64_t> symbols,
                                                     std::span<Buffer> outputs) const {
  const absl::Status status = aot::run_model(*program_->model, inputs, symbols, outputs);
  if (status.ok()) return nullptr;
  std::vector<int> overwritten;
  if (absl::IsOutOfRange(status)) overwritten = info().reused_inputs;
  std::erase(overwritten, -1);
  return failure(status, std::move(overwritten));
}

std::unique_ptr<RunFailure> Executable::interpret(std::span<void* const> inputs,
                                                  std::span<const int64_t> symbols,
                                                  std::span<Buffer> outputs) const {
  const absl::Status status = [&]() -> absl::Status {
    std::vector<Array> arguments = signature_.inputs(symbols);
    for (size_t i = 0; i < arguments.size(); ++i) {
      LAZULI_ASSIGN_OR_RETURN(arguments[i], copy_of(arguments[i].dtype, arguments[i].sizes, inputs[i]));
    }
    LAZULI_ASSIGN_OR_RETURN(std::vector<Array> results, ir::interpret(*graph_, arguments, symbols));
    arguments.clear();
    for (size_t i = 0; i < results.size(); ++i) {
      // A result may be a constant of the graph, or another result.
      LAZULI_RETURN_IF_ERROR(make_unique_owner(results[i]));
      outputs[i] = std::move(results[i].buffer);
    }
    return absl::OkStatus();
  }();
  return status.ok() ? nullptr : failure(status);
}

}  // namespace lazuli
