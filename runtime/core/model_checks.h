// All that can be wrong with a call of an exported model before its code runs. Nothing here allocates.
#pragma once

#include <cstdint>
#include <string_view>

#include "lazuli/runtime/model_layout.h"

namespace lazuli {

// Writes the message of a failed call, cut to the room that the context has. Without a context it does
// nothing.
class ErrorWriter {
 public:
  ErrorWriter(const LazuliModel& model, LazuliContext* context);

  ErrorWriter& operator<<(std::string_view text);
  ErrorWriter& operator<<(int64_t number);

 private:
  LazuliContext* context_;
  size_t length_ = 0;
};

// The version and the CPU.
LazuliStatus check_support(const LazuliModel& model, LazuliContext* context);
// Until this has passed, no formula and no compiled code may be given the sizes.
LazuliStatus check_sizes(const LazuliModel& model, const int64_t* sizes, LazuliContext* context);
// The caller's buffers and its scratch. `bytes` has the size of each buffer.
LazuliStatus check_buffers(const LazuliModel& model, const int64_t* sizes, void* const* buffers,
                           const int64_t* bytes, LazuliContext* context);

// -1 on overflow.
int64_t evaluate_formula(LazuliModel::Formula formula, const int64_t* sizes);
int64_t port_bytes(const LazuliModel::Port& port, const int64_t* sizes);

}  // namespace lazuli
