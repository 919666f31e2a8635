#pragma once

#include <mlir/IR/Builders.h>

#include "lazuli/lowering/mlir/term.h"
#include "lazuli/lowering/plan/plan.h"

namespace lazuli::lowering {

using SymbolValues = absl::flat_hash_map<std::string, mlir::Value>;
using BufferAddresses = absl::flat_hash_map<plan::BufferId, mlir::Value>;

// A mapped file or a borrowed buffer may start at any byte.
inline constexpr unsigned kInputAlignment = 1;

// Emits a plan's expressions, each once, in the outermost open scope where its value is the same.
// The root scope is the end of the builder's block.
class ValueEmitter {
 public:
  ValueEmitter(mlir::OpBuilder& builder, const plan::Workspace& workspace, const SymbolValues& symbols,
               BufferAddresses buffers = {});

  // These leave the builder at the end of the innermost scope.
  mlir::Value value(plan::ExprRef expr, int width);
  mlir::Value index(const ir::Index& index);
  mlir::Value address(plan::BufferId buffer, const ir::Index& index);
  void store(const plan::Write& write);

  // `block` belongs to the last op of the innermost scope. Loads of `stored` stay inside it; all loads do
  // if that is not given.
  void enter(mlir::Block* block, std::optional<absl::flat_hash_set<plan::BufferId>> stored = std::nullopt);
  void leave();
  void bind(const ir::Index& variable, mlir::Value value);
  void bind(plan::ExprRef carried, mlir::Value value);

 private:
  struct Placed {
    mlir::Value value;
    size_t scope = 0;
  };
  // An index in 64 bits (width 1), or in vector lanes of `bits`; a pointer, for a buffer.
  using IndexKey = std::tuple<ir::Index, int, int, plan::BufferId>;

  struct Scope {
    mlir::Block* block;
    std::optional<absl::flat_hash_set<plan::BufferId>> stored;
    std::vector<std::pair<plan::ExprRef, int>> exprs;
    std::vector<IndexKey> indices;
  };

  void move_to(size_t scope);
  mlir::Value finish(const Placed& placed);
  Term term(const Placed& placed) { return {builder_, placed.value}; }
  Placed remember(IndexKey key, absl::FunctionRef<Placed()> make);

  Placed expr_at(plan::ExprRef expr, int width);
  Placed compute(const plan::Expr& expr);
  Placed compute_from_index(const plan::Expr& expr);
  Placed broadcast(const Placed& scalar, int width);

  Placed index_at(const ir::Index& index, int width = 1, int bits = 64);
  Placed sum_at(const ir::Index& index, int width, int bits);
  Placed atom_at(const ir::AtomPtr& atom, int width, int bits);
  Placed integer_at(int64_t value, int width, int bits);
  Placed lane_numbers(int width, int bits);
  Placed lane_mask(const ir::Atom& lane);
  bool has_lanes(const ir::Index& index) const;

  Placed pointer_at(plan::BufferId buffer, const ir::Index& index);
  std::vector<Placed> lane_pointers(plan::BufferId buffer, const ir::Index& address, int width, size_t scope);
  Placed load(const plan::Expr& expr);

  mlir::OpBuilder& builder_;
  const plan::Workspace& workspace_;
  const SymbolValues& symbols_;
  BufferAddresses buffers_;
  std::vector<Scope> scopes_;
  absl::flat_hash_map<plan::VariableId, Placed> variables_;
  absl::flat_hash_map<std::pair<plan::ExprRef, int>, Placed> exprs_;
  absl::flat_hash_map<IndexKey, Placed> indices_;
};

// The scalar type if `width` is 1.
mlir::Type with_lanes(mlir::Type element, int width);

// Makes an op at the builder's insertion point.
template <typename MlirOp, typename... Arguments>
MlirOp make(mlir::OpBuilder& builder, Arguments&&... arguments) {
  return MlirOp::create(builder, builder.getUnknownLoc(), std::forward<Arguments>(arguments)...);
}

mlir::Type pointer_type(mlir::Builder& builder);
mlir::Value advance(mlir::OpBuilder& builder, mlir::Value pointer, mlir::Type element, mlir::Value count);

}  // namespace lazuli::lowering
