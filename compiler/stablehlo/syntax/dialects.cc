#include "lazuli/compiler/stablehlo/syntax/dialects.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/DialectImplementation.h>

#include "lazuli/compiler/stablehlo/syntax/attributes.h"
#include "lazuli/compiler/stablehlo/syntax/operations.h"

namespace lazuli::stablehlo {
namespace {

constexpr const char* kDialectNames[] = {"stablehlo", "chlo", "mhlo", "sdy"};

// MLIR tells dialects apart by their C++ types.
template <int Number>
class OpenDialect : public mlir::Dialect {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OpenDialect)

  explicit OpenDialect(mlir::MLIRContext* context)
      : Dialect(getDialectNamespace(), context, mlir::TypeID::get<OpenDialect>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  static llvm::StringRef getDialectNamespace() { return kDialectNames[Number]; }

  std::optional<ParseOpHook> getParseOperationHook(llvm::StringRef /*name*/) const override {
    return ParseOpHook(parse_operation);
  }
  mlir::Attribute parseAttribute(mlir::DialectAsmParser& parser, mlir::Type /*type*/) const override {
    return parse_dialect_attribute(parser);
  }
};

}  // namespace

void load_dialects(mlir::MLIRContext& context) {
  context.allowUnregisteredDialects();
  context
      .loadDialect<mlir::func::FuncDialect, OpenDialect<0>, OpenDialect<1>, OpenDialect<2>, OpenDialect<3>>();
}

}  // namespace lazuli::stablehlo
