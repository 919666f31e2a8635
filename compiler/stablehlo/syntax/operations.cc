#include "lazuli/compiler/stablehlo/syntax/operations.h"

#include <mlir/IR/Builders.h>

#include "lazuli/compiler/stablehlo/syntax/attributes.h"

namespace lazuli::stablehlo {
namespace {

using llvm::StringRef;
using mlir::AsmParser;
using mlir::failure;
using mlir::NamedAttrList;
using mlir::OpAsmParser;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::succeeded;
using mlir::success;
using Operands = llvm::SmallVector<OpAsmParser::UnresolvedOperand>;
using Arguments = llvm::SmallVector<OpAsmParser::Argument>;
using Types = llvm::SmallVector<mlir::Type>;
using enum AsmParser::Delimiter;

struct ShortName {
  const char* op;
  const char* short_name;
  const char* generic_name;
};

// Bare words, as in `compare LT, %a, %b, FLOAT`, are named by their order.
constexpr ShortName kShortNames[] = {
    {"broadcast", "sizes", "broadcast_sizes"},
    {"broadcast_compare", "word0", "comparison_direction"},
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"compare", "word0", "comparison_direction"},
    {"compare", "word1", "compare_type"},
    {"concatenate", "dim", "dimension"},
    {"convolution", "lhs_dilate", "lhs_dilation"},
    {"convolution", "pad", "padding"},
    {"convolution", "reverse", "window_reversal"},
    {"convolution", "rhs_dilate", "rhs_dilation"},
    {"convolution", "stride", "window_strides"},
    {"dot_general", "lhs_batching_dims", "lhs_batching_dimensions"},
    {"dot_general", "lhs_contracting_dims", "lhs_contracting_dimensions"},
    {"dot_general", "rhs_batching_dims", "rhs_batching_dimensions"},
    {"dot_general", "rhs_contracting_dims", "rhs_contracting_dimensions"},
    {"dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"dynamic_iota", "dim", "iota_dimension"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"get_dimension_size", "dim", "dimension"},
    {"get_tuple_element", "start_indices", "index"},
    {"iota", "dim", "iota_dimension"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"pad", "low", "edge_padding_low"},
    {"reverse", "dims", "dimensions"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"set_dimension_size", "dim", "dimension"},
    {"transpose", "dims", "permutation"},
};

void use_generic_names(StringRef op, NamedAttrList& attributes) {
  for (const ShortName& row : kShortNames) {
    if (op != row.op) continue;
    if (const mlir::Attribute value = attributes.erase(row.short_name))
      attributes.set(row.generic_name, value);
  }
}

// What follows the `[` of `[0:4, 1:9:2]`, or of a tuple's `[1]`.
ParseResult parse_ranges(AsmParser& parser, NamedAttrList& fields) {
  llvm::SmallVector<int64_t> starts;
  llvm::SmallVector<int64_t> limits;
  llvm::SmallVector<int64_t> strides;
  const auto parse_part = [&](int64_t& part) {
    return succeeded(parser.parseOptionalColon()) && parser.parseInteger(part);
  };
  const auto parse_range = [&] {
    return failure(parser.parseInteger(starts.emplace_back()) || parse_part(limits.emplace_back()) ||
                   parse_part(strides.emplace_back(1)));
  };
  if (parser.parseOptionalRSquare() &&
      (parser.parseCommaSeparatedList(parse_range) || parser.parseRSquare())) {
    return failure();
  }
  fields.set("start_indices", parser.getBuilder().getDenseI64ArrayAttr(starts));
  fields.set("limit_indices", parser.getBuilder().getDenseI64ArrayAttr(limits));
  fields.set("strides", parser.getBuilder().getDenseI64ArrayAttr(strides));
  return success();
}

// Skips what follows the `<` of a mesh or a sharding, which mean nothing on one device.
ParseResult skip_sharding(AsmParser& parser) {
  while (parser.parseOptionalGreater()) {
    mlir::StringAttr symbol;
    std::string word;
    int64_t number = 0;
    const bool is_unknown =
        parser.parseOptionalLSquare() && parser.parseOptionalRSquare() && parser.parseOptionalLBrace() &&
        parser.parseOptionalRBrace() && parser.parseOptionalLParen() && parser.parseOptionalRParen() &&
        parser.parseOptionalComma() && parser.parseOptionalColon() && parser.parseOptionalEqual() &&
        parser.parseOptionalQuestion() && parser.parseOptionalSymbolName(symbol) &&
        parser.parseOptionalKeywordOrString(&word) && !parser.parseOptionalInteger(number).has_value();
    if (is_unknown) return parser.parseGreater();
  }
  return success();
}

// Operands, fields, words, a symbol, a name and ranges, in any order and with any commas and parentheses.
ParseResult parse_items(OpAsmParser& parser, Operands& operands, NamedAttrList& fields) {
  for (int words = 0;;) {
    OpAsmParser::UnresolvedOperand operand;
    mlir::StringAttr symbol;
    std::string name;
    StringRef word;
    if (const mlir::OptionalParseResult parsed = parser.parseOptionalOperand(operand); parsed.has_value()) {
      if (*parsed) return failure();
      operands.push_back(operand);
    } else if (succeeded(parser.parseOptionalKeyword(&word))) {
      if (parser.parseOptionalEqual()) {
        fields.set("word" + std::to_string(words++), parser.getBuilder().getStringAttr(word));
      } else if (parse_field(parser, word, fields)) {
        return failure();
      }
    } else if (succeeded(parser.parseOptionalSymbolName(symbol))) {
      fields.set("call_target_name", symbol);
    } else if (succeeded(parser.parseOptionalString(&name))) {
      fields.set("name", parser.getBuilder().getStringAttr(name));
    } else if (succeeded(parser.parseOptionalLSquare())) {
      if (parse_ranges(parser, fields)) return failure();
    } else if (succeeded(parser.parseOptionalLess())) {
      if (skip_sharding(parser)) return failure();
    } else if (parser.parseOptionalComma() && parser.parseOptionalLParen() && parser.parseOptionalRParen()) {
      return success();
    }
  }
}

// The operands' types of an op that prints only `listed`, whose last is its result's.
Types implied_operand_types(StringRef op, const Types& listed, size_t count) {
  if (const auto tuple = llvm::dyn_cast<mlir::TupleType>(listed.back()); tuple && op == "tuple") {
    return Types(tuple.getTypes());
  }
  Types types(count, listed.back());
  if (op == "select" && count > 0) types[0] = listed[0];
  const auto tensor = llvm::dyn_cast<mlir::TensorType>(listed.back());
  if (op != "complex" || !tensor) return types;
  const auto complex = llvm::dyn_cast<mlir::ComplexType>(tensor.getElementType());
  return complex ? Types(count, tensor.cloneWith(std::nullopt, complex.getElementType())) : types;
}

ParseResult parse_signature(OpAsmParser& parser, OperationState& state, const Operands& operands) {
  const StringRef op = state.name.stripDialect();
  const llvm::SMLoc start = parser.getCurrentLocation();
  Types types;
  if (parser.parseColonTypeList(types) || parser.parseOptionalArrowTypeList(state.types)) return failure();
  if (const auto function = llvm::dyn_cast<mlir::FunctionType>(types[0])) {
    state.addTypes(function.getResults());
    types = Types(function.getInputs());
  } else if (op == "optimization_barrier") {
    state.addTypes(types);
  } else if (state.types.empty() && op != "return") {
    if (op != "sharding_group") state.addTypes(types.back());
    types = implied_operand_types(op, types, operands.size());
  }
  return parser.resolveOperands(operands, types, start, state.operands);
}

ParseResult parse_plain(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  if (parse_items(parser, operands, state.attributes)) return failure();
  use_generic_names(state.name.stripDialect(), state.attributes);
  return failure(parser.parseOptionalAttrDict(state.attributes) || parse_signature(parser, state, operands));
}

// For ops that print no types when they have no operands.
ParseResult parse_variadic(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseOperandList(operands) ||
      parser.parseOptionalAttrDict(state.attributes)) {
    return failure();
  }
  if (!operands.empty()) return parse_signature(parser, state, operands);
  return failure(succeeded(parser.parseOptionalLParen()) && parser.parseRParen());
}

ParseResult parse_constant(OpAsmParser& parser, OperationState& state) {
  mlir::ElementsAttr value;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseAttribute(value)) return failure();
  state.addAttribute("value", value);
  state.addTypes(value.getType());
  return success();
}

ParseResult parse_mesh(OpAsmParser& parser, OperationState& state) {
  mlir::StringAttr name;
  return failure(parser.parseSymbolName(name) || parser.parseEqual() || parser.parseLess() ||
                 skip_sharding(parser) || parser.parseOptionalAttrDict(state.attributes));
}

// `(%x) in_shardings=[<..>] out_shardings=[<..>] manual_axes={"d"} (%y: type) {..} : type`
ParseResult parse_manual_computation(OpAsmParser& parser, OperationState& state) {
  const auto skip_list = [&](StringRef name, AsmParser::Delimiter brackets,
                             llvm::function_ref<ParseResult()> skip_element) {
    return parser.parseKeyword(name) || parser.parseEqual() ||
           parser.parseCommaSeparatedList(brackets, skip_element);
  };
  const auto sharding = [&] { return failure(parser.parseLess() || skip_sharding(parser)); };
  std::string axis;
  Operands operands;
  Arguments arguments;
  return failure(parser.parseOperandList(operands, Paren) || skip_list("in_shardings", Square, sharding) ||
                 skip_list("out_shardings", Square, sharding) ||
                 skip_list("manual_axes", Braces, [&] { return parser.parseString(&axis); }) ||
                 parser.parseArgumentList(arguments, Paren, /*allowType=*/true) ||
                 parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseOptionalAttrDict(state.attributes) || parse_signature(parser, state, operands));
}

ParseResult parse_while(OpAsmParser& parser, OperationState& state) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  Arguments arguments;
  Operands operands;
  if (parser.parseAssignmentList(arguments, operands) || parser.parseOptionalColonTypeList(state.types) ||
      parser.resolveOperands(operands, state.types, start, state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes)) {
    return failure();
  }
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i].type = state.types[i];
  return failure(parser.parseKeyword("cond") || parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseKeyword("do") || parser.parseRegion(*state.addRegion(), arguments));
}

// The body that `applies OP` stands for.
void add_one_op_body(OperationState& state, StringRef op, mlir::Type scalar) {
  mlir::Block& block = state.addRegion()->emplaceBlock();
  block.addArguments({scalar, scalar}, {state.location, state.location});
  mlir::OpBuilder builder(state.getContext());
  builder.setInsertionPointToEnd(&block);
  mlir::Operation* const combined =
      builder.create(state.location, builder.getStringAttr(op), block.getArguments(), scalar);
  builder.create(state.location, builder.getStringAttr("stablehlo.return"), combined->getResults());
}

ParseResult parse_reducer(OpAsmParser& parser, OperationState& state) {
  Arguments accumulated;
  Arguments next;
  if (parser.parseKeyword("reducer")) return failure();
  while (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseArgument(accumulated.emplace_back(), true) || parser.parseComma() ||
        parser.parseArgument(next.emplace_back(), true) || parser.parseRParen()) {
      return failure();
    }
  }
  accumulated.append(next);
  return parser.parseRegion(*state.addRegion(), accumulated);
}

ParseResult parse_reduce(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  Operands initials;
  const auto parse_pair = [&] {
    return failure(parser.parseLParen() || parser.parseOperand(operands.emplace_back()) ||
                   parser.parseKeyword("init") || parser.parseColon() ||
                   parser.parseOperand(initials.emplace_back()) || parser.parseRParen());
  };
  if (parser.parseCommaSeparatedList(parse_pair)) return failure();
  operands.append(initials);
  StringRef applied;
  if ((succeeded(parser.parseOptionalKeyword("applies")) && parser.parseKeyword(&applied)) ||
      parser.parseKeyword("across") || parse_fields(parser, state.attributes) ||
      parser.parseOptionalAttrDict(state.attributes) || parse_signature(parser, state, operands)) {
    return failure();
  }
  if (applied.empty()) return parse_reducer(parser, state);
  add_one_op_body(state, applied, state.operands.back().getType());
  return success();
}

}  // namespace

ParseResult parse_operation(OpAsmParser& parser, OperationState& state) {
  const StringRef op = state.name.stripDialect();
  if (op == "constant") return parse_constant(parser, state);
  if (op == "return" || op == "optimization_barrier") return parse_variadic(parser, state);
  if (op == "reduce") return parse_reduce(parser, state);
  if (op == "while") return parse_while(parser, state);
  if (op == "mesh") return parse_mesh(parser, state);
  if (op == "manual_computation") return parse_manual_computation(parser, state);
  return parse_plain(parser, state);
}

}  // namespace lazuli::stablehlo
