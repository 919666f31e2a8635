// The calling convention between the runtime and compiled code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace lazuli {

inline constexpr int kMaxCheckDetails = 32;

// The state of one run. Compiled code addresses its fields with offsetof.
struct Call {
  void* const* buffers;  // The inputs, then the outputs. An output that reuses an input repeats its address.
  const int64_t* symbols;  // In the order of the graph's symbols.
  std::byte* arena;        // Temporaries; aligned to 64 bytes.
  std::byte* scratch;      // A part for each thread, the caller's first; each is aligned to 64 bytes.
  int64_t scratch_stride;
  int64_t threads;
  int64_t kernels_run;  // Compiled code adds to this count and the next.
  int64_t bytes_copied;
  int64_t check_details[kMaxCheckDetails];
};

// Returns 0, or 1 + the number of the check that failed.
using EntryFunction = int64_t (*)(Call* call);
inline constexpr char kEntryName[] = "lazuli_entry";

// Writes the bytes of the arena, of one thread's scratch, and of each output.
using SizesFunction = void (*)(const int64_t* symbols, int64_t* bytes);
inline constexpr char kSizesName[] = "lazuli_sizes";

// Runs the tasks [begin, end).
using KernelFunction = void (*)(const void* arguments, int64_t begin, int64_t end, std::byte* scratch);

// What a caller must know about compiled code, beside its graph's signature.
struct ProgramInfo {
  struct Check {
    std::string message;                  // {0}, {1} and so on stand for the details.
    std::vector<int> overwritten_inputs;  // The donated inputs that may have been written when it fails.
  };
  std::vector<int> reused_inputs;  // For each output, the donated input whose buffer it takes, or -1.
  std::vector<Check> checks;
  int64_t kernel_count = 0;  // Kernel calls in the program's text.
};

// The routines that compiled code calls.
extern "C" {

// Runs the tasks [0, tasks), on several threads if `cycles`, the estimated cost of them all, repays it.
void lazuli_parallel_for(Call* call, KernelFunction kernel, const void* arguments, int64_t tasks,
                         int64_t cycles);

// Writes the positions of the `count` least of `length` unsigned keys (4 or 8 bytes each) in rising
// order, equal keys by position. `scratch` has kSortScratchPerKey bytes for each key.
void lazuli_sort(const void* keys, int64_t key_bytes, int64_t length, int64_t count, int32_t* positions,
                 std::byte* scratch);
}

inline constexpr int64_t kSortScratchPerKey = 16;

}  // namespace lazuli
