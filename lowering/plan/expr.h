// The value of one element, or of a vector of them, as a shared expression over loop variables.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "lazuli/ir/graph.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::plan {

using ir::Atom;
using ir::Index;
using ir::Op;
using ir::Shape;

using BufferId = int;
using VariableId = int64_t;
using Variables = absl::InlinedVector<VariableId, 4>;  // Sorted.

// An index holds three kinds of variable, told apart by their ids: loop counters; the lane number of a
// vector, whose upper bound is the last lane in use; and data, the value of an integer expression.
inline constexpr VariableId kFirstLane = int64_t{1} << 40;
inline constexpr VariableId kFirstData = int64_t{1} << 41;

inline VariableId id_of(const Index& variable) { return variable.as_atom()->id; }
inline bool is_data(const Atom& leaf) { return leaf.id >= kFirstData; }
inline bool is_lane(const Atom& leaf) { return leaf.id >= kFirstLane && !is_data(leaf); }
inline int lane_width(const Atom& lane) { return static_cast<int>(lane.id - kFirstLane); }
inline Index lane_count(const Atom& lane) { return lane.second + 1; }
// The last lane that may be in use. The atom's own bound can be far looser.
inline int last_lane(const Atom& lane) {
  return static_cast<int>(std::min<int64_t>(lane.upper_bound, lane_width(lane) - 1));
}
// The lane number of a vector of `width` lanes, of which the first `count` are in use.
Index lanes(int width, const Index& count);

// A size for choosing schedules: a symbol counts as large.
double estimate(const Index& size);

// Small loops are unrolled outright, so that their guards fold and their elements share work.
inline constexpr int64_t kTinyExtent = 4;

struct Loop {
  Index variable;
  Index begin;
  Index end;
  double trips = 0;      // An estimate of end - begin.
  bool ordered = false;  // Iterations may touch the same element, so they run one at a time.
  // Set if the extent is `trips` in every block of a longer loop but the last, which has this one.
  std::optional<int64_t> last_block;

  VariableId id() const { return id_of(variable); }
  Index extent() const { return end - begin; }
  // One more than any value of the variable, whatever range the loop was narrowed to.
  Index longest() const { return variable.as_atom()->second + 1; }
  bool is_tiny() const { return !ordered && extent().is_constant() && extent().constant() <= kTinyExtent; }
  friend bool operator==(const Loop&, const Loop&) = default;
};

// How a reduction, scan or scatter merges values.
struct Fold {
  ir::Combiner combiner = ir::Combiner::kAdd;
  const ir::Graph* body = nullptr;  // Of a custom combiner.
  bool of_products = false;         // Each value is a product, which joins the sum in one rounding.

  bool may_reorder() const { return combiner != ir::Combiner::kCustom; }
  friend bool operator==(const Fold&, const Fold&) = default;
};

struct Expr;
using ExprRef = const Expr*;
using ExprList = std::vector<ExprRef>;

struct Expr {
  enum class Kind : uint8_t {
    kConstant,
    kIndex,       // `index`, as an integer of `dtype`.
    kGuard,       // index >= 0.
    kLaneMask,    // True in the lanes that the lane variable `index` uses.
    kLoad,        // Element `index` of buffer `number`. It is in bounds whatever the guards around it say.
    kMaskedLoad,  // The same, dense, in the lanes where its last operand holds; 0 in the others.
    kApply,
    kShuffle,   // The lanes `mask` of two vectors of `number` lanes side by side, as `dtype`.
    kReduce,    // Folds the first half of `operands` over `loops`, starting from the second half.
    kResult,    // Result `number` of a kReduce.
    kRegister,  // A value that a loop carries.
  };

  Kind kind;
  DType dtype = kBool;
  Op op{};
  int64_t number = 0;
  Scalar constant;
  Index index;
  ExprList operands;  // If it has an index, the expressions of the data in it.
  std::vector<int> mask;
  Fold fold;
  std::vector<Loop> loops;

  int width = 1;  // Lanes; operands of width 1 are broadcast.
  int id = 0;
  Variables variables;  // The free loop and lane variables.

  BufferId buffer() const { return static_cast<BufferId>(number); }  // Of a load.
  bool depends_on(VariableId variable) const { return std::ranges::binary_search(variables, variable); }
  std::span<const ExprRef> inputs() const { return std::span(operands).first(operands.size() / 2); }
  std::span<const ExprRef> initial_values() const { return std::span(operands).last(operands.size() / 2); }
};

// Makes and owns expressions. Equal ones are one object, and what can be decided is folded.
class Exprs {
 public:
  Loop loop(const Index& begin, const Index& end);
  Loop loop(const Index& extent) { return loop(0, extent); }
  Index variable(const Index& low, const Index& high);
  // An integer known to lie within the inclusive bounds, for use in an address.
  Index data(ExprRef value, const Index& low, const Index& high);
  ExprRef data_of(const Atom& leaf) const { return &all_[leaf.id - kFirstData]; }
  ExprList data_in(const Index& index) const;
  Variables variables_of(const Index& index) const;
  bool depends_on(const Index& index, VariableId variable) const;
  // The change of `index` for each step of the variable, if that is the same everywhere.
  std::optional<Index> stride_of(const Index& index, VariableId variable) const;
  // The same, taking the data in it as fixed.
  std::optional<Index> direct_stride_of(const Index& index, VariableId variable) const;

  ExprRef constant(Scalar value, DType dtype);
  ExprRef index(const Index& value, DType dtype);
  ExprRef guard(const Index& slack);
  ExprRef lane_mask(const Index& lane);
  ExprRef load(BufferId buffer, DType dtype, const Index& address);
  // Rewriters leave it as it is.
  ExprRef masked_load(BufferId buffer, DType dtype, const Index& address, ExprRef mask);
  ExprRef apply(Op op, ExprList operands, DType dtype);
  // For ops whose result has the dtype of their last operand, or bool for comparisons.
  ExprRef apply(Op op, ExprList operands);
  ExprRef convert(ExprRef value, DType dtype) { return apply(Op::kConvert, {value}, dtype); }
  ExprRef select(ExprRef condition, ExprRef a, ExprRef b) { return apply(Op::kSelect, {condition, a, b}); }
  ExprRef both(ExprRef a, ExprRef b) { return apply(Op::kAnd, {a, b}); }
  // 0 <= value < end, for an i32 or i64, in one comparison.
  ExprRef lies_below(ExprRef value, const Index& end);
  // With a wider integer `dtype`, neighbouring lanes of the result make up one, the lowest bits first.
  ExprRef shuffle(ExprRef a, ExprRef b, int source_width, std::vector<int> mask,
                  std::optional<DType> dtype = std::nullopt);
  ExprRef reduce(const Fold& fold, std::vector<Loop> loops, std::span<const ExprRef> inputs,
                 std::span<const ExprRef> initial_values);
  ExprRef result(ExprRef reduction, int64_t number);
  ExprRef new_register(DType dtype, int width);

 private:
  struct Hash {
    size_t operator()(ExprRef expr) const;
  };
  struct Equal {
    bool operator()(ExprRef a, ExprRef b) const;
  };

  ExprRef intern(Expr expr);
  ExprRef intern_indexed(Expr expr, ExprRef last_operand = nullptr);
  ExprRef fold_logic(Op op, const ExprList& operands);
  ExprRef fold_indices(Op op, const ExprList& operands, DType dtype);

  std::deque<Expr> all_;
  absl::flat_hash_set<ExprRef, Hash, Equal> interned_;
  VariableId next_variable_ = 0;
};

// Substitutes variables and subexpressions, and folds what that decides.
class Rewriter {
 public:
  // `finish` sees each subexpression after its operands were rewritten, and gives its replacement.
  explicit Rewriter(Exprs& exprs, std::function<ExprRef(ExprRef)> finish = nullptr)
      : exprs_(exprs), finish_(std::move(finish)) {}

  Rewriter& bind(VariableId variable, Index value);
  Rewriter& replace(ExprRef from, ExprRef to);

  ExprRef operator()(ExprRef expr);
  ExprList operator()(std::span<const ExprRef> list);
  Index operator()(const Index& index);
  Loop operator()(Loop loop);

 private:
  ExprRef rebuild(const Expr& expr);

  Exprs& exprs_;
  std::function<ExprRef(ExprRef)> finish_;
  absl::flat_hash_map<VariableId, Index> bindings_;
  absl::flat_hash_map<ExprRef, ExprRef> done_;
  bool has_replacements_ = false;
};

// Each subexpression once, operands first.
ExprList post_order(std::span<const ExprRef> roots);
// The lane variable that an index mentions outside its data, or null.
ir::AtomPtr lane_in(const Index& index);

}  // namespace lazuli::plan
