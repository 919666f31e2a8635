// Runs an exported model on its caller's memory. Lists whose lengths depend on the model go on the stack.
#include "lazuli/runtime/model.h"

#include <alloca.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "lazuli/runtime/check_message.h"
#include "lazuli/runtime/core/model_checks.h"
#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/threads.h"
#include "lazuli/runtime/workspace.h"

namespace lazuli {
namespace {

using Output = LazuliModel::Output;

constexpr int64_t kAlignment = Workspace::kAlignment;
// For less scratch than this, asking for the memory limit would slow a call.
constexpr int64_t kUncheckedBytes = 16 << 20;

// Stands for a buffer without elements, which callers may pass as null.
alignas(kAlignment) std::byte empty_buffer[kAlignment];

int64_t aligned_size(int64_t bytes) { return (bytes + kAlignment - 1) & -kAlignment; }

std::byte* aligned_address(void* address) {
  return static_cast<std::byte*>(address) + (-reinterpret_cast<uintptr_t>(address) & (kAlignment - 1));
}

// Whether the code cannot leave the output where the caller wants it, so that it passes through scratch.
bool is_staged(const LazuliModel& model, const Output& output) {
  return output.reused_input != (output.port < model.input_count ? output.port : -1);
}

// A call's scratch: room to align it, the staged outputs, and the workspace.
struct ScratchLayout {
  int64_t staged_bytes;
  Workspace workspace;

  int64_t bytes() const {
    int64_t total = 0;
    return __builtin_add_overflow(kAlignment + staged_bytes, workspace.bytes(), &total) ? INT64_MAX : total;
  }
};

ScratchLayout lay_out_scratch(const LazuliModel& model, const int64_t* sizes) {
  auto* const bytes =
      static_cast<int64_t*>(alloca((Workspace::kFirstOutput + model.outputs.count) * sizeof(int64_t)));
  model.byte_counts(sizes, bytes);
  int64_t staged_bytes = 0;
  for (int64_t i = 0; i < model.outputs.count; ++i) {
    if (is_staged(model, model.outputs[i])) staged_bytes += aligned_size(bytes[Workspace::kFirstOutput + i]);
  }
  return {staged_bytes, Workspace(bytes, thread_count())};
}

// A call whose sizes and buffers have passed the checks.
struct CheckedCall {
  const LazuliModel& model;
  LazuliContext* context;
  const int64_t* sizes;
  void* const* buffers;
  const int64_t* bytes;

  void* address_of(int64_t port) const { return bytes[port] > 0 ? buffers[port] : empty_buffer; }

  // Visits each staged output that has elements, with its place in the scratch.
  template <typename Visit>
  void for_each_staged(std::byte* stage, Visit visit) const {
    for (const Output& output : model.outputs) {
      if (!is_staged(model, output) || bytes[output.port] == 0) continue;
      visit(output, stage);
      stage += aligned_size(bytes[output.port]);
    }
  }

  LazuliStatus run(const ScratchLayout& layout, void* scratch) const {
    std::byte* const stages = aligned_address(scratch);
    auto** const inputs =
        static_cast<void**>(alloca((model.input_count + model.outputs.count) * sizeof(void*)));
    void** const outputs = inputs + model.input_count;
    for (int64_t i = 0; i < model.input_count; ++i) inputs[i] = address_of(i);
    for (int64_t i = 0; i < model.outputs.count; ++i) {
      const Output& output = model.outputs[i];
      outputs[i] = address_of(output.reused_input >= 0 ? output.reused_input : output.port);
    }
    for_each_staged(stages, [&](const Output& output, std::byte* stage) {
      if (output.reused_input < 0) outputs[&output - model.outputs.begin()] = stage;
    });

    Call call{.buffers = inputs, .symbols = sizes};
    layout.workspace.lend(stages + layout.staged_bytes, call);
    if (const int64_t failed_check = model.entry(&call)) {
      ErrorWriter error(model, context);
      expand_check_message(model.checks[failed_check - 1], call.check_details,
                           [&](std::string_view piece) { error << piece; });
      return kLazuliBadIndex;
    }
    // In two rounds, since one output may lie where another must go.
    for_each_staged(stages, [&](const Output& output, std::byte* stage) {
      if (output.reused_input >= 0) std::memcpy(stage, buffers[output.reused_input], bytes[output.port]);
    });
    for_each_staged(stages, [&](const Output& output, std::byte* stage) {
      std::memcpy(buffers[output.port], stage, bytes[output.port]);
    });
    return kLazuliOk;
  }

  LazuliStatus find_scratch_and_run() const {
    const ScratchLayout layout = lay_out_scratch(model, sizes);
    if (context != nullptr && context->scratch != nullptr) {
      if (context->scratch_bytes >= layout.bytes()) return run(layout, context->scratch);
      ErrorWriter(model, context) << "the scratch has " << context->scratch_bytes
                                  << " bytes, but the call needs " << layout.bytes();
      return kLazuliBadBuffer;
    }
    if (layout.bytes() < Workspace::kStackBytes) {
      std::byte memory[Workspace::kStackBytes];
      return run(layout, memory);
    }
    const bool may_fit = layout.bytes() < kUncheckedBytes || layout.bytes() <= memory_limit();
    const std::unique_ptr<void, decltype(&std::free)> memory(may_fit ? std::malloc(layout.bytes()) : nullptr,
                                                             std::free);
    if (memory) return run(layout, memory.get());
    ErrorWriter(model, context) << "out of memory for " << layout.bytes() << " bytes of scratch";
    return kLazuliOutOfMemory;
  }
};

LazuliStatus check_model(const LazuliModel& model, const int64_t* sizes, LazuliContext* context) {
  if (const LazuliStatus status = check_support(model, context)) return status;
  return check_sizes(model, sizes, context);
}

}  // namespace
}  // namespace lazuli

LazuliStatus lazuli_run(const LazuliModel* model, LazuliContext* context, const int64_t* sizes,
                        void* const* buffers) {
  if (context != nullptr) context->error[0] = '\0';
  if (const LazuliStatus status = lazuli::check_model(*model, sizes, context)) return status;
  auto* const bytes = static_cast<int64_t*>(alloca(model->ports.count * sizeof(int64_t)));
  for (int64_t i = 0; i < model->ports.count; ++i) bytes[i] = lazuli::port_bytes(model->ports[i], sizes);
  if (const LazuliStatus status = lazuli::check_buffers(*model, sizes, buffers, bytes, context))
    return status;
  return lazuli::CheckedCall{*model, context, sizes, buffers, bytes}.find_scratch_and_run();
}

int64_t lazuli_scratch_bytes(const LazuliModel* model, const int64_t* sizes) {
  if (lazuli::check_model(*model, sizes, nullptr) != kLazuliOk) return -1;
  if (model->is_parallel != 0) lazuli::start_threads();
  return lazuli::lay_out_scratch(*model, sizes).bytes();
}

int64_t lazuli_element_count(const LazuliModel* model, const int64_t* sizes, int64_t buffer) {
  if (lazuli::check_model(*model, sizes, nullptr) != kLazuliOk) return -1;
  if (buffer < 0 || buffer >= model->ports.count) return -1;
  return lazuli::evaluate_formula(model->ports[buffer].elements, sizes);
}

void lazuli_set_thread_count(int count) { lazuli::set_thread_count(count); }
