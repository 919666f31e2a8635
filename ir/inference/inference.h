// Validation and shape inference. Node::make is the only user.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lazuli/ir/format.h"
#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// The state of one node's inference, and the checks that the families share. An error leaves out the op's
// name.
class Inference {
 public:
  Inference(const Node& node, std::vector<Type>& types, std::vector<Requirement>& requirements)
      : node_(node), types_(types), requirements_(requirements) {}

  absl::Status run();

  const Node& node() const { return node_; }
  const Type& operand(int64_t i) const { return node_.operand(i).type(); }
  int64_t operand_count() const { return std::ssize(node_.operands()); }

  // Adds a result.
  absl::Status give(Type type);

  // a <= b. It is an error if that is false, and a requirement of the node if it is unknown.
  template <typename... Arguments>
  absl::Status require_order(const Index& a, const Index& b, const absl::FormatSpec<Arguments...>& format,
                             const Arguments&... arguments) {
    return require(a, b, 1, [&] { return absl::StrFormat(format, arguments...); });
  }
  // a <= b, or `count` is 0.
  template <typename... Arguments>
  absl::Status require_unless_empty(const Index& count, const Index& a, const Index& b,
                                    const absl::FormatSpec<Arguments...>& format,
                                    const Arguments&... arguments) {
    return require(a, b, count, [&] { return absl::StrFormat(format, arguments...); });
  }
  template <typename... Arguments>
  absl::Status require_equal(const Index& a, const Index& b, const absl::FormatSpec<Arguments...>& format,
                             const Arguments&... arguments) {
    if (a == b) return absl::OkStatus();
    LAZULI_RETURN_IF_ERROR(require_order(a, b, format, arguments...));
    return require_order(b, a, format, arguments...);
  }

  // No entry of the list is negative.
  absl::Status require_not_negative(Attr name);
  // The operands [first, last) have the shape of operand `model`.
  absl::Status require_same_shape(int64_t model, int64_t first, int64_t last);

  absl::Status check_min_operands(int64_t count) const;
  absl::Status check_same_dtype(int64_t a, int64_t b) const;
  absl::Status check_integer_scalars(int64_t first, int64_t last, std::string_view role) const;
  absl::Status check_length(Attr name, int64_t length) const;
  absl::Status check_at_least(Attr name, int64_t least) const;

 private:
  absl::Status check_signature() const;
  absl::Status require(const Index& a, const Index& b, const Index& count,
                       absl::FunctionRef<std::string()> message);

  const Node& node_;
  std::vector<Type>& types_;
  std::vector<Requirement>& requirements_;
};

// The sum of an index's absolute coefficients. Sums and products of indices do not wrap while those of their
// magnitudes pass check_magnitude.
double magnitude(const Index& index);
absl::Status check_magnitude(double value, std::string_view what);
absl::Status check_shape_size(const Shape& shape);
absl::Status check_symbol_bounds(const std::string& name, int64_t low, int64_t high);
bool surely_equal(const Type& a, const Type& b);

// Each of `dims` is a dim of `type`, and none repeats.
absl::Status check_dims(const Ints& dims, const Type& type);
// The op's combiner suits data of these dtypes, and a custom one is a body of the right form.
absl::Status check_combiner(const Node& node, std::span<const Value> data);
// The body takes exactly these types.
absl::Status check_parameters(const Graph& body, std::span<const Type> types, std::string_view role);
absl::Status check_outputs(const Graph& body, std::span<const Type> types, std::string_view role);

absl::Status infer_source(Inference& inference);
absl::Status infer_elementwise(Inference& inference);
absl::Status infer_view(Inference& inference);
absl::Status infer_update(Inference& inference);
absl::Status infer_indexing(Inference& inference);
absl::Status infer_reduction(Inference& inference);
absl::Status infer_control(Inference& inference);

}  // namespace lazuli::ir
