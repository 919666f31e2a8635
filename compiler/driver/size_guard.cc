#include "lazuli/compiler/driver/size_guard.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace lazuli::driver {
namespace {

constexpr int kMaxElementsLog2 = 48;

bool fits(const Ints& sizes) {
  double elements = 1;
  for (const int64_t size : sizes) elements *= static_cast<double>(std::max<int64_t>(size, 1));
  return elements <= static_cast<double>(int64_t{1} << kMaxElementsLog2);
}

// Whether the type fits for all symbols of at most this magnitude.
bool fits_within(const ir::Type& type, int64_t magnitude) {
  const auto narrow = [&](const ir::Atom& symbol) -> std::optional<ir::Index> {
    return ir::Index::variable(static_cast<int64_t>(symbol.hash),
                               std::clamp(symbol.lower_bound, -magnitude, magnitude),
                               std::clamp(symbol.upper_bound, -magnitude, magnitude));
  };
  Ints sizes;
  for (const ir::Dim& dim : type.shape) sizes.push_back(dim.substitute(narrow).upper_bound());
  return fits(sizes);
}

bool always_fits(const ir::Type& type) {
  Ints sizes;
  for (const ir::Dim& dim : type.shape) sizes.push_back(dim.upper_bound());
  return fits(sizes);
}

// Nothing on overflow.
std::optional<Ints> evaluate_shape(const ir::Shape& shape, const ir::Graph& graph,
                                   std::span<const int64_t> symbols) {
  Ints sizes;
  for (const ir::Dim& dim : shape) {
    const std::optional<int64_t> size = ir::evaluate(dim, graph, symbols);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

std::vector<const ir::Type*> risky_types(const ir::Graph& root) {
  std::vector<const ir::Type*> types;
  absl::flat_hash_set<ir::Shape> shapes;
  absl::flat_hash_set<const ir::Graph*> seen;
  for (std::vector<const ir::Graph*> pending = {&root}; !pending.empty();) {
    const ir::Graph& graph = *pending.back();
    pending.pop_back();
    for (const ir::NodePtr& node : graph.nodes()) {
      for (const ir::Type& type : node->types()) {
        if (!always_fits(type) && shapes.insert(type.shape).second) types.push_back(&type);
      }
      for (const ir::Attribute& attribute : node->attributes()) {
        if (!std::holds_alternative<ir::Bodies>(attribute)) continue;
        for (const ir::GraphPtr& body : std::get<ir::Bodies>(attribute)) {
          if (seen.insert(body.get()).second) pending.push_back(body.get());
        }
      }
    }
  }
  return types;
}

}  // namespace

SizeGuard::SizeGuard(const ir::Graph& graph) : graph_(graph), types_(risky_types(graph)) {
  safe_magnitude_ = types_.empty() ? INT64_MAX : int64_t{1} << 32;
  for (const ir::Type* type : types_) {
    while (safe_magnitude_ > 0 && !fits_within(*type, safe_magnitude_)) safe_magnitude_ /= 4;
  }
  if (safe_magnitude_ == 0) safe_magnitude_ = -1;
}

absl::Status SizeGuard::check(std::span<const int64_t> symbols) const {
  for (const ir::Type* type : types_) {
    const std::optional<Ints> sizes = evaluate_shape(type->shape, graph_, symbols);
    if (sizes && fits(*sizes)) continue;
    const std::string found = sizes ? "[" + absl::StrJoin(*sizes, ", ") + "]" : "beyond 64 bits";
    return absl::ResourceExhaustedError(
        absl::StrFormat("a value of type %s is too large: its sizes are %s, and the limit is 2^%d elements",
                        type->to_string(), found, kMaxElementsLog2));
  }
  return absl::OkStatus();
}

std::vector<ir::Requirement> SizeGuard::requirements() const {
  std::vector<ir::Requirement> list;
  for (const ir::Type* type : types_) {
    ir::Index elements = 1;
    for (const ir::Dim& dim : type->shape) elements *= ir::max(dim, 1);
    list.push_back({(int64_t{1} << kMaxElementsLog2) - elements,
                    absl::StrFormat("a value of type %s is too large: the limit is 2^%d elements",
                                    type->to_string(), kMaxElementsLog2)});
  }
  return list;
}

}  // namespace lazuli::driver
