// A whole program as a loop tree, ready to be emitted.
#pragma once

#include <variant>

#include "lazuli/lowering/plan/planner.h"
#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

struct Statement;
using Statements = std::vector<Statement>;

// A register that starts as `initial` and becomes `next` at each turn. Code reads it as `inside` within
// the loop, and as `after` behind it.
struct Carried {
  ExprRef inside;
  ExprRef after;
  ExprRef initial;
  ExprRef next;
};

struct For {
  Index variable;
  Index begin;
  Index end;
  int64_t step = 1;
  std::vector<Carried> carried;
  Statements body;
  std::vector<BufferId> kept;  // Their loads stay inside.
};

struct If {
  ExprRef condition;
  Statements body;
};

// Computes all the values, and then stores them.
struct Store {
  std::vector<Write> writes;
};

// A hint, so the address may lie outside the buffer.
struct Prefetch {
  BufferId buffer;
  Index address;
  bool is_soon = false;  // Then it goes to the first-level cache.
};

struct SortRow {
  BufferId keys;
  BufferId positions;
  BufferId scratch;
  Index row;
  Index length;
  Index count;
};

struct Statement : std::variant<For, If, Store, Prefetch, SortRow> {
  using variant::variant;
};

// Independent tasks. An expression may be computed anywhere that its variables and registers are known,
// except that a load stays inside each If, and each loop that stores to its buffer or keeps it.
struct Kernel {
  Index task;  // A variable.
  Index tasks;
  Statements body;
  Index cycles;  // An estimate, for all tasks.
  bool is_parallel = false;
  std::vector<std::string> notes;  // On the schedule, for the dump.

  std::vector<BufferId> arguments;                  // A call gives its own, in this order.
  std::vector<std::pair<BufferId, Index>> scratch;  // With their offsets.
  std::vector<Index> symbols;
  int64_t size = 0;  // Roughly, in instructions.
  int module = -1;   // Or -1 if its code stands in place of each call.
};

struct Plan {
  Workspace workspace;
  std::vector<Index> symbols;
  Block main;
  std::vector<Kernel> kernels;
  int modules = 1;
  int64_t inputs = 0;
  Index arena_bytes;
  Index scratch_bytes;
  ProgramInfo info;
  bool times_kernels = false;  // Each call of a kernel is timed, as runtime/kernel_timer.h says.
};

inline constexpr int64_t kCacheLine = 64;

// A symbol for the number of threads that run the program.
const Index& thread_count();

// The step between the lanes of an address; nothing if they have none in common.
std::optional<Index> lane_stride(const Exprs& exprs, const Index& address);

// Whether 32-bit lanes can hold an index, and all that it divides and compares.
bool fits_32_bits(const Index& index);

// For a guard on evenly spaced lanes that does not fit: an index of the same sign in each lane, which does.
std::optional<Index> slack_in_32_bits(const Exprs& exprs, const Index& slack);

// The buffers that the statements store to, nested ones too.
absl::flat_hash_set<BufferId> stored_in(const Statements& statements);

}  // namespace lazuli::plan
