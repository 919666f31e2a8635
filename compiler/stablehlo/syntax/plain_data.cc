#include "lazuli/compiler/stablehlo/syntax/plain_data.h"

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/DialectResourceBlobManager.h>

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli::stablehlo {
namespace {

using llvm::dyn_cast;

// Aliases can make a short text stand for a huge or deep attribute or tuple, so their parts are counted.
constexpr size_t kMaxParts = 1 << 16;
constexpr int64_t kMaxPrintedParts = 100;

template <typename Part>
void count_parts(Part part, int64_t& count) {
  if (++count > kMaxPrintedParts) return;
  part.walkImmediateSubElements([&](mlir::Attribute inner) { count_parts(inner, count); },
                                [&](mlir::Type inner) { count_parts(inner, count); });
}

template <typename Printable>
std::string bounded_text(Printable printable) {
  int64_t count = 0;
  count_parts(printable, count);
  if (count > kMaxPrintedParts) return "(too large to show)";
  std::string text;
  llvm::raw_string_ostream stream(text);
  printable.print(stream);
  return text;
}

int64_t integer_of(const llvm::APInt& value) {
  return value.getBitWidth() == 1 ? value.getBoolValue() : value.sextOrTrunc(64).getSExtValue();
}

// Takes in an attribute that holds no others.
void absorb(mlir::Attribute value, Attribute& into) {
  if (const auto integer = dyn_cast<mlir::IntegerAttr>(value)) {
    into.integers.push_back(integer_of(integer.getValue()));
  } else if (const auto integers = dyn_cast<mlir::DenseI64ArrayAttr>(value)) {
    into.integers.assign(integers.asArrayRef().begin(), integers.asArrayRef().end());
  } else if (const auto bools = dyn_cast<mlir::DenseBoolArrayAttr>(value)) {
    into.integers.assign(bools.asArrayRef().begin(), bools.asArrayRef().end());
  } else if (const auto dense = dyn_cast<mlir::DenseIntElementsAttr>(value); dense && dense.size() <= 256) {
    for (const llvm::APInt& element : dense) into.integers.push_back(integer_of(element));
  } else if (const auto text = dyn_cast<mlir::StringAttr>(value)) {
    into.text = text.str();
  } else if (const auto real = dyn_cast<mlir::FloatAttr>(value)) {
    into.real = real.getValueAsDouble();
  } else if (const auto symbol = dyn_cast<mlir::SymbolRefAttr>(value)) {
    into.text = symbol.getLeafReference().str();
  }
}

void append_tensor(mlir::Type type, ValueType& into) {
  if (const auto opaque = dyn_cast<mlir::OpaqueType>(type); opaque && opaque.getTypeData() == "token") return;
  const auto tensor = dyn_cast<mlir::RankedTensorType>(type);
  const std::optional<DType> dtype = tensor ? dtype_of(tensor.getElementType()) : std::nullopt;
  if (!dtype) {
    into.unsupported = text_of(tensor ? tensor.getElementType() : type);
    return;
  }
  TensorType& plain = into.tensors.emplace_back();
  plain.dtype = *dtype;
  for (const int64_t size : tensor.getShape()) plain.sizes.push_back(size < 0 ? kDynamic : size);
  if (tensor.getEncoding()) plain.bounds = flatten(tensor.getEncoding())["bounds"].integers;
  plain.bounds.resize(plain.sizes.size(), kDynamic);
}

absl::StatusOr<Array> array_from(DType dtype, Ints sizes, llvm::ArrayRef<char> bytes) {
  double needed = byte_width(dtype);
  for (const int64_t size : sizes) needed *= size;
  if (needed != bytes.size())
    return invalid("the constant has %d bytes of data, but its type needs %.0f", bytes.size(), needed);
  LAZULI_ASSIGN_OR_RETURN(Array array, Array::allocate(dtype, std::move(sizes)));
  std::ranges::copy(bytes, reinterpret_cast<char*>(array.buffer.data()));
  if (dtype != kBool) return array;
  for (uint8_t& element : array.elements<uint8_t>()) element = element != 0;
  return array;
}

}  // namespace

std::optional<DType> dtype_of(mlir::Type type) {
  if (type.isIndex()) return kInt64;
  if (type.isInteger(1)) return kBool;
  if (const auto integer = dyn_cast<mlir::IntegerType>(type)) {
    return dtype_named((integer.isUnsigned() ? "u" : "i") + std::to_string(integer.getWidth()));
  }
  if (type.isF16()) return kFloat16;
  if (type.isBF16()) return kBFloat16;
  if (type.isF32()) return kFloat32;
  if (type.isF64()) return kFloat64;
  return std::nullopt;
}

ValueType value_type_of(mlir::Type root) {
  ValueType plain;
  const auto outermost = dyn_cast<mlir::TupleType>(root);
  if (!outermost) {
    append_tensor(root, plain);
    return plain;
  }
  size_t parts = 0;
  for (const mlir::Type element : outermost.getTypes()) {
    plain.element_starts.push_back(std::ssize(plain.tensors));
    for (std::vector<mlir::Type> stack = {element}; !stack.empty(); ++parts) {
      if (parts + stack.size() > kMaxParts) return {.unsupported = "of a tuple with so many parts"};
      const mlir::Type type = stack.back();
      stack.pop_back();
      if (const auto tuple = dyn_cast<mlir::TupleType>(type)) {
        stack.insert(stack.end(), tuple.getTypes().rbegin(), tuple.getTypes().rend());
      } else {
        append_tensor(type, plain);
      }
    }
  }
  plain.element_starts.push_back(std::ssize(plain.tensors));
  return plain;
}

Attributes flatten(mlir::Attribute root) {
  Attributes attributes;
  std::vector<std::pair<llvm::StringRef, mlir::Attribute>> queue = {{"", root}};
  llvm::DenseSet<llvm::StringRef> names;
  for (size_t i = 0; i < queue.size() && i < kMaxParts && root; ++i) {
    const auto [name, value] = queue[i];
    if (const auto dictionary = dyn_cast<mlir::DictionaryAttr>(value)) {
      for (const mlir::NamedAttribute entry : dictionary) {
        if (names.insert(entry.getName()).second) queue.emplace_back(entry.getName(), entry.getValue());
      }
    } else if (const auto list = dyn_cast<mlir::ArrayAttr>(value)) {
      attributes.try_emplace(name.str());
      if (queue.size() > kMaxParts) continue;
      for (const mlir::Attribute element : list) queue.emplace_back(name, element);
    } else {
      absorb(value, attributes[name.str()]);
    }
  }
  return attributes;
}

absl::StatusOr<Array> literal_of(mlir::ElementsAttr value, DType dtype) {
  Ints sizes(value.getShapedType().getShape().begin(), value.getShapedType().getShape().end());
  if (const auto resource = dyn_cast<mlir::DenseResourceElementsAttr>(value)) {
    if (const mlir::AsmResourceBlob* const blob = resource.getRawHandle().getBlob()) {
      return array_from(dtype, sizes, blob->getData());
    }
    return invalid("the constant's data was left out; print the module without eliding large constants");
  }
  const auto dense = dyn_cast<mlir::DenseIntOrFPElementsAttr>(value);
  if (!dense) return invalid("only dense constants are supported");
  if (dense.isSplat()) sizes.clear();
  if (dtype != kBool) return array_from(dtype, sizes, dense.getRawData());
  const auto bools = dense.getValues<bool>();
  return array_from(dtype, sizes,
                    std::vector<char>(bools.begin(), dense.isSplat() ? bools.begin() + 1 : bools.end()));
}

std::string text_of(mlir::Type type) { return bounded_text(type); }
std::string text_of(mlir::Attribute attribute) { return bounded_text(attribute); }

}  // namespace lazuli::stablehlo
