#include "lazuli/tests/support/graphs.h"

#include <cmath>

#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/literal.h"
#include "lazuli/ir/text.h"
#include "lazuli/ir/text/syntax.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {
namespace {

bool agree(Scalar actual, Scalar expected, double tolerance) {
  if (!is_float(expected.dtype())) return actual == expected;
  const double a = actual.to_double();
  const double b = expected.to_double();
  if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <=
         tolerance * 2 / exact_integer_limit(expected.dtype()) * std::max(std::abs(b), 1.0);
}

}  // namespace

ir::GraphPtr graph_of(std::string_view text) { return value_or_throw(ir::parse(text)); }

Array array_of(std::string_view literal) {
  const ir::GraphPtr graph = graph_of("%x = constant " + std::string(literal) + " return %x");
  return value_or_throw(ir::interpret(*graph, {}))[0];
}

std::string text_of(const Array& array) { return ir::text::literal_text(array); }

Array array_from(DType dtype, const Ints& sizes, absl::FunctionRef<Scalar(int64_t)> element) {
  Array array = value_or_throw(Array::allocate(dtype, sizes));
  const int64_t count = array.element_count();
  for (int64_t i = 0; i < count; ++i) element(i).to(dtype).store(array.buffer.data() + i * byte_width(dtype));
  return array;
}

std::string bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.buffer.data()), static_cast<size_t>(array.byte_count())};
}

std::string interpreted(const ir::Graph& graph, const std::vector<std::string>& arguments) {
  std::vector<Array> arrays;
  for (const std::string& argument : arguments) arrays.push_back(array_of(argument));
  const absl::StatusOr<std::vector<Array>> results = ir::interpret(graph, arrays);
  if (!results.ok()) return std::string(results.status().message());
  return absl::StrJoin(*results, "; ", [](std::string* out, const Array& array) { *out += text_of(array); });
}

std::string difference(const Array& actual, const Array& expected, double tolerance) {
  if (actual.dtype != expected.dtype || actual.sizes != expected.sizes) {
    return absl::StrCat("the type is ", actual.type_string(), ", not ", expected.type_string());
  }
  const int64_t count = expected.element_count();
  for (int64_t i = 0; i < count; ++i) {
    const Scalar a = ir::element_of(actual, i);
    const Scalar b = ir::element_of(expected, i);
    if (actual.dtype == kBool && actual.elements<uint8_t>()[i] > 1)
      return absl::StrCat("bool ", i, " is neither 0 nor 1");
    if (agree(a, b, tolerance)) continue;
    return absl::StrCat("element ", i, " of ", actual.type_string(), " is ", a.to_string(), ", not ",
                        b.to_string());
  }
  return "";
}

}  // namespace lazuli::test
