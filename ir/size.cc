#include "lazuli/ir/size.h"

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <ostream>
#include <vector>

namespace lazuli::ir {
namespace {

// Only declared symbols come here, so a program's text bounds the table.
struct Expressions {
  std::mutex mutex;
  std::vector<Index> by_number;
  absl::flat_hash_map<Index, uint32_t> numbers;
};

Expressions& expressions() {
  static auto* const table = new Expressions;
  return *table;
}

}  // namespace

Size::Size(const Index& index) : bits_(index.constant()) {
  if (index.is_constant()) return;
  Expressions& table = expressions();
  const std::scoped_lock lock(table.mutex);
  const auto [entry, is_new] = table.numbers.try_emplace(index, table.by_number.size());
  if (is_new) table.by_number.push_back(index);
  bits_ = kSymbolicTag << 32 | entry->second;
}

Index Size::look_up() const {
  Expressions& table = expressions();
  const std::scoped_lock lock(table.mutex);
  const auto number = static_cast<uint32_t>(bits_);
  return number < table.by_number.size() ? table.by_number[number] : Index(bits_);
}

Size Size::apply(Size a, char operation, Size b) {
  switch (operation) {
    case '+':
      return Size(a.index() + b.index());
    case '-':
      return Size(a.index() - b.index());
    case '*':
      return Size(a.index() * b.index());
    case '/':
      return Size(ir::floor_div(a.index(), b.index()));
    case '<':
      return Size(ir::min(a.index(), b.index()));
    default:
      return Size(ir::max(a.index(), b.index()));
  }
}

bool Size::proves(Size a, int64_t gap, Size b) {
  // Adding the gap to the largest integer would wrap.
  if (gap != 0 && a == INT64_MAX) return false;
  return b == INT64_MAX || a == INT64_MIN || ir::surely_less_equal(a.index() + gap, b.index());
}

std::ostream& operator<<(std::ostream& stream, Size size) { return stream << size.to_string(); }

Shape shape_of(std::span<const Size> sizes) {
  Shape shape;
  for (const Size size : sizes) shape.push_back(size.index());
  return shape;
}

Sizes sizes_of(std::span<const Index> shape) { return {shape.begin(), shape.end()}; }

std::string to_string(std::span<const Size> sizes) { return to_string(shape_of(sizes)); }

}  // namespace lazuli::ir
