#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// Turns nodes and graphs into bytes. Every list has its length in front, so different things give different
// bytes.
class Encoder {
 public:
  // A summary has only the hashes of literals and bodies.
  enum class Detail : uint8_t { kSummary, kFull };

  explicit Encoder(Detail detail) : detail_(detail) {}

  void add_integer(int64_t value);
  // The op and its attributes, without the operands.
  void add_operation(const Node& node);
  void add_graph(const Graph& graph);

  uint64_t hash() const;
  std::string take_bytes() { return std::move(bytes_); }

 private:
  void add_bytes(std::string_view bytes);
  void add_ints(const Ints& list);
  void add_index(const Index& index);
  void add_literal(const Array& literal);
  void add_attribute(const Node& node, Attr name);

  Detail detail_;
  std::string bytes_;
};

}  // namespace lazuli::ir
