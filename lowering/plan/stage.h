// A program between fusion and scheduling: steps that read and write buffers, each written once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lazuli/lowering/plan/expr.h"
#include "lazuli/lowering/plan/target.h"

namespace lazuli::plan {

struct BufferInfo {
  enum class Home : uint8_t {
    kTemporary,
    kInput,
    kOutput,
    kConstant,
    kLocal,    // A temporary on the stack, which LLVM may keep in registers.
    kScratch,  // Private to a thread of one kernel.
  };

  DType dtype;
  Index elements;
  Home home = Home::kTemporary;
  int64_t number = 0;              // Of the input or output.
  Array literal;                   // Of a constant.
  Index offset;                    // Of a temporary, in the arena.
  BufferId host = -1;              // If set, this buffer lives in that one's memory.
  std::string reason;              // Why the value is stored, rather than fused into its readers.
  const ir::Node* node = nullptr;  // Of the graph, if this holds one of its results.

  Index bytes() const { return elements * byte_width(dtype); }
  bool fits_on_stack() const;
};

// What every step of planning works on.
struct Workspace {
  Target target;
  Exprs exprs;
  std::vector<BufferInfo> buffers;
  // The strided copies of constants, by source, first element, counts and strides.
  absl::flat_hash_map<std::tuple<BufferId, int64_t, Ints, Ints>, BufferId> packed_constants;

  BufferId new_buffer(DType dtype, const Index& elements, std::string reason);
  BufferId new_scratch(DType dtype, const Index& elements, std::string reason);
  // The buffer whose memory `buffer` lives in.
  BufferId owner(BufferId buffer) const;
  ExprRef load(BufferId buffer, const Index& address) {
    return exprs.load(buffer, buffers[buffer].dtype, address);
  }
};

struct Write {
  BufferId buffer;
  Index address;
  ExprRef value;
};

// A loop nest that computes some values at each point, and then stores them.
struct Stage {
  enum class Kind : uint8_t {
    kMap,      // Fills its buffers.
    kScan,     // The same, folding along its ordered loop.
    kTotal,    // The same, but each result overwrites the one before it.
    kUpdate,   // Overwrites part of a buffer.
    kScatter,  // Folds into the elements that data names, where `condition` holds.
  };

  Kind kind = Kind::kMap;
  std::vector<Loop> loops;
  std::vector<Write> writes;
  Fold fold;
  ExprRef condition = nullptr;

  // The values, the condition, and the data in the addresses.
  ExprList roots(const Exprs& exprs) const;
  ExprList subexpressions(const Exprs& exprs, Expr::Kind wanted) const;
  void rewrite(Rewriter& rewriter);
  double points() const;
  // Whether it fills its buffers in the order of its loops.
  bool is_row_major() const;
};

// The box that an update of unit steps covers, for rewriting it as a map over its whole target.
struct Region {
  Shape whole;
  Shape starts;
  Shape sizes;
  Shape position;  // The update's coordinates: a loop variable, or 0.
};

struct Block;

struct Step {
  enum class Kind : uint8_t {
    kKernel,  // `stages`, which share their first `shared_loops` loops.
    kSort,    // Rows of `sizes` = {rows, length, count} from operands[0] into results[0].
    kWhile,   // blocks[0] computes the condition, and blocks[1] advances the results in place.
    kCase,    // operands[0] chooses the block that computes the results.
    kCheck,   // operands are the failure flag and the details.
  };

  // The result starts out with the contents of the base.
  struct Seed {
    BufferId result;
    BufferId base;
  };

  // Steps that differ only in where they start share a kernel, and shift its pointers by some elements.
  struct Argument {
    BufferId buffer;
    int64_t shift;
  };

  Kind kind = Kind::kKernel;
  std::vector<Stage> stages;
  int shared_loops = 0;
  std::optional<Region> region;
  Index bytes_copied;
  std::vector<Seed> seeds;
  std::vector<BufferId> operands;
  std::vector<BufferId> results;
  std::vector<Block> blocks;
  Shape sizes;
  std::string message;

  // Set by scheduling.
  int number = 0;  // Of the kernel or the check.
  std::vector<Argument> arguments;

  // With repeats, and without the seeds' bases.
  std::vector<BufferId> reads(const Exprs& exprs) const;
  // The same with them.
  std::vector<BufferId> needs(const Exprs& exprs) const;
  std::vector<BufferId> writes() const;
};

struct Block {
  std::vector<Step> steps;
  std::vector<BufferId> results;
  // In a loop's body: a state and the buffer that its next value is left in. They trade places at each turn.
  std::vector<std::pair<BufferId, BufferId>> swaps;
};

// A loop over each dim that is not 1, appended to `loops`; returns the coordinates.
Shape open_loops(Exprs& exprs, std::span<const Index> shape, std::vector<Loop>& loops);
Index flatten(std::span<const Index> position, std::span<const Index> shape);
Shape unflatten(const Index& address, std::span<const Index> shape);
// The position of a point among those of the loops, in row-major order.
Index flatten(std::span<const Loop> loops);
Index extent_of(std::span<const Loop> loops);
double trips_of(std::span<const Loop> loops);
bool depends_on_any(ExprRef expr, std::span<const Loop> loops);
// Whether a load is in bounds even if the loops that do not move it have no turn.
bool is_surely_in_bounds(const Workspace& workspace, ExprRef load);
// Those of the loops that must stand around the expression: what it depends on, and what may be empty, unless
// its loads are safe without them.
std::vector<Loop> loops_of(const Workspace& workspace, ExprRef expr, std::vector<Loop> loops);

Step kernel_step(Stage stage);
Step copy_step(Workspace& workspace, BufferId from, BufferId to);

// Appends a step that stores `value` at each point of `loops`, and returns what loads it from there.
ExprRef store_first(Workspace& workspace, ExprRef value, std::vector<Loop> loops, std::string reason,
                    std::vector<Step>& steps);

// Offers each kernel to `change`, which may also append steps to run before it.
void prepend_steps(Block& block, absl::FunctionRef<void(Step& kernel, std::vector<Step>& steps)> change);

// For each buffer that the block reads, the last step to do so; past the end for its results.
absl::flat_hash_map<BufferId, size_t> last_reads(const Exprs& exprs, const Block& block);

}  // namespace lazuli::plan
