// The driver: the code that places buffers, calls kernels, and runs loops and branches.
#include "lazuli/lowering/mlir/emit.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include <algorithm>
#include <cstddef>

#include "lazuli/lowering/mlir/elementwise.h"
#include "lazuli/lowering/mlir/emit_kernel.h"

namespace lazuli::lowering {
namespace {

namespace LLVM = mlir::LLVM;
namespace scf = mlir::scf;
using Home = plan::BufferInfo::Home;
using plan::Step;

constexpr int kAlignment = 64;
constexpr int kLongestRun = 64;

SymbolValues load_symbols(mlir::OpBuilder& builder, const plan::Plan& plan, mlir::Value list) {
  SymbolValues symbols;
  for (int64_t i = 0; i < std::ssize(plan.symbols); ++i) {
    symbols[plan.symbols[i].as_atom()->name] =
        make<LLVM::LoadOp>(builder, builder.getI64Type(), word_at(builder, list, i));
  }
  return symbols;
}

void define_sizes(mlir::ModuleOp module, const plan::Plan& plan) {
  mlir::OpBuilder builder(module.getContext());
  mlir::Block* body =
      define_function(builder, module, kSizesName, {pointer_type(builder), pointer_type(builder)});
  const SymbolValues symbols = load_symbols(builder, plan, body->getArgument(0));
  ir::Shape sizes = {plan.arena_bytes, plan.scratch_bytes};
  for (const plan::BufferId result : plan.main.results)
    sizes.push_back(plan.workspace.buffers[result].bytes());
  ValueEmitter values(builder, plan.workspace, symbols);
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const mlir::Value size = values.index(sizes[i]);
    make<LLVM::StoreOp>(builder, size, word_at(builder, body->getArgument(1), i));
  }
  make<mlir::func::ReturnOp>(builder);
}

bool can_fail(const Step& step) {
  return step.kind == Step::Kind::kCheck || std::ranges::any_of(step.blocks, [](const plan::Block& block) {
           return std::ranges::any_of(block.steps, can_fail);
         });
}

class EntryEmitter {
 public:
  EntryEmitter(mlir::ModuleOp module, const plan::Plan& plan)
      : module_(module), plan_(plan), builder_(module.getContext()) {
    entry_ = define_function(builder_, module, kEntryName, {pointer_}, {i64_});
    symbols_ = load_symbols(builder_, plan, field(offsetof(Call, symbols), pointer_));
    symbols_[plan::thread_count().as_atom()->name] = field(offsetof(Call, threads), i64_);
    size_t most_words = 1;
    for (const plan::Kernel& kernel : plan.kernels)
      most_words = std::max(most_words, kernel.arguments.size() + kernel.symbols.size());
    words_ = allocate(i64_, static_cast<int64_t>(most_words));
    for (mlir::Value* counter : {&status_, &kernels_run_, &bytes_copied_}) {
      *counter = allocate(i64_, 1);
      make<LLVM::StoreOp>(builder_, integer(builder_, 0), *counter);
    }
    emit_block(plan.main);
    increase(field_address(offsetof(Call, kernels_run)), read(kernels_run_).value());
    increase(field_address(offsetof(Call, bytes_copied)), read(bytes_copied_).value());
    make<mlir::func::ReturnOp>(builder_, read(status_).value());
  }

 private:
  mlir::Value field_address(size_t offset) {
    return word_at(builder_, entry_->getArgument(0), static_cast<int64_t>(offset / 8));
  }
  mlir::Value field(size_t offset, mlir::Type type) { return read_fixed(field_address(offset), type); }
  Term read(mlir::Value address) { return {builder_, make<LLVM::LoadOp>(builder_, i64_, address)}; }
  mlir::Value index(const ir::Index& value) {
    return ValueEmitter(builder_, plan_.workspace, symbols_).index(value);
  }

  // For memory that stays the same during the run.
  mlir::Value read_fixed(mlir::Value address, mlir::Type type) {
    auto load = make<LLVM::LoadOp>(builder_, type, address);
    load.setInvariant(true);
    return load;
  }

  void increase(mlir::Value address, mlir::Value amount) {
    make<LLVM::StoreOp>(builder_, (read(address) + Term(builder_, amount)).value(), address);
  }

  mlir::Value allocate(mlir::Type element, int64_t count) {
    auto at_top = mlir::OpBuilder::atBlockBegin(entry_);
    return make<LLVM::AllocaOp>(at_top, pointer_, element, integer(at_top, count));
  }

  mlir::Value constant_address(plan::BufferId buffer) {
    const std::string name = "lazuli_constant" + std::to_string(buffer);
    if (constants_.insert(buffer).second) {
      const Array& literal = plan_.workspace.buffers[buffer].literal;
      std::string bytes(reinterpret_cast<const char*>(literal.buffer.data()), literal.byte_count());
      bytes.resize(std::max<size_t>(bytes.size(), kAlignment));
      auto at_top = mlir::OpBuilder::atBlockBegin(module_.getBody());
      make<LLVM::GlobalOp>(at_top, LLVM::LLVMArrayType::get(builder_.getI8Type(), bytes.size()),
                           /*isConstant=*/true, LLVM::Linkage::Private, name, builder_.getStringAttr(bytes),
                           kAlignment);
    }
    return make<LLVM::AddressOfOp>(builder_, pointer_, name);
  }

  mlir::Value address_of(plan::BufferId buffer) {
    while (!moved_.contains(buffer) && plan_.workspace.buffers[buffer].host >= 0)
      buffer = plan_.workspace.buffers[buffer].host;
    if (moved_.contains(buffer)) return moved_[buffer];
    const plan::BufferInfo& info = plan_.workspace.buffers[buffer];
    if (info.home == Home::kConstant) return constant_address(buffer);
    if (info.home == Home::kTemporary)
      return advance(builder_, field(offsetof(Call, arena), pointer_), builder_.getI8Type(),
                     index(info.offset));
    if (info.home == Home::kLocal) {
      mlir::Value& local = locals_[buffer];
      if (!local)
        local = allocate(storage_type(builder_, info.dtype), std::max<int64_t>(info.elements.constant(), 1));
      return local;
    }
    const int64_t word = info.number + (info.home == Home::kOutput ? plan_.inputs : 0);
    return read_fixed(word_at(builder_, field(offsetof(Call, buffers), pointer_), word), pointer_);
  }

  mlir::Value address_of(const Step::Argument& argument) {
    const mlir::Value start = address_of(argument.buffer);
    if (argument.shift == 0) return start;
    const mlir::Type element = storage_type(builder_, plan_.workspace.buffers[argument.buffer].dtype);
    return advance(builder_, start, element, integer(builder_, argument.shift));
  }

  // An integer or bool scalar, in 64 bits.
  Term scalar_in(plan::BufferId buffer) {
    const DType dtype = plan_.workspace.buffers[buffer].dtype;
    const Term stored(builder_, make<LLVM::LoadOp>(builder_, storage_type(builder_, dtype),
                                                   address_of(buffer), kInputAlignment));
    return stored.resize_integer(64, is_signed(dtype));
  }

  Term no_failure() { return read(status_) == 0.0; }

  void emit_if(Term condition, absl::FunctionRef<void()> emit_body) {
    auto branch = make<scf::IfOp>(builder_, mlir::TypeRange(), condition.value(), /*addThenBlock=*/true,
                                  /*addElseBlock=*/false);
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    builder_.setInsertionPointToEnd(branch.thenBlock());
    emit_body();
    make<scf::YieldOp>(builder_);
  }

  // It is true, but LLVM cannot know.
  Term opaque_truth() {
    auto threads = make<LLVM::LoadOp>(builder_, i64_, field_address(offsetof(Call, threads)));
    threads.setVolatile_(true);
    return Term(builder_, threads) != 0.0;
  }

  // All that follows a step that can fail runs only if none has. A long run of steps is cut too, since LLVM's
  // time is quadratic in the length of a basic block.
  void emit_block(const plan::Block& block) {
    auto step = block.steps.begin();
    const auto emit_run = [&] {
      for (int count = 0; step != block.steps.end() && count < kLongestRun; ++count) {
        emit_step(*step);
        if (can_fail(*step++)) return;
      }
    };
    emit_run();
    while (step != block.steps.end())
      emit_if(can_fail(step[-1]) ? no_failure() : no_failure() & opaque_truth(), emit_run);
  }

  void emit_step(const Step& step) {
    switch (step.kind) {
      case Step::Kind::kKernel:
      case Step::Kind::kSort:
        return plan_.times_kernels ? emit_timed_call(step) : emit_call(step);
      case Step::Kind::kWhile:
        return emit_while(step);
      case Step::Kind::kCase:
        return emit_case(step);
      case Step::Kind::kCheck:
        return emit_check(step);
    }
  }

  void emit_call(const Step& step) {
    const plan::Kernel& kernel = plan_.kernels[step.number];
    increase(kernels_run_, integer(builder_, 1));
    if (step.bytes_copied != 0) increase(bytes_copied_, index(step.bytes_copied));
    KernelInputs inputs{.symbols = symbols_,
                        .scratch = field(offsetof(Call, scratch), pointer_),
                        .first_task = integer(builder_, 0),
                        .end_task = index(kernel.tasks)};
    for (const Step::Argument& argument : step.arguments) inputs.arguments.push_back(address_of(argument));
    if (kernel.module < 0) return emit_tasks(builder_, plan_.workspace, kernel, inputs);

    for (const ir::Index& symbol : kernel.symbols)
      inputs.arguments.push_back(symbols_.at(symbol.as_atom()->name));
    // Volatile, since LLVM's attempts to merge and reorder these stores take quadratic time.
    for (int64_t i = 0; i < std::ssize(inputs.arguments); ++i)
      make<LLVM::StoreOp>(builder_, inputs.arguments[i], word_at(builder_, words_, i)).setVolatile_(true);
    const std::string name = kernel_name(step.number);
    if (!kernel.is_parallel)
      return call_function(builder_, name, {words_, inputs.first_task, inputs.end_task, inputs.scratch});
    const mlir::FunctionType type = builder_.getFunctionType({pointer_, i64_, i64_, pointer_}, {});
    const mlir::Value function =
        make<mlir::func::ConstantOp>(builder_, type, declare_function(builder_, name, type.getInputs()));
    call_function(builder_, "lazuli_parallel_for",
                  {entry_->getArgument(0), function, words_, inputs.end_task, index(kernel.cycles)});
  }

  void emit_timed_call(const Step& step) {
    call_function(builder_, "lazuli_begin_kernel", {});
    emit_call(step);
    call_function(builder_, "lazuli_end_kernel", {integer(builder_, step.number)});
  }

  void emit_while(const Step& step) {
    std::vector<plan::BufferId> traded;
    llvm::SmallVector<mlir::Value> homes;
    for (const auto& [current, next] : step.blocks[1].swaps) traded.insert(traded.end(), {current, next});
    for (const plan::BufferId buffer : traded) homes.push_back(address_of(buffer));
    const llvm::SmallVector<mlir::Type> types(homes.size(), pointer_);
    auto loop = make<scf::WhileOp>(builder_, types, homes);
    const auto emit_region = [&](mlir::Region& region, const plan::Block& block) {
      const llvm::SmallVector<mlir::Location> locations(types.size(), builder_.getUnknownLoc());
      const auto places = builder_.createBlock(&region, {}, types, locations)->getArguments();
      for (size_t i = 0; i < traded.size(); ++i) moved_[traded[i]] = places[i];
      emit_block(block);
      return llvm::SmallVector<mlir::Value>(places.begin(), places.end());
    };
    llvm::SmallVector<mlir::Value> places = emit_region(loop.getBefore(), step.blocks[0]);
    const Term goes_on = (scalar_in(step.blocks[0].results.front()) != 0.0) & no_failure();
    make<scf::ConditionOp>(builder_, goes_on.value(), places);
    places = emit_region(loop.getAfter(), step.blocks[1]);
    for (size_t i = 0; i < places.size(); i += 2) std::swap(places[i], places[i + 1]);
    make<scf::YieldOp>(builder_, places);

    builder_.setInsertionPointAfter(loop);
    for (const plan::BufferId buffer : traded) moved_.erase(buffer);
    for (size_t i = 0; i < traded.size(); i += 2) {
      const mlir::Value is_away =
          make<LLVM::ICmpOp>(builder_, LLVM::ICmpPredicate::ne, loop.getResult(i), homes[i]);
      emit_if({builder_, is_away}, [&] {
        const mlir::Value bytes = index(plan_.workspace.buffers[traded[i]].bytes());
        make<LLVM::MemcpyOp>(builder_, homes[i], loop.getResult(i), bytes, /*isVolatile=*/false);
        increase(bytes_copied_, bytes);
      });
    }
  }

  void emit_case(const Step& step) {
    const Term last(builder_, integer(builder_, std::ssize(step.blocks) - 1));
    const Term chosen = scalar_in(step.operands.front()).apply<mlir::arith::MinUIOp>(last);
    for (size_t i = 0; i < step.blocks.size(); ++i)
      emit_if(chosen == static_cast<double>(i), [&] { emit_block(step.blocks[i]); });
  }

  void emit_check(const Step& step) {
    emit_if((scalar_in(step.operands.front()) != 0.0) & no_failure(), [&] {
      make<LLVM::StoreOp>(builder_, integer(builder_, step.number + 1), status_);
      for (size_t i = 1; i < step.operands.size(); ++i) {
        make<LLVM::StoreOp>(builder_, scalar_in(step.operands[i]).value(),
                            field_address(offsetof(Call, check_details) + 8 * (i - 1)));
      }
    });
  }

  mlir::ModuleOp module_;
  const plan::Plan& plan_;
  mlir::OpBuilder builder_;
  mlir::Type pointer_ = pointer_type(builder_);
  mlir::Type i64_ = builder_.getI64Type();
  mlir::Block* entry_ = nullptr;
  SymbolValues symbols_;
  BufferAddresses locals_;
  BufferAddresses moved_;  // The buffers that the open loops swap.
  absl::flat_hash_set<plan::BufferId> constants_;
  mlir::Value words_;  // The arguments of the kernel being called.
  mlir::Value status_;
  mlir::Value kernels_run_;
  mlir::Value bytes_copied_;
};

}  // namespace

int module_count(const plan::Plan& plan) { return plan.modules; }

mlir::OwningOpRef<mlir::ModuleOp> emit_module(const plan::Plan& plan, int number,
                                              mlir::MLIRContext& context) {
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  for (int kernel = 0; kernel < std::ssize(plan.kernels); ++kernel) {
    if (plan.kernels[kernel].module == number) define_kernel(*module, plan, kernel);
  }
  if (number == 0) {
    define_sizes(*module, plan);
    const EntryEmitter entry(*module, plan);
  }
  return module;
}

}  // namespace lazuli::lowering
