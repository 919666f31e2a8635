// Runs a loaded shared library through the runtime's C interface, as any other program would.
#pragma once

#include <absl/status/statusor.h>

#include <span>

#include "lazuli/runtime/buffer.h"
#include "lazuli/runtime/model.h"

namespace lazuli::aot {

absl::StatusOr<int64_t> model_scratch_bytes(const LazuliModel& model, std::span<const int64_t> symbols);

// As Executable::run_unchecked.
absl::Status run_model(const LazuliModel& model, std::span<void* const> inputs,
                       std::span<const int64_t> symbols, std::span<Buffer> outputs);

}  // namespace lazuli::aot
