#include "lazuli/ir/inference/inference.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include "lazuli/ir/lists.h"

namespace lazuli::ir {
namespace {

// Keeps the arithmetic on symbolic sizes quick, and its recursion shallow.
constexpr int kMaxShapeParts = 4096;

int64_t count_atoms(const Index& index) {
  int64_t count = 0;
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors)
      count += 1 + count_atoms(atom->first) + count_atoms(atom->second);
  }
  return count;
}

bool is_too_complex(const Shape& shape) {
  double product_terms = 1;
  int64_t atoms = 0;
  for (const Dim& dim : shape) {
    product_terms *= std::max<int64_t>(std::ssize(dim.terms()) + (dim.constant() != 0 ? 1 : 0), 1);
    atoms += count_atoms(dim);
  }
  return product_terms > kMaxShapeParts || atoms > kMaxShapeParts;
}

absl::Status check_index(const Index& index, Attr name) {
  absl::Status status;
  index.for_each_leaf([&](const AtomPtr& leaf) {
    status.Update(leaf->kind == Atom::Kind::kSymbol
                      ? check_symbol_bounds(leaf->name, leaf->lower_bound, leaf->upper_bound)
                      : invalid("%s holds a loop variable: %s", name_of(name), index));
  });
  LAZULI_RETURN_IF_ERROR(status);
  // The stride of a dim of size 1 addresses nothing, so it may be anything.
  return name == Attr::kStrides ? absl::OkStatus() : check_magnitude(magnitude(index), name_of(name));
}

absl::Status check_attribute(const Attribute& attribute, Attr name) {
  if (attribute.index() != static_cast<size_t>(type_of(name))) {
    return invalid("the attribute %s has the wrong type", name_of(name));
  }
  if (const auto* index = std::get_if<Index>(&attribute)) return check_index(*index, name);
  if (const auto* shape = std::get_if<Shape>(&attribute)) {
    for (const Index& index : *shape) LAZULI_RETURN_IF_ERROR(check_index(index, name));
  }
  if (const auto* bodies = std::get_if<Bodies>(&attribute)) {
    if (contains(*bodies, nullptr)) return invalid("a body is null");
  }
  return absl::OkStatus();
}

}  // namespace

double magnitude(const Index& index) {
  double sum = std::abs(static_cast<double>(index.constant()));
  for (const Term& term : index.terms()) sum += std::abs(static_cast<double>(term.coefficient));
  return sum;
}

absl::Status check_magnitude(double value, std::string_view what) {
  if (value <= static_cast<double>(kMaxExtent)) return absl::OkStatus();
  return invalid("%s overflows: it reaches %g, and the limit is %d", what, value, kMaxExtent);
}

absl::Status check_shape_size(const Shape& shape) {
  if (std::ssize(shape) > kMaxRank)
    return invalid("the rank %d is above the limit of %d", shape.size(), kMaxRank);
  if (is_too_complex(shape))
    return invalid("multiplied out, the shape's expressions have over %d parts", kMaxShapeParts);
  // An empty shape needs strides too, so a 0 counts as 1.
  double count = 1;
  for (const Dim& dim : shape) count *= std::max(magnitude(dim), 1.0);
  if (count <= static_cast<double>(kMaxExtent)) return absl::OkStatus();
  return check_magnitude(count, absl::StrFormat("the element count of %s", shape));
}

absl::Status check_symbol_bounds(const std::string& name, int64_t low, int64_t high) {
  if (low >= 0 && low <= high && low <= kMaxExtent) return absl::OkStatus();
  return invalid("the bounds [%d, %d] of the symbol %s must satisfy 0 <= low <= high", low, high, name);
}

bool surely_equal(const Type& a, const Type& b) {
  return a.dtype == b.dtype && std::ranges::equal(a.shape, b.shape, [](const Dim& x, const Dim& y) {
           return is_equal(x, y) == Truth::kYes;
         });
}

absl::Status check_dims(const Ints& dims, const Type& type) {
  std::bitset<kMaxRank> seen;
  for (const int64_t dim : dims) {
    if (dim < 0 || dim >= type.rank()) return invalid("%s has no dim %d", type, dim);
    if (seen[dim]) return invalid("dim %d is named twice in %s", dim, list_text(dims));
    seen[dim] = true;
  }
  return absl::OkStatus();
}

absl::Status Inference::run() {
  LAZULI_RETURN_IF_ERROR(check_signature());
  switch (info(node_.op()).kind) {
    case OpKind::kSource:
      return infer_source(*this);
    case OpKind::kElementwise:
      return infer_elementwise(*this);
    case OpKind::kView:
      return infer_view(*this);
    case OpKind::kUpdate:
      return infer_update(*this);
    case OpKind::kIndexing:
      return infer_indexing(*this);
    case OpKind::kReduction:
      return infer_reduction(*this);
    case OpKind::kControl:
      return infer_control(*this);
  }
  std::abort();
}

absl::Status Inference::check_signature() const {
  const OpInfo& row = info(node_.op());
  if (row.arity >= 0 && operand_count() != row.arity) {
    return invalid("the operand count must be %d, but is %d", row.arity, operand_count());
  }
  if (row.arity < 0) LAZULI_RETURN_IF_ERROR(check_min_operands(1));
  for (int64_t i = 0; i < operand_count(); ++i) {
    if (!node_.operand(i).exists()) return invalid("operand %d is no result of a node", i);
  }
  if (node_.attributes().size() != row.attributes.size()) {
    return invalid("the attribute count must be %d, but is %d", row.attributes.size(),
                   node_.attributes().size());
  }
  for (size_t i = 0; i < row.attributes.size(); ++i) {
    LAZULI_RETURN_IF_ERROR(check_attribute(node_.attributes()[i], row.attributes[i]));
  }
  return absl::OkStatus();
}

absl::Status Inference::give(Type type) {
  LAZULI_RETURN_IF_ERROR(check_shape_size(type.shape));
  types_.push_back(std::move(type));
  return absl::OkStatus();
}

absl::Status Inference::require(const Index& a, const Index& b, const Index& count,
                                absl::FunctionRef<std::string()> message) {
  const Truth holds = is_less_equal(a, b);
  if (holds == Truth::kYes || count == 0) return absl::OkStatus();
  const bool has_elements = count.lower_bound() > 0;
  if (holds == Truth::kNo && has_elements) return absl::InvalidArgumentError(message());
  const Index slack = has_elements ? b - a : max(b - a, -count);
  requirements_.push_back({slack, absl::StrFormat("%s: %s", info(node_.op()).name, message())});
  return absl::OkStatus();
}

absl::Status Inference::require_not_negative(Attr name) {
  const Shape& list = node_.indices(name);
  for (int64_t i = 0; i < std::ssize(list); ++i) {
    LAZULI_RETURN_IF_ERROR(
        require_order(0, list[i], "entry %d of %s %s is negative", i, name_of(name), list));
  }
  return absl::OkStatus();
}

absl::Status Inference::require_same_shape(int64_t model, int64_t first, int64_t last) {
  static constexpr char kMessage[] = "operand %d is %s but operand %d is %s; their shapes must be equal";
  const Type& expected = operand(model);
  for (int64_t i = first; i < last; ++i) {
    const Type& type = operand(i);
    if (type.rank() != expected.rank()) return invalid(kMessage, model, expected, i, type);
    for (int64_t d = 0; d < type.rank(); ++d) {
      LAZULI_RETURN_IF_ERROR(
          require_equal(type.shape[d], expected.shape[d], kMessage, model, expected, i, type));
    }
  }
  return absl::OkStatus();
}

absl::Status Inference::check_min_operands(int64_t count) const {
  if (operand_count() >= count) return absl::OkStatus();
  return invalid("the operand count must be at least %d, but is %d", count, operand_count());
}

absl::Status Inference::check_same_dtype(int64_t a, int64_t b) const {
  if (operand(a).dtype == operand(b).dtype) return absl::OkStatus();
  return invalid("operand %d is %s but operand %d is %s; their dtypes must be equal, so convert one", a,
                 operand(a), b, operand(b));
}

absl::Status Inference::check_integer_scalars(int64_t first, int64_t last, std::string_view role) const {
  for (int64_t i = first; i < last; ++i) {
    if (!is_integer(operand(i).dtype) || operand(i).rank() != 0) {
      return invalid("%s must be an integer scalar, but operand %d is %s", role, i, operand(i));
    }
  }
  return absl::OkStatus();
}

absl::Status Inference::check_length(Attr name, int64_t length) const {
  const int64_t found =
      type_of(name) == AttrType::kInts ? std::ssize(node_.ints(name)) : std::ssize(node_.indices(name));
  if (found == length) return absl::OkStatus();
  return invalid("the length of %s must be %d, but is %d", name_of(name), length, found);
}

absl::Status Inference::check_at_least(Attr name, int64_t least) const {
  const Ints& list = node_.ints(name);
  if (std::ranges::all_of(list, [&](int64_t value) { return value >= least; })) return absl::OkStatus();
  return invalid("each of %s must be at least %d, but they are %s", name_of(name), least, list_text(list));
}

}  // namespace lazuli::ir
