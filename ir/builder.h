#pragma once

#include <absl/status/statusor.h>

#include <source_location>
#include <span>
#include <string>
#include <vector>

#include "lazuli/ir/graph.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir {

class Builder;

// Where a builder function was called.
using Site = std::source_location;

// A value under construction. After its builder's first error, new handles are invalid and have the
// type f32[], so code that indexes a shape checks valid() first.
class Handle {
 public:
  Handle() = default;
  Handle(Builder* builder, Value value) : builder_(builder), value_(std::move(value)) {}

  bool valid() const { return value_.node != nullptr; }
  // A default-made handle gives a builder that has already failed.
  Builder& builder() const;
  const Value& value() const { return value_; }
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int64_t rank() const { return type().rank(); }

 private:
  Builder* builder_ = nullptr;
  Value value_;
};

using Handles = std::vector<Handle>;

// Builds a graph. No call throws: the first error is kept, with its op and call site, and build() returns it.
//
//   Builder builder;
//   Handle x = builder.parameter({kFloat32, {4, 8}});
//   absl::StatusOr<GraphPtr> graph = builder.build({reduce(exp(x) + 1, {1}, Combiner::kAdd)});
class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Handle parameter(Type type, std::string name = "", Site site = Site::current());
  // An integer scalar whose value is that of `symbol`.
  Handle size_parameter(const Dim& symbol, DType dtype = kInt64, Site site = Site::current());
  void donate(const Handle& parameter, int next_value = -1);
  Handle constant(Array literal, Site site = Site::current());
  Handle scalar(Scalar value, DType dtype, Site site = Site::current());
  Handle full(Scalar value, const Type& type, Site site = Site::current());
  Handle iota(Type type, int64_t dim, Site site = Site::current());
  Handle size(Dim value, Site site = Site::current());
  // The size in any dtype: a constant if it is one.
  Handle size_as(const Dim& value, DType dtype, Site site = Site::current());

  Handles handles_of(std::span<const Value> values);

  // Any node, by its row of the op table.
  Handle add(Op op, const Handles& operands, std::vector<Attribute> attributes = {},
             Site site = Site::current());
  // The same for several results; after an error, `result_count` invalid handles.
  Handles add_multiple(Op op, const Handles& operands, std::vector<Attribute> attributes,
                       int64_t result_count, Site site = Site::current());
  // Inlines a graph. Its symbols take the sizes that the arguments have.
  Handles call(const Graph& graph, const Handles& arguments, Site site = Site::current());

  // What a function did with stand-ins for its arguments: the makings of a nested graph.
  struct Trace {
    Handles arguments;
    Handles results;
    std::vector<NodePtr> nodes;  // All that it made.
  };
  Trace trace(std::span<const Type> argument_types, absl::FunctionRef<Handles(const Handles&)> function,
              Site site = Site::current());

  // How many nodes it has made.
  int64_t node_count() const { return node_count_; }

  // Keeps `error` if it is the first, and returns an invalid handle.
  Handle fail(const absl::Status& error, Site site = Site::current());
  // The first error, with its call site.
  const absl::Status& status() const { return status_; }
  // The first error without its site, for callers that know a better place, such as a line of text.
  const absl::Status& cause() const { return cause_; }
  // Makes the first error throw at once, so that a debugger stops at its cause.
  void fail_immediately(bool enabled = true) { fail_immediately_ = enabled; }

  // Whether ops mark their results with rules for their gradients: see autodiff.h.
  bool keeps_gradient_rules() const { return keeps_gradient_rules_; }
  void keep_gradient_rules(bool enabled = true) { keeps_gradient_rules_ = enabled; }

  absl::StatusOr<Type> type_of(const Handle& handle) const;
  absl::StatusOr<GraphPtr> build(const Handles& outputs, std::span<const std::string> names = {}) const;

 private:
  Handle add_parameter(int64_t number, Type type, Shape size, Site site);
  Handle declare(Type type, Shape size, std::string name, Site site);

  std::vector<Parameter> parameters_;
  std::vector<std::vector<NodePtr>> traced_nodes_;  // For each open trace, outermost first.
  int64_t node_count_ = 0;
  absl::Status status_;
  absl::Status cause_;
  bool fail_immediately_ = false;
  bool keeps_gradient_rules_ = false;
};

}  // namespace lazuli::ir
