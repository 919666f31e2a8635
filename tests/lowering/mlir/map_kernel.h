// One elementwise op compiled on its own, so that a test chooses its lanes and target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/jit.h"
#include "lazuli/ir/op.h"
#include "lazuli/lowering/mlir/object.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::lowering {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Scalars = std::vector<Scalar>;

struct MapSpec {
  ir::Op op;
  DType dtype;
  int lanes = 8;
  std::optional<DType> converts_to;        // For convert and bitcast.
  std::optional<Scalar> constant_operand;  // Stands for the last operand.
  plan::Target target = host_target();

  DType operand_dtype(int i) const { return op == ir::Op::kSelect && i == 0 ? kBool : dtype; }
  DType result_dtype() const { return is_comparison(op) ? kBool : converts_to.value_or(dtype); }
};

class MapKernel {
 public:
  explicit MapKernel(MapSpec spec);

  // The columns are the operands, of equal lengths.
  Scalars operator()(const std::vector<Scalars>& columns) const;

 private:
  MapSpec spec_;
  driver::LoadedProgramPtr program_;
};

std::string assembly_of(const MapSpec& spec);

}  // namespace lazuli::lowering
