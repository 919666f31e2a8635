#include "lazuli/lowering/mlir/library_math.h"

#include <absl/strings/str_format.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <algorithm>
#include <numbers>
#include <string>

#include "lazuli/lowering/mlir/targets.h"

namespace lazuli::lowering {
namespace {

using ir::Op;
namespace llvm_ir = mlir::LLVM;

constexpr int kLeastVectorBytes = 16;

struct Routine {
  std::string name;
  int tenths_of_ulp = 10;  // The error bound, which is part of the routine's symbol.
};

Routine routine_for(Op op) {
  switch (op) {
    case Op::kSin:
    case Op::kCos:
    case Op::kTan:
    case Op::kLog:
    case Op::kTanh:
    case Op::kAsin:
    case Op::kAcos:
    case Op::kAtan:
    case Op::kAtan2:
      return {std::string(ir::info(op).name), 35};
    case Op::kErfc:
      return {"erfc", 15};
    default:
      return {std::string(ir::info(op).name)};
  }
}

// The "finz" and "cinz" routines give a lane the same bits whatever the width and the other lanes hold.
std::string symbol_of(const plan::Target& target, const Routine& routine, int element_bytes, int lanes) {
  const int bytes = element_bytes * lanes;
  std::string isa = "advsimd";
  if (target.is_x86() && register_bytes(target) == kLeastVectorBytes) {
    isa = "sse2";
  } else if (target.is_x86()) {
    isa = bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : "avx2128";
  }
  return absl::StrFormat("Sleef_%s_%s%c%d_u%d%s", isa == "sse2" ? "cinz" : "finz", routine.name,
                         element_bytes == 4 ? 'f' : 'd', lanes, routine.tenths_of_ulp, isa);
}

llvm_ir::LLVMFuncOp declare(mlir::OpBuilder& builder, const std::string& symbol, mlir::Type type,
                            size_t arity) {
  auto module = builder.getInsertionBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  if (auto known = module.lookupSymbol<llvm_ir::LLVMFuncOp>(symbol)) return known;
  auto at_top = mlir::OpBuilder::atBlockBegin(module.getBody());
  const llvm::SmallVector<mlir::Type, 2> parameters(arity, type);
  auto function = llvm_ir::LLVMFuncOp::create(at_top, builder.getUnknownLoc(), symbol,
                                              llvm_ir::LLVMFunctionType::get(type, parameters));
  function.setNoUnwind(true);
  function.setWillReturn(true);
  return function;
}

// `count` lanes of x from `first` on, starting over at its end.
Term take_lanes(Term x, int first, int count) {
  if (count == x.lanes()) return x;
  if (x.lanes() == 1) {
    return x.make<mlir::vector::BroadcastOp>(mlir::VectorType::get({count}, x.element_type()), x.value());
  }
  if (count == 1) return x.make<mlir::vector::ExtractOp>(x.value(), int64_t{first});
  llvm::SmallVector<int64_t> lanes;
  for (int i = 0; i < count; ++i) lanes.push_back((first + i) % x.lanes());
  return x.make<mlir::vector::ShuffleOp>(x.value(), x.value(), llvm::ArrayRef(lanes));
}

// The parts have equal lanes, and their number is a power of two.
Term join_lanes(llvm::ArrayRef<Term> parts) {
  if (parts.size() == 1) return parts[0];
  const Term low = join_lanes(parts.take_front(parts.size() / 2));
  const Term high = join_lanes(parts.drop_front(parts.size() / 2));
  const auto lanes = llvm::to_vector(llvm::seq<int64_t>(2 * low.lanes()));
  return low.make<mlir::vector::ShuffleOp>(low.value(), high.value(), llvm::ArrayRef(lanes));
}

// Splits or pads the operands to the width of a register.
Term call(const plan::Target& target, Op op, llvm::ArrayRef<Term> operands) {
  const Term& x = operands[0];
  mlir::OpBuilder& builder = x.builder();
  const int element_bytes = x.width() / 8;
  const int lanes =
      std::clamp(x.lanes() * element_bytes, kLeastVectorBytes, register_bytes(target)) / element_bytes;
  auto function = declare(builder, symbol_of(target, routine_for(op), element_bytes, lanes),
                          mlir::VectorType::get({lanes}, x.element_type()), operands.size());
  llvm::SmallVector<Term> parts;
  for (int first = 0; first < x.lanes(); first += lanes) {
    llvm::SmallVector<mlir::Value, 2> arguments;
    for (const Term& operand : operands) arguments.push_back(take_lanes(operand, first, lanes).value());
    auto result = llvm_ir::CallOp::create(builder, builder.getUnknownLoc(), function, arguments);
    parts.emplace_back(builder, result.getResult());
  }
  return take_lanes(join_lanes(parts), 0, x.lanes());
}

// SLEEF's sinh and cosh overflow before their results do. For large x, both are 2 f(x / 2) |f(x / 2)|.
Term hyperbolic(const plan::Target& target, Op op, Term x) {
  const Term is_large = abs(x) > 80;
  const Term y = call(target, op, select(is_large, x * 0.5, x));
  const Term doubled = y + y;
  return select(is_large, doubled * abs(y), y);
}

// So do its asinh, acosh and log1p. For large x each is log(growth x), hence 2 f(sqrt(x / growth)).
Term logarithmic(const plan::Target& target, Op op, Term x, double growth) {
  const Term is_large = x > (x.width() == 32 ? 0x1p40 : 0x1p120);
  const Term y = call(target, op, select(is_large, sqrt(x * (1 / growth)), x));
  return select(is_large, y + y, y);
}

// And its lgamma. For large x, the duplication formula gives 2 lgamma(x / 2) + x ln(2).
Term log_gamma(const plan::Target& target, Term x) {
  const Term is_large = x > 0x1p100;
  const Term y = call(target, Op::kLgamma, select(is_large, x * 0.5, x));
  return select(is_large, fma(x, std::numbers::ln2, y + y), y);
}

}  // namespace

Term emit_library_math(const plan::Target& target, Op op, llvm::ArrayRef<Term> operands) {
  const Term x = operands[0];
  switch (op) {
    case Op::kSinh:
    case Op::kCosh:
      return hyperbolic(target, op, x);
    case Op::kAsinh:
      return add_sign_of(x, logarithmic(target, op, abs(x), 2));
    case Op::kAcosh:
      return logarithmic(target, op, x, 2);
    case Op::kLog1p:
      return logarithmic(target, op, x, 1);
    case Op::kLgamma:
      return log_gamma(target, x);
    case Op::kLogistic: {
      const Term decay = call(target, Op::kExp, -abs(x));
      const Term numerator = select(x >= 0.0, 1, decay);
      return numerator / (decay + 1);
    }
    default:
      return call(target, op, operands);
  }
}

}  // namespace lazuli::lowering
