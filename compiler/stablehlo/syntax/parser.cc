#include "lazuli/compiler/stablehlo/syntax/parser.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Operation.h>

#include "lazuli/compiler/stablehlo/syntax/dialects.h"
#include "lazuli/compiler/stablehlo/syntax/plain_data.h"
#include "lazuli/runtime/status.h"

namespace lazuli::stablehlo {
namespace {

using llvm::dyn_cast;
using llvm::dyn_cast_if_present;

std::string message_of(const mlir::Diagnostic& diagnostic) {
  using Kind = mlir::DiagnosticArgument::DiagnosticArgumentKind;
  std::string message;
  llvm::raw_string_ostream stream(message);
  for (const mlir::DiagnosticArgument& argument : diagnostic.getArguments()) {
    if (argument.getKind() == Kind::Type) {
      stream << "'" << text_of(argument.getAsType()) << "'";
    } else if (argument.getKind() == Kind::Attribute) {
      stream << text_of(argument.getAsAttribute());
    } else {
      stream << argument;
    }
  }
  return message;
}

// Copies MLIR's operations into plain data.
class Importer {
 public:
  Importer(const Source& source, const llvm::SourceMgr& buffers, const mlir::AsmParserState& state)
      : source_(source), buffers_(buffers), state_(state) {}

  absl::Status import_functions(mlir::Block& block, Module& module) {
    for (mlir::Operation& op : block) {
      const llvm::StringRef name = op.getName().getStringRef();
      const bool has_body = op.getNumRegions() == 1 && !op.getRegion(0).empty();
      if (name == "builtin.module" && has_body) {
        LAZULI_RETURN_IF_ERROR(import_functions(op.getRegion(0).front(), module));
      } else if (name == "func.func" && has_body) {
        LAZULI_ASSIGN_OR_RETURN(Function function, import_function(op));
        if (!module.function_numbers.emplace(function.name, module.functions.size()).second) {
          return error(op, "the function @" + function.name + " is defined twice");
        }
        module.functions.push_back(std::move(function));
      }
    }
    return absl::OkStatus();
  }

 private:
  // An op that a short form implies has the position of its parent.
  Position position_of(mlir::Operation& op) const {
    for (mlir::Operation* at = &op; at != nullptr; at = at->getParentOp()) {
      if (const auto* const definition = state_.getOpDef(at)) {
        const auto [line, column] = buffers_.getLineAndColumn(definition->loc.Start);
        return {line, column};
      }
    }
    return {};
  }

  absl::Status error(mlir::Operation& op, const std::string& message) const {
    return source_.error(position_of(op), message);
  }

  static std::vector<Attributes> import_attribute_list(mlir::Attribute list, size_t count) {
    std::vector<Attributes> result;
    if (const auto elements = dyn_cast_if_present<mlir::ArrayAttr>(list)) {
      for (const mlir::Attribute element : elements) result.push_back(flatten(element));
    }
    result.resize(count);
    return result;
  }

  absl::StatusOr<Function> import_function(mlir::Operation& op) {
    const mlir::DictionaryAttr attributes = op.getAttrDictionary();
    const auto text = [&](const char* name) {
      const auto value = attributes.getAs<mlir::StringAttr>(name);
      return value ? value.str() : "";
    };
    ids_.clear();
    types_.clear();
    Function function{.name = text("sym_name"), .position = position_of(op)};
    function.is_public = text("sym_visibility") != "private";
    LAZULI_ASSIGN_OR_RETURN(function.body, import_region(op.getRegion(0)));
    mlir::Block& block = op.getRegion(0).front();
    const auto type = attributes.getAs<mlir::TypeAttr>("function_type");
    const auto signature = type ? dyn_cast<mlir::FunctionType>(type.getValue()) : nullptr;
    if (!signature || !llvm::equal(signature.getResults(), block.back().getOperandTypes())) {
      return error(block.back(), "the returned types differ from those that @" + function.name + " declares");
    }
    function.types = std::move(types_);
    function.argument_attributes =
        import_attribute_list(attributes.get("arg_attrs"), block.getNumArguments());
    function.result_attributes =
        import_attribute_list(attributes.get("res_attrs"), function.body.results.size());
    for (const mlir::BlockArgument argument : block.getArguments()) {
      if (const auto named = dyn_cast<mlir::NameLoc>(argument.getLoc())) {
        function.argument_attributes[argument.getArgNumber()]["name"].text = named.getName().str();
      }
    }
    return function;
  }

  std::vector<ValueId> define(mlir::ValueRange values) {
    std::vector<ValueId> ids;
    for (const mlir::Value value : values) {
      ids.push_back(ids_[value] = std::ssize(types_));
      types_.push_back(value_type_of(value.getType()));
    }
    return ids;
  }

  absl::StatusOr<std::vector<ValueId>> operands_of(mlir::Operation& op) const {
    std::vector<ValueId> ids;
    for (const mlir::Value value : op.getOperands()) {
      const auto found = ids_.find(value);
      if (found == ids_.end()) {
        return error(op, absl::StrFormat("operand %d is used before its definition", ids.size()));
      }
      ids.push_back(found->second);
    }
    return ids;
  }

  absl::StatusOr<Region> import_region(mlir::Region& region) {
    if (!region.hasOneBlock() || region.front().empty() ||
        region.front().back().getName().stripDialect() != "return") {
      return error(*region.getParentOp(), "a region must be one block that ends with a return");
    }
    mlir::Block& block = region.front();
    Region plain{.arguments = define(block.getArguments())};
    for (mlir::Operation& op : llvm::drop_end(block)) {
      LAZULI_ASSIGN_OR_RETURN(plain.operations.emplace_back(), import_operation(op));
    }
    LAZULI_ASSIGN_OR_RETURN(plain.results, operands_of(block.back()));
    return plain;
  }

  absl::StatusOr<Operation> import_operation(mlir::Operation& op) {
    Operation plain{.name = op.getName().getStringRef().str(), .position = position_of(op)};
    LAZULI_ASSIGN_OR_RETURN(plain.operands, operands_of(op));
    // An unregistered op keeps the `<{..}>` of its generic form apart from its `{..}`.
    const mlir::DictionaryAttr discardable = op.getAttrDictionary();
    const auto inherent = dyn_cast_if_present<mlir::DictionaryAttr>(op.getPropertiesAsAttribute());
    plain.attributes = flatten(inherent);
    plain.attributes.merge(flatten(discardable));
    const mlir::Attribute value =
        inherent && inherent.contains("value") ? inherent.get("value") : discardable.get("value");
    if (const auto elements = dyn_cast_if_present<mlir::ElementsAttr>(value)) {
      if (const std::optional<DType> dtype = dtype_of(elements.getElementType())) {
        absl::StatusOr<Array> literal = literal_of(elements, *dtype);
        if (!literal.ok()) return error(op, std::string(literal.status().message()));
        plain.attributes["value"].literal = *std::move(literal);
      }
    }
    for (mlir::Region& region : op.getRegions()) {
      LAZULI_ASSIGN_OR_RETURN(plain.regions.emplace_back(), import_region(region));
    }
    plain.results = define(op.getResults());
    return plain;
  }

  const Source& source_;
  const llvm::SourceMgr& buffers_;
  const mlir::AsmParserState& state_;
  llvm::DenseMap<mlir::Value, ValueId> ids_;
  std::vector<ValueType> types_;
};

}  // namespace

absl::StatusOr<Module> parse(const Source& source) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  load_dialects(context);
  absl::Status first_error;
  const mlir::ScopedDiagnosticHandler handler(&context, [&](const mlir::Diagnostic& diagnostic) {
    const auto place = dyn_cast<mlir::FileLineColLoc>(diagnostic.getLocation());
    if (!first_error.ok()) return;
    first_error = source.error(place ? Position{place.getLine(), place.getColumn()} : Position(),
                               message_of(diagnostic));
  });

  llvm::SourceMgr buffers;
  buffers.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source.text(), source.file_name()), {});
  mlir::Block top;
  // It remembers where each op stands in the text, which a `loc(..)` would hide.
  mlir::AsmParserState state;
  const mlir::ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (mlir::failed(mlir::parseAsmSourceFile(buffers, &top, config, &state))) {
    return first_error.ok() ? source.error({}, "this is no MLIR text") : first_error;
  }
  Module module;
  LAZULI_RETURN_IF_ERROR(Importer(source, buffers, state).import_functions(top, module));
  return module;
}

}  // namespace lazuli::stablehlo
