#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lazuli/ir/forward.h"
#include "lazuli/ir/index.h"
#include "lazuli/ir/op.h"
#include "lazuli/runtime/array.h"

namespace lazuli::ir {

struct Type {
  DType dtype = kFloat32;
  Shape shape;

  int64_t rank() const { return std::ssize(shape); }
  Index element_count() const { return product(shape); }
  // As "f32[2, n]".
  std::string to_string() const;
  friend bool operator==(const Type&, const Type&) = default;
};

class Node;
using NodePtr = std::shared_ptr<const Node>;
using Bodies = std::vector<GraphPtr>;
using Attribute = std::variant<int64_t, Ints, Index, Shape, DType, Combiner, std::string, Array, Bodies>;

// One result of a node.
struct Value {
  NodePtr node;
  int result = 0;

  // Whether it has a node, with that many results.
  bool exists() const;
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }

  friend bool operator==(const Value&, const Value&) = default;
  template <typename State>
  friend State AbslHashValue(State state, const Value& value) {
    return State::combine(std::move(state), value.node.get(), value.result);
  }
};

using Values = std::vector<Value>;

// A condition on symbols that shape inference could not decide: `slack` must not be negative.
struct Requirement {
  Index slack;
  std::string message;
};

inline constexpr int64_t kMaxRank = 64;
// No element count, size or address is larger, so that a count of bytes fits in 64 bits.
inline constexpr int64_t kMaxExtent = int64_t{1} << 59;

// An immutable, pure operation.
class Node {
 public:
  // Checks the operands and attributes, which follow the op's row of the table, and infers the types.
  static absl::StatusOr<NodePtr> make(Op op, std::vector<Value> operands,
                                      std::vector<Attribute> attributes = {});
  // The same op and attributes on other operands.
  absl::StatusOr<NodePtr> clone(std::vector<Value> operands) const;
  ~Node();

  Op op() const { return op_; }
  std::span<const Value> operands() const { return operands_; }
  const Value& operand(int64_t i) const { return operands_[i]; }
  std::span<const Attribute> attributes() const { return attributes_; }
  std::span<const Type> types() const { return types_; }
  const Type& type(int64_t result = 0) const { return types_[result]; }
  std::span<const Requirement> requirements() const { return requirements_; }
  // Covers the op, types, attributes and the operands' hashes; the same in every process.
  uint64_t hash() const { return hash_; }

  // The op must have this attribute.
  const Attribute& attribute(Attr name) const;
  int64_t integer(Attr name) const { return std::get<int64_t>(attribute(name)); }
  const Ints& ints(Attr name) const { return std::get<Ints>(attribute(name)); }
  const Index& index(Attr name) const { return std::get<Index>(attribute(name)); }
  const Shape& indices(Attr name) const { return std::get<Shape>(attribute(name)); }
  Combiner combiner() const { return std::get<Combiner>(attribute(Attr::kCombiner)); }
  const std::string& message() const { return std::get<std::string>(attribute(Attr::kMessage)); }
  const Array& literal() const { return std::get<Array>(attribute(Attr::kLiteral)); }
  const Bodies& bodies() const { return std::get<Bodies>(attribute(Attr::kBodies)); }

 private:
  Node() = default;

  Op op_{};
  std::vector<Value> operands_;
  std::vector<Attribute> attributes_;
  std::vector<Type> types_;
  std::vector<Requirement> requirements_;
  uint64_t hash_ = 0;
};

inline bool Value::exists() const { return node && result >= 0 && result < std::ssize(node->types()); }
inline const Type& Value::type() const { return node->type(result); }

Values results_of(const NodePtr& node);

// The size that an integer scalar stands for: that of a size node, a size parameter or a constant.
std::optional<Dim> size_value(const Value& value);

}  // namespace lazuli::ir
