// What an exported model tells the runtime about itself. Every field is one 8-byte word, and
// compiler/driver/aot/descriptor.cc writes them in this order.
#pragma once

#include <cstdint>

#include "lazuli/runtime/call.h"
#include "lazuli/runtime/cpu.h"
#include "lazuli/runtime/model.h"

struct LazuliModel {
  // It changes with this layout, and with the calling convention of call.h.
  static constexpr int64_t kVersion = 1;

  template <typename T>
  struct List {
    const T* items;
    int64_t count;

    const T* begin() const { return items; }
    const T* end() const { return items + count; }
    const T& operator[](int64_t i) const { return items[i]; }
  };

  // An expression over the sizes, in prefix order: kConstant and kSize precede a number, and the others two
  // expressions. So 2 * n is {kMultiply, kConstant, 2, kSize, 0}.
  using Formula = const int64_t*;
  enum class Operation : uint8_t { kConstant, kSize, kAdd, kMultiply, kFloorDivide, kMin, kMax };

  struct Size {
    const char* name;
    int64_t low;
    int64_t high;
  };

  struct Condition {
    Formula slack;  // It must not be negative.
    const char* message;
  };

  // A buffer of the caller's.
  struct Port {
    const char* name;
    int64_t element_bytes;
    Formula elements;
    Formula value;  // For a scalar that must equal a size; else null.
    int64_t is_written;
  };

  // An output of the entry function.
  struct Output {
    int64_t port;          // Where the caller wants it.
    int64_t reused_input;  // Where the code leaves it, or -1 if the code writes it to any address.
  };

  int64_t version;
  const char* name;
  lazuli::CpuFeatures features;
  int64_t is_parallel;
  int64_t kernel_count;
  lazuli::EntryFunction entry;
  lazuli::SizesFunction byte_counts;
  List<Size> sizes;
  List<Condition> conditions;
  List<Port> ports;  // The inputs of the entry function, then the results that update none of them.
  int64_t input_count;
  List<Output> outputs;
  List<const char*> checks;  // Their messages.
  List<char> signature;      // A saved graph with the model's names and types, and nothing else of it.
};

namespace lazuli {

// The symbol by which a shared library gives its model, whatever that is named.
inline constexpr char kLibraryModelName[] = "lazuli_model";

}  // namespace lazuli
