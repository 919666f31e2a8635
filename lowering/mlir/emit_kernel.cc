#include "lazuli/lowering/mlir/emit_kernel.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include "lazuli/lowering/mlir/elementwise.h"

namespace lazuli::lowering {
namespace {

namespace scf = mlir::scf;

class StatementEmitter {
 public:
  StatementEmitter(mlir::OpBuilder& builder, const plan::Workspace& workspace, const SymbolValues& symbols,
                   BufferAddresses buffers)
      : builder_(builder), workspace_(workspace), values_(builder, workspace, symbols, std::move(buffers)) {}

  void emit_loop(const ir::Index& variable, mlir::Value begin, mlir::Value end, int64_t step,
                 std::span<const plan::Carried> carried, const plan::Statements& body,
                 std::span<const plan::BufferId> kept = {}) {
    llvm::SmallVector<mlir::Value> state;
    for (const plan::Carried& one : carried) state.push_back(values_.value(one.initial, one.inside->width));
    const mlir::Value stride = values_.index(step);
    auto loop = make<scf::ForOp>(builder_, begin, end, stride, state, [](auto&&...) {});
    absl::flat_hash_set<plan::BufferId> staying = plan::stored_in(body);
    staying.insert(kept.begin(), kept.end());
    values_.enter(loop.getBody(), std::move(staying));
    values_.bind(variable, loop.getInductionVar());
    for (size_t i = 0; i < carried.size(); ++i) values_.bind(carried[i].inside, loop.getRegionIterArgs()[i]);
    emit(body);
    for (size_t i = 0; i < carried.size(); ++i)
      state[i] = values_.value(carried[i].next, carried[i].inside->width);
    make<scf::YieldOp>(builder_, state);
    values_.leave();
    for (size_t i = 0; i < carried.size(); ++i) values_.bind(carried[i].after, loop.getResult(i));
  }

  void emit_once(const ir::Index& variable, const ir::Index& value, const plan::Statements& body) {
    values_.bind(variable, values_.index(value));
    emit(body);
  }

 private:
  void emit(const plan::Statements& statements) {
    for (const plan::Statement& statement : statements) {
      std::visit([&](const auto& specific) { emit(specific); }, statement);
    }
  }

  void emit(const plan::For& loop) {
    if (loop.carried.empty() && loop.end - loop.begin == 1)
      return emit_once(loop.variable, loop.begin, loop.body);
    const mlir::Value begin = values_.index(loop.begin);
    emit_loop(loop.variable, begin, values_.index(loop.end), loop.step, loop.carried, loop.body, loop.kept);
  }

  void emit(const plan::If& branch) {
    const mlir::Value condition = values_.value(branch.condition, 1);
    auto op = make<scf::IfOp>(builder_, mlir::TypeRange(), condition, /*addThenBlock=*/true,
                              /*addElseBlock=*/false);
    values_.enter(op.thenBlock());
    emit(branch.body);
    make<scf::YieldOp>(builder_);
    values_.leave();
  }

  void emit(const plan::Store& store) {
    for (const plan::Write& write : store.writes) values_.value(write.value, write.value->width);
    for (const plan::Write& write : store.writes) values_.store(write);
  }

  void emit(const plan::Prefetch& hint) {
    constexpr int kRead = 0;
    constexpr int kFirstLevel = 3;
    constexpr int kSecondLevel = 2;
    constexpr int kData = 1;
    const mlir::Value address = values_.address(hint.buffer, hint.address);
    make<mlir::LLVM::Prefetch>(builder_, address, kRead, hint.is_soon ? kFirstLevel : kSecondLevel, kData);
  }

  void emit(const plan::SortRow& sort) {
    call_function(builder_, "lazuli_sort",
                  {values_.address(sort.keys, sort.row * sort.length),
                   values_.index(byte_width(workspace_.buffers[sort.keys].dtype)), values_.index(sort.length),
                   values_.index(sort.count), values_.address(sort.positions, sort.row * sort.count),
                   values_.address(sort.scratch, 0)});
  }

  mlir::OpBuilder& builder_;
  const plan::Workspace& workspace_;
  ValueEmitter values_;
};

}  // namespace

mlir::Value integer(mlir::OpBuilder& builder, int64_t value) { return emit_constant(builder, value, 1); }

mlir::Value word_at(mlir::OpBuilder& builder, mlir::Value pointer, int64_t number) {
  return advance(builder, pointer, builder.getI64Type(), integer(builder, number));
}

mlir::FlatSymbolRefAttr declare_function(mlir::OpBuilder& builder, llvm::StringRef name,
                                         mlir::TypeRange parameters) {
  auto module = builder.getInsertionBlock()->getParent()->getParentOfType<mlir::ModuleOp>();
  if (module.lookupSymbol(name) == nullptr) {
    auto at_top = mlir::OpBuilder::atBlockBegin(module.getBody());
    make<mlir::func::FuncOp>(at_top, name, builder.getFunctionType(parameters, {})).setPrivate();
  }
  return mlir::FlatSymbolRefAttr::get(builder.getContext(), name);
}

void call_function(mlir::OpBuilder& builder, llvm::StringRef name, mlir::ValueRange arguments) {
  make<mlir::func::CallOp>(builder, declare_function(builder, name, arguments.getTypes()), mlir::TypeRange(),
                           arguments);
}

mlir::Block* define_function(mlir::OpBuilder& builder, mlir::ModuleOp module, llvm::StringRef name,
                             mlir::TypeRange parameters, mlir::TypeRange results) {
  builder.setInsertionPointToEnd(module.getBody());
  mlir::Block* body =
      make<mlir::func::FuncOp>(builder, name, builder.getFunctionType(parameters, results)).addEntryBlock();
  builder.setInsertionPointToEnd(body);
  return body;
}

std::string kernel_name(int number) { return "lazuli_kernel" + std::to_string(number); }

void emit_tasks(mlir::OpBuilder& builder, const plan::Workspace& workspace, const plan::Kernel& kernel,
                const KernelInputs& inputs) {
  BufferAddresses buffers;
  for (size_t i = 0; i < kernel.arguments.size(); ++i) buffers[kernel.arguments[i]] = inputs.arguments[i];
  for (const auto& [buffer, offset] : kernel.scratch) {
    buffers[buffer] = advance(builder, inputs.scratch, builder.getI8Type(),
                              ValueEmitter(builder, workspace, inputs.symbols).index(offset));
  }
  StatementEmitter emitter(builder, workspace, inputs.symbols, std::move(buffers));
  if (kernel.tasks == 1) return emitter.emit_once(kernel.task, 0, kernel.body);
  emitter.emit_loop(kernel.task, inputs.first_task, inputs.end_task, 1, {}, kernel.body);
}

void define_kernel(mlir::ModuleOp module, const plan::Plan& plan, int number) {
  const plan::Kernel& kernel = plan.kernels[number];
  mlir::OpBuilder builder(module.getContext());
  const mlir::Type pointer = pointer_type(builder);
  const mlir::Type i64 = builder.getI64Type();
  mlir::Block* body = define_function(builder, module, kernel_name(number), {pointer, i64, i64, pointer});
  KernelInputs inputs{
      .scratch = body->getArgument(3), .first_task = body->getArgument(1), .end_task = body->getArgument(2)};
  int64_t word = 0;
  const auto next_word = [&](mlir::Type type) {
    return make<mlir::LLVM::LoadOp>(builder, type, word_at(builder, body->getArgument(0), word++));
  };
  while (inputs.arguments.size() < kernel.arguments.size()) inputs.arguments.push_back(next_word(pointer));
  for (const ir::Index& symbol : kernel.symbols) inputs.symbols[symbol.as_atom()->name] = next_word(i64);
  emit_tasks(builder, plan.workspace, kernel, inputs);
  make<mlir::func::ReturnOp>(builder);
}

}  // namespace lazuli::lowering
