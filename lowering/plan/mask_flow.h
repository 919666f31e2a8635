// What becomes of masked columns in the stages of a kernel.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

struct MaskFlow {
  // A finite mask gives no weight only in rows whose peak lies far above it.
  struct Premise {
    size_t stage;   // The first to rely on it.
    ExprRef holds;  // In terms of that stage's shared loops.

    friend bool operator==(const Premise&, const Premise&) = default;
  };

  absl::flat_hash_set<VariableId> columns;  // The loops that can skip the masked columns.
  std::optional<Premise> premise;

  friend bool operator==(const MaskFlow&, const MaskFlow&) = default;
};

// `stages[first]` computes what its masked columns hold. Nothing unless they end as the zero weights of a
// product, and no stage needs them.
std::optional<MaskFlow> follow_mask(Workspace& workspace, std::span<const Stage> stages, size_t first,
                                    size_t shared_loops);

}  // namespace lazuli::plan
