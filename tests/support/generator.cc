#include "lazuli/tests/support/generator.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <stdexcept>

namespace lazuli::test {

using namespace ir;

namespace {

constexpr int64_t kSmallElements = 3000;
constexpr int64_t kLargeElements = 150'000;
constexpr Domain kSmallIntegers = {-3, 3};
constexpr Domain kAnyValues = {-9, 20, true};

std::vector<NodePtr> nodes_of(const Handle& handle) {
  return post_order({&handle.value(), 1}, [](const Node&) { return true; });
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](const Dim& a, const Dim& b) { return a == 1 || a == b; });
}

}  // namespace

Item::Item(Handle value, double reach) : handle(std::move(value)), bound(reach) {
  if (!is_float(dtype()) || !(reach <= exact_integer_limit(dtype()))) bound = kWild;
}

Generator::Generator(uint64_t seed)
    : dice_(seed), most_elements_(seed % 8 == 7 ? kLargeElements : kSmallElements) {
  if (seed % 3 != 2) return;
  for (const char* name : {"n", "m"}) {
    const int64_t low = dice_.one_of<int64_t>({0, 0, 1, 2});
    const int64_t high =
        symbols_.empty() && most_elements_ == kLargeElements ? 4099 : dice_.one_of<int64_t>({9, 33, 70});
    const Dim& symbol =
        symbols_.emplace_back(Dim::symbol(name, low, dice_.one_in(3) ? Dim::kUnbounded : high));
    tested_ranges_[name] = Dim::symbol(name, low, high);
    if (dice_.one_in(3)) {
      parameters_.push_back(builder_.size_parameter(symbol));
      domains_.emplace_back();
      pool_.push_back(parameters_.back());
    } else {
      pool_.push_back(new_parameter({random_dtype(), {symbol}}, kSmallIntegers));
    }
    if (dice_.one_in(2)) break;
  }
}

int64_t Generator::largest(const Index& index) const {
  return substitute_symbols(index, tested_ranges_).upper_bound();
}

int64_t Generator::volume(const Shape& shape) const {
  int64_t count = 1;
  for (const Dim& dim : shape) count *= std::max<int64_t>(largest(dim), 1);
  return count;
}

Dim Generator::random_dim(int64_t most) {
  if (!symbols_.empty() && dice_.one_in(2)) {
    Dim symbol = dice_.one_of(symbols_);
    if (largest(symbol) <= most) return symbol;
  }
  if (dice_.one_in(60)) return 0;
  if (most_elements_ == kLargeElements && most > 1 && !dice_.one_in(3)) {
    return dice_.between(most / 2, most) / dice_.one_of<int64_t>({1, 1, 16, 256}) + 1;
  }
  std::vector<int64_t> sizes = {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 64, 67, 130};
  std::erase_if(sizes, [&](int64_t size) { return size > std::max<int64_t>(most, 1); });
  return dice_.one_of(sizes);
}

Shape Generator::random_shape(int64_t rank, int64_t most_elements) {
  Shape shape(rank);
  for (const int64_t d : dice_.distinct(rank, rank)) {
    shape[d] = random_dim(most_elements);
    most_elements /= std::max<int64_t>(largest(shape[d]), 1);
  }
  return shape;
}

DType Generator::random_dtype(Op accepted_by) {
  while (true) {
    const DType dtype = dice_.one_in(2) ? dice_.one_of<DType>({kFloat32, kFloat32, kInt32})
                                        : static_cast<DType>(dice_.below(std::ssize(kDTypes)));
    if (accepts(accepted_by, dtype)) return dtype;
  }
}

Item Generator::new_parameter(const Type& type, const Domain& domain) {
  parameters_.push_back(builder_.parameter(type));
  domains_.push_back(domain);
  return {parameters_.back(), domain.is_wild ? kWild : std::max(-domain.low, domain.high)};
}

Item Generator::new_source(const Type& type) {
  if (type.rank() > 0 && dice_.one_in(12)) {
    const int64_t dim = dice_.below(type.rank());
    return Item(builder_.iota(type, dim), largest(type.shape[dim]));
  }
  if (!symbols_.empty() && type.rank() == 0 && dice_.one_in(3))
    return converted(builder_.size(dice_.one_of(symbols_) + 1), type.dtype);
  if (dice_.one_in(12)) return {builder_.full(dice_.between(0, 3), type), 3};
  if (std::ranges::all_of(type.shape, &Dim::is_constant) && largest(type.element_count()) < 40 &&
      dice_.one_in(5)) {
    Ints sizes;
    for (const Dim& dim : type.shape) sizes.push_back(dim.constant());
    return {builder_.constant(random_array(dice_, type.dtype, sizes, kSmallIntegers)), kSmallIntegers.high};
  }
  return new_parameter(type, dice_.one_in(3) ? kAnyValues : kSmallIntegers);
}

Item Generator::value_of(const Type& type) {
  for (int64_t i = std::ssize(pool_) - 1; i >= 0; --i) {
    if (!broadcasts_to(pool_[i].shape(), type.shape) || dice_.one_in(2)) continue;
    const Item found = converted(pool_[i], type.dtype);
    return {broadcast_to(found.handle, type.shape), found.bound};
  }
  Shape shape = type.shape;
  for (Dim& dim : shape) dim = dice_.one_in(8) ? 1 : dim;
  const Item source = new_source({type.dtype, shape});
  return {broadcast_to(source.handle, type.shape), source.bound};
}

// Mostly the latest, so that chains grow long.
Item Generator::any_item() { return dice_.one_in(3) ? dice_.one_of(pool_) : pool_.back(); }

Handle Generator::index_into(const Dim& size, const Shape& shape) {
  const Type type{random_dtype(Op::kPopcount), shape};
  if (dice_.one_in(3)) return value_of(type).handle;
  return new_parameter(type, {-1, largest(size), dice_.one_in(4)}).handle;
}

Item Generator::converted(const Item& x, DType dtype) {
  return {convert(x.handle, dtype), x.dtype() == kBool ? 1 : x.bound};
}

Item Generator::tamed(const Item& x) { return {convert(convert(x.handle, kInt32) % 4, x.dtype()), 3}; }

Item Generator::summable(const Item& x, double terms) {
  return !is_float(x.dtype()) || x.bound * terms <= exact_integer_limit(kFloat32) ? x : tamed(x);
}

// Whether they are small enough, and right at every size.
bool Generator::is_usable(const Items& items) const {
  if (!builder_.status().ok()) throw std::logic_error(builder_.status().ToString());
  const auto is_usable_node = [&](const NodePtr& node) {
    return node->requirements().empty() && node->type().rank() <= 5 &&
           volume(node->type().shape) <= 2 * most_elements_;
  };
  return !items.empty() && std::ranges::all_of(nodes_of(items[0].handle), is_usable_node);
}

Items Generator::apply_random_op(const Item& x) {
  using G = Generator;
  // An op that appears more often is likelier.
  static const std::vector<Items (G::*)(const Item&)> kOps = {
      &G::unary,      &G::unary,    &G::binary,       &G::binary,        &G::binary,    &G::binary,
      &G::binary,     &G::ternary,  &G::conversion,   &G::math_function, &G::strided,   &G::sliced,
      &G::sliced,     &G::windowed, &G::expanded,     &G::reordered,     &G::reordered, &G::reshaped,
      &G::reshaped,   &G::padded,   &G::concatenated, &G::sliding,       &G::indexed,   &G::indexed,
      &G::indexed,    &G::reduced,  &G::reduced,      &G::reduced,       &G::scanned,   &G::contracted,
      &G::contracted, &G::sorted,   &G::looped,       &G::branched,      &G::checked,   &G::masked,
      &G::masked};
  Items results = (this->*dice_.one_of(kOps))(x);
  return is_usable(results) ? results : Items();
}

void Generator::grow(int64_t op_count) {
  for (int64_t i = 0; i < op_count; ++i) {
    for (const Item& result : apply_random_op(any_item())) pool_.push_back(result);
  }
}

// All that nothing reads, and sometimes any other value, even a parameter or an output again.
Handles Generator::choose_outputs() {
  Handles outputs = final_values_;
  absl::flat_hash_set<const Node*> needed;
  for (auto item = pool_.rbegin(); item != pool_.rend(); ++item) {
    const Node& node = *item->handle.value().node;
    const bool is_read = needed.contains(&node) || (node.op() == Op::kParameter && !outputs.empty());
    if (is_read && !dice_.one_in(node.types().size() > 1 ? 2 : 10)) continue;
    outputs.push_back(item->handle);
    for (const NodePtr& used : nodes_of(item->handle)) needed.insert(used.get());
  }
  if (dice_.one_in(12)) outputs.push_back(dice_.one_of(outputs));
  return outputs;
}

std::vector<SymbolMap> Generator::choose_runs() {
  if (symbols_.empty()) return {{}};
  const Ints sizes = {0, 1, 7, 8, 9, 17, Dim::kUnbounded};
  std::vector<SymbolMap> runs;
  for (int64_t size : sizes) {
    SymbolMap& run = runs.emplace_back();
    for (const Dim& symbol : symbols_) {
      run[symbol.as_atom()->name] = std::clamp(size, symbol.lower_bound(), largest(symbol));
      size = sizes[dice_.below(std::ssize(sizes))];
    }
  }
  return runs;
}

RandomGraph Generator::generate() {
  const Shape shape = random_shape(dice_.one_of<int64_t>({0, 1, 1, 2, 2, 2, 2, 3, 3, 4}), most_elements_);
  pool_.push_back(new_parameter({random_dtype(), shape}, dice_.one_in(3) ? kAnyValues : kSmallIntegers));
  grow(dice_.between(2, most_elements_ == kLargeElements ? 6 : 14));
  const Handles outputs = choose_outputs();
  for (const Handle& parameter : parameters_) {
    if (size_value(parameter.value()) || !dice_.one_in(3)) continue;
    const auto next = std::ranges::find(outputs, parameter.type(), &Handle::type);
    builder_.donate(parameter, next == outputs.end() || dice_.one_in(2) ? -1 : next - outputs.begin());
  }
  return {builder_.build(outputs).value(), domains_, choose_runs()};
}

}  // namespace lazuli::test
