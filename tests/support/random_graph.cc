#include "lazuli/tests/support/random_graph.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "lazuli/tests/support/generator.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {
namespace {

Scalar random_element(Dice& dice, DType dtype, const Domain& domain) {
  if (dtype == kBool) return dice.one_in(2);
  const int64_t usual =
      dice.between(is_unsigned(dtype) ? std::max<int64_t>(domain.low, 0) : domain.low, domain.high);
  if (!domain.is_wild) return usual;
  if (dice.one_in(16)) return Scalar::from_bits(dtype, dice.bits());
  if (dice.one_in(32))
    return dice.one_of<Scalar>({Scalar::lowest(dtype), Scalar::highest(dtype), -0.0, std::nan("")});
  return is_float(dtype) ? Scalar(usual / dice.one_of<double>({1, 2, 3})) : usual;
}

}  // namespace

Ints Dice::distinct(int64_t count, int64_t limit) {
  Ints numbers(limit);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (int64_t i = 0; i < count; ++i) std::swap(numbers[i], numbers[between(i, limit - 1)]);
  numbers.resize(count);
  return numbers;
}

Array random_array(Dice& dice, DType dtype, const Ints& sizes, const Domain& domain) {
  return array_from(dtype, sizes, [&](int64_t) { return random_element(dice, dtype, domain); });
}

std::vector<Array> RandomGraph::arguments(const ir::SymbolMap& sizes, uint64_t seed) const {
  Dice dice(seed);
  std::vector<Array> arrays;
  for (const ir::Parameter& parameter : graph->parameters()) {
    Ints shape;
    for (const ir::Dim& dim : parameter.value.shape())
      shape.push_back(substitute_symbols(dim, sizes).constant());
    Domain domain = domains[arrays.size()];
    if (const std::optional<ir::Dim> size = size_value(parameter.value)) {
      domain.low = domain.high = substitute_symbols(*size, sizes).constant();
    }
    arrays.push_back(random_array(dice, parameter.value.dtype(), shape, domain));
  }
  return arrays;
}

RandomGraph random_graph(uint64_t seed) { return Generator(seed).generate(); }

bool is_math_function(ir::Op op) {
  return (op >= ir::Op::kRsqrt && op <= ir::Op::kLgamma) || op == ir::Op::kPow || op == ir::Op::kAtan2;
}

double tolerance_of(const ir::Value& value) {
  if (!is_math_function(value.node->op())) return 0;
  return is_half(value.dtype()) ? 1 : 8;
}

double exact_integer_limit(DType dtype) {
  if (is_half(dtype)) return dtype == kFloat16 ? 0x1p11 : 0x1p8;
  return dtype == kFloat32 ? 0x1p24 : 0x1p53;
}

std::vector<uint64_t> test_seeds(uint64_t usual_count) {
  uint64_t first = 0;
  uint64_t end = usual_count;
  if (const char* range = std::getenv("LAZULI_TEST_SEEDS")) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(range, ':');
    if (!absl::SimpleAtoi(parts.first, &first) || !absl::SimpleAtoi(parts.second, &end) || first >= end) {
      throw std::invalid_argument("LAZULI_TEST_SEEDS must be first:end, as in 1000:2000");
    }
  }
  std::vector<uint64_t> seeds(end - first);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

}  // namespace lazuli::test
