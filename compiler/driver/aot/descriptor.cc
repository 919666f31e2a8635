#include "lazuli/compiler/driver/aot/descriptor.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "lazuli/ir/builder.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/lowering/mlir/backend.h"
#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/runtime/model_layout.h"
#include "lazuli/runtime/status.h"

namespace lazuli::aot {
namespace {

using Operation = LazuliModel::Operation;
using Words = std::vector<llvm::Constant*>;

// Each result is zeros of its type, so that the file shows nothing of the computation.
absl::StatusOr<std::string> saved_signature(const ir::Graph& graph) {
  ir::Builder builder;
  std::vector<ir::Output> outputs;
  for (const ir::Output& output : graph.outputs())
    outputs.push_back({builder.full(0, output.value.type()).value(), output.name});
  LAZULI_RETURN_IF_ERROR(builder.status());
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr signature,
                          ir::Graph::make({graph.parameters().begin(), graph.parameters().end()}, outputs,
                                          {graph.assertions().begin(), graph.assertions().end()}));
  return ir::to_bytes(*signature);
}

class DescriptorWriter {
 public:
  DescriptorWriter(const Interface& interface, llvm::Module& module)
      : interface_(interface), module_(module), builder_(module.getContext()) {}

  llvm::GlobalVariable* define_model(const ProgramInfo& info, bool is_parallel, CpuFeatures features,
                                     const std::string& signature) {
    Words words = {
        number(LazuliModel::kVersion), text(interface_.name),     number(static_cast<int64_t>(features)),
        number(is_parallel),           number(info.kernel_count), function(kEntryName),
        function(kSizesName)};
    add_list<LazuliModel::Size>(words, sizes());
    add_list<LazuliModel::Condition>(words, conditions());
    add_list<LazuliModel::Port>(words, ports());
    words.push_back(number(std::ssize(interface_.graph->parameters())));
    add_list<LazuliModel::Output>(words, outputs(info));
    add_list<const char*>(words, checks(info));
    words.insert(words.end(), {text(signature), number(std::ssize(signature))});

    llvm::GlobalVariable* model = table(words);
    model->setName(interface_.model_symbol());
    model->setLinkage(llvm::GlobalValue::ExternalLinkage);
    return model;
  }

  // Both put their parameters in lists, for the runtime's function of the same purpose.
  void define_functions(llvm::GlobalVariable* model) {
    llvm::Type* const pointer = builder_.getPtrTy();
    const size_t size_count = interface_.size_identifiers.size();
    std::vector<llvm::Type*> parameters(size_count, builder_.getInt64Ty());
    std::vector<llvm::Value*> arguments =
        begin_function(interface_.scratch_symbol(), builder_.getInt64Ty(), parameters);
    return_call("lazuli_scratch_bytes", {model, on_stack(arguments)});

    parameters.insert(parameters.begin(), pointer);
    parameters.insert(parameters.end(), interface_.ports.size(), pointer);
    arguments = begin_function(interface_.run_symbol(), builder_.getInt32Ty(), parameters);
    const llvm::ArrayRef<llvm::Value*> lists = llvm::ArrayRef(arguments).drop_front();
    return_call("lazuli_run", {model, arguments.front(), on_stack(lists.take_front(size_count)),
                               on_stack(lists.drop_front(size_count))});
  }

 private:
  llvm::Constant* number(int64_t value) { return builder_.getInt64(value); }
  llvm::Constant* number(Operation operation) { return number(static_cast<int64_t>(operation)); }

  llvm::GlobalVariable* global(llvm::Constant* value) {
    return new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }
  llvm::Constant* text(const std::string& bytes) {
    return global(llvm::ConstantDataArray::getString(module_.getContext(), bytes));
  }
  llvm::GlobalVariable* table(const Words& words) {
    return global(llvm::ConstantStruct::getAnon(module_.getContext(), words));
  }
  // Only its address is taken, so its type does not matter.
  llvm::Constant* function(const char* name) {
    return llvm::cast<llvm::Constant>(module_.getOrInsertFunction(name, builder_.getVoidTy()).getCallee());
  }

  template <typename Item>
  void add_list(Words& words, const Words& items) {
    words.insert(words.end(), {table(items), number(items.size() * sizeof(int64_t) / sizeof(Item))});
  }

  void encode(const ir::Atom& atom, Words& words) {
    using Kind = ir::Atom::Kind;
    if (atom.is_leaf()) {
      words.insert(words.end(), {number(Operation::kSize), number(interface_.size_number(atom))});
      return;
    }
    const Operation extremum = atom.kind == Kind::kMin ? Operation::kMin : Operation::kMax;
    words.push_back(number(atom.kind == Kind::kFloorDiv ? Operation::kFloorDivide : extremum));
    encode(atom.first, words);
    encode(atom.second, words);
  }

  void encode(const ir::Index& index, Words& words) {
    words.insert(words.end(), index.terms().size(), number(Operation::kAdd));
    words.insert(words.end(), {number(Operation::kConstant), number(index.constant())});
    for (const ir::Term& term : index.terms()) {
      words.insert(words.end(), term.factors.size(), number(Operation::kMultiply));
      words.insert(words.end(), {number(Operation::kConstant), number(term.coefficient)});
      for (const ir::AtomPtr& factor : term.factors) encode(*factor, words);
    }
  }

  llvm::Constant* formula(const ir::Index& index) {
    Words words;
    encode(index, words);
    return table(words);
  }

  Words sizes() {
    Words words;
    for (const ir::Index& symbol : interface_.graph->symbols()) {
      const ir::Atom& atom = *symbol.as_atom();
      words.insert(words.end(), {text(atom.name), number(atom.lower_bound), number(atom.upper_bound)});
    }
    return words;
  }

  Words conditions() {
    Words words;
    for (const auto& [slack, message] : interface_.conditions)
      words.insert(words.end(), {formula(slack), text(message)});
    return words;
  }

  Words ports() {
    Words words;
    for (const Port& port : interface_.ports) {
      const ir::Type& type = port.value.type();
      words.insert(words.end(),
                   {text(port.identifier), number(byte_width(type.dtype)), formula(type.element_count()),
                    port.size ? formula(*port.size) : number(0), number(port.role != Port::Role::kInput)});
    }
    return words;
  }

  Words outputs(const ProgramInfo& info) {
    Words words;
    for (size_t i = 0; i < interface_.output_ports.size(); ++i)
      words.insert(words.end(), {number(interface_.output_ports[i]), number(info.reused_inputs[i])});
    return words;
  }

  Words checks(const ProgramInfo& info) {
    Words words;
    for (const ProgramInfo::Check& check : info.checks) words.push_back(text(check.message));
    return words;
  }

  // Moves the builder into a new function, and returns its arguments.
  std::vector<llvm::Value*> begin_function(const std::string& name, llvm::Type* result,
                                           llvm::ArrayRef<llvm::Type*> parameters) {
    auto* made = llvm::Function::Create(llvm::FunctionType::get(result, parameters, /*isVarArg=*/false),
                                        llvm::GlobalValue::ExternalLinkage, name, module_);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", made));
    std::vector<llvm::Value*> arguments;
    for (llvm::Argument& argument : made->args()) arguments.push_back(&argument);
    return arguments;
  }

  llvm::Value* on_stack(llvm::ArrayRef<llvm::Value*> words) {
    llvm::Value* const list = builder_.CreateAlloca(builder_.getInt64Ty(), number(std::ssize(words)));
    // Volatile, since LLVM's attempts to reorder these stores take quadratic time.
    for (size_t i = 0; i < words.size(); ++i)
      builder_.CreateStore(words[i], builder_.CreateConstGEP1_64(builder_.getInt64Ty(), list, i),
                           /*isVolatile=*/true);
    return list;
  }

  void return_call(const char* name, llvm::ArrayRef<llvm::Value*> pointers) {
    const std::vector<llvm::Type*> parameters(pointers.size(), builder_.getPtrTy());
    auto* type =
        llvm::FunctionType::get(builder_.getCurrentFunctionReturnType(), parameters, /*isVarArg=*/false);
    builder_.CreateRet(builder_.CreateCall(module_.getOrInsertFunction(name, type), pointers));
  }

  const Interface& interface_;
  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

absl::StatusOr<std::string> compile_descriptor(const Interface& interface, const ProgramInfo& info,
                                               bool is_parallel, const plan::Target& target) {
  LAZULI_ASSIGN_OR_RETURN(const std::string signature, saved_signature(*interface.graph));
  plan::Target baseline = target;
  baseline.features.clear();
  LAZULI_ASSIGN_OR_RETURN(const auto backend, lowering::Backend::make(baseline));

  llvm::LLVMContext context;
  llvm::Module module(interface.name, context);
  DescriptorWriter writer(interface, module);
  writer.define_functions(writer.define_model(info, is_parallel, lowering::features_of(target), signature));
  backend->optimize(module);
  return backend->emit(module, lowering::Backend::Format::kObject);
}

}  // namespace lazuli::aot
