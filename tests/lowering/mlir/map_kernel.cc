#include "lazuli/tests/lowering/mlir/map_kernel.h"

#include <absl/strings/str_format.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Parser/Parser.h>

#include "lazuli/lowering/mlir/elementwise.h"
#include "lazuli/lowering/mlir/module_compiler.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::lowering {
namespace {

static_assert(offsetof(Call, buffers) == 0);

// The entry function maps one vector. Buffer 0 takes the result; a cast holds the place of the op.
std::string skeleton(const MapSpec& spec, mlir::Builder builder) {
  const auto type_of = [&](DType dtype) {
    std::string element;
    llvm::raw_string_ostream(element) << storage_type(builder, dtype);
    return spec.lanes == 1 ? element : absl::StrFormat("vector<%dx%s>", spec.lanes, element);
  };
  const int arity = ir::info(spec.op).arity;
  std::string body = "%buffers = llvm.load %call : !llvm.ptr -> !llvm.ptr\n";
  for (int i = 0; i <= arity; ++i) {
    body += absl::StrFormat(
        "%%slot%d = llvm.getelementptr %%buffers[%d] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr\n", i, i);
    body += absl::StrFormat("%%data%d = llvm.load %%slot%d : !llvm.ptr -> !llvm.ptr\n", i, i);
  }
  std::string names;
  std::string types;
  for (int i = 1; i <= arity; ++i) {
    const std::string type = type_of(spec.operand_dtype(i - 1));
    body += absl::StrFormat("%%x%d = llvm.load %%data%d {alignment = 1} : !llvm.ptr -> %s\n", i, i, type);
    names += absl::StrFormat("%s%%x%d", i > 1 ? ", " : "", i);
    types += (i > 1 ? ", " : "") + type;
  }
  return absl::StrFormat(R"(
    func.func @%1$s(%%call: !llvm.ptr) -> i64 {
      %3$s
      %%y = builtin.unrealized_conversion_cast %4$s : %5$s to %6$s
      llvm.store %%y, %%data0 {alignment = 1} : %6$s, !llvm.ptr
      %%success = arith.constant 0 : i64
      return %%success : i64
    }
    func.func @%2$s() { return })",
                         kEntryName, kSizesName, body, names, types, type_of(spec.result_dtype()));
}

mlir::OwningOpRef<mlir::ModuleOp> emit_map(const MapSpec& spec, mlir::MLIRContext& context) {
  mlir::OpBuilder builder(&context);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(skeleton(spec, builder), &context);
  module->walk([&](mlir::UnrealizedConversionCastOp place) {
    builder.setInsertionPoint(place);
    llvm::SmallVector<mlir::Value> operands;
    for (const mlir::Value stored : place.getInputs()) {
      operands.push_back(from_storage(builder, spec.operand_dtype(operands.size()), stored));
    }
    if (spec.constant_operand) operands.back() = emit_constant(builder, *spec.constant_operand, spec.lanes);
    const mlir::Value result =
        emit_elementwise(builder, spec.target, spec.op, spec.dtype, spec.result_dtype(), operands);
    place.getResult(0).replaceAllUsesWith(to_storage(builder, spec.result_dtype(), result));
    place.erase();
  });
  return module;
}

Objects compile_map(const MapSpec& spec, Listings listings) {
  const auto source = [&](mlir::MLIRContext& context) { return emit_map(spec, context); };
  return test::value_or_throw(compile_module(source, spec.target, listings));
}

}  // namespace

MapKernel::MapKernel(MapSpec spec) : spec_(std::move(spec)) {
  program_ =
      test::value_or_throw(driver::load_program({.objects = compile_map(spec_, {.mlir = true}).files}));
}

Scalars MapKernel::operator()(const std::vector<Scalars>& columns) const {
  constexpr int kMaxVectorBytes = 64 * 8;
  std::byte data[4][kMaxVectorBytes] = {};
  void* const buffers[] = {data[0], data[1], data[2], data[3]};
  Call call{.buffers = buffers};
  const DType dtype = spec_.result_dtype();
  const int64_t count = std::ssize(columns[0]);
  Scalars results;
  for (int64_t first = 0; first < count; first += spec_.lanes) {
    const int64_t used = std::min<int64_t>(spec_.lanes, count - first);
    for (int i = 0; i < std::ssize(columns); ++i) {
      const int width = byte_width(spec_.operand_dtype(i));
      for (int lane = 0; lane < used; ++lane) columns[i][first + lane].store(data[i + 1] + lane * width);
    }
    program_->entry(&call);
    for (int lane = 0; lane < used; ++lane)
      results.push_back(Scalar::load(dtype, data[0] + lane * byte_width(dtype)));
  }
  return results;
}

std::string assembly_of(const MapSpec& spec) { return compile_map(spec, {.assembly = true}).assembly; }

}  // namespace lazuli::lowering
