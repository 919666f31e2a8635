// A parsed StableHLO module as plain data, so that the translation needs no MLIR header.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "lazuli/compiler/stablehlo/source.h"
#include "lazuli/runtime/array.h"

namespace lazuli::stablehlo {

// A size that the text gives as `?`, or a bound that it leaves out.
inline constexpr int64_t kDynamic = -1;

struct TensorType {
  DType dtype = kFloat32;
  Ints sizes;
  Ints bounds;  // One for each size.

  // As "f32[?, 3]".
  std::string to_string() const;
};

// A value is the list of its tensors: one for a tensor, all of a tuple's, and none for a token.
struct ValueType {
  std::vector<TensorType> tensors;
  Ints element_starts;      // Of a tuple: where each element's tensors begin, and then their end.
  std::string unsupported;  // The text of a part that Lazuli lacks, such as "complex<f32>".
};

struct Attribute {
  Ints integers;     // Its integers and bools, with lists flattened.
  std::string text;  // Its string, symbol or enum case; of a list, the last.
  std::optional<double> real;
  std::optional<Array> literal;  // Of a constant's `value`: a scalar if all elements are equal.
};

// Names are those of the generic form. Nested dictionaries and structures are merged in under their own
// field names, so a gather has "offset_dims" and no "dimension_numbers".
using Attributes = absl::flat_hash_map<std::string, Attribute>;

// Numbers the values of one function.
using ValueId = int32_t;

struct Operation;

struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
  std::vector<ValueId> results;
};

struct Operation {
  std::string name;
  Position position;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  Attributes attributes;
  std::vector<Region> regions;

  // Empty if the attribute is missing.
  const std::string& text(const char* attribute) const;
};

struct Function {
  std::string name;
  Position position;
  bool is_public = true;
  Region body;
  std::vector<ValueType> types;  // By ValueId.
  // One for each argument and result. "name" holds the name in an argument's location.
  std::vector<Attributes> argument_attributes;
  std::vector<Attributes> result_attributes;
};

struct Module {
  std::vector<Function> functions;
  absl::flat_hash_map<std::string, size_t> function_numbers;

  // Null if there is none.
  const Function* find(const std::string& name) const;
};

// Empty if the attribute is missing.
const Attribute& attribute_or_empty(const Attributes& attributes, const char* name);

}  // namespace lazuli::stablehlo
