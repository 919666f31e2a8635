// Times single ops as a user calls them, in every dtype that they take.
// usage: ops_benchmark [FORM SECONDS [PART...]]
// Prints a line for each op and dtype whose names hold every PART: the family, the op, the dtype, the median
// microseconds and a checksum of the results, apart by tabs. Without arguments, lists the forms of operand.

#include <cmath>
#include <cstdio>
#include <span>
#include <string>

#include "ops.h"
#include "timing.h"

namespace {

using lz::Tensor;

struct Form {
  const char* name;
  int64_t rows;
  int64_t columns;
  Tensor (*lay_out)(const Tensor& dense);
};

Tensor dense(const Tensor& x) { return x; }

const Form kForms[] = {
    {"small", 12, 100, dense},
    {"large", 600, 900, dense},
    {"short_rows", 20'000, 10, dense},
    {"strided", 600, 450, [](const Tensor& x) { return lz::stack({x, x}, 2).select(2, 0); }},
    {"transposed", 600, 450, [](const Tensor& x) { return x.t().contiguous().t(); }},
};

struct Type {
  const char* name;
  decltype(lz::kFloat32) dtype;
  Takes kind;
};

const Type kTypes[] = {{"f32", lz::kFloat32, Takes::kFloats},   {"f64", lz::kFloat64, Takes::kFloats},
                       {"bf16", lz::kBFloat16, Takes::kFloats}, {"i64", lz::kInt64, Takes::kIntegers},
                       {"i32", lz::kInt32, Takes::kIntegers},   {"u8", lz::kUInt8, Takes::kIntegers}};

Operands make_operands(const Form& form, const Type& type) {
  const std::vector<int64_t> shape = {form.rows, form.columns};
  const auto integers = [&](int64_t bound) { return indices(form.rows * form.columns, bound).view(shape); };
  const bool is_float = type.kind == Takes::kFloats;
  const Tensor x = form.lay_out((is_float ? noise(shape) * 2 : integers(100)).to(type.dtype));
  const Tensor y = (is_float ? noise(shape) * 0.25 + 0.5 : integers(7) + 1).to(type.dtype);
  Operands operands{x,
                    y,
                    y.clone(),
                    y[0],
                    x.unflatten(0, {1, 4, -1}),
                    noise(shape) > 0,
                    indices(form.rows, form.rows),
                    indices(form.columns, form.columns),
                    integers(form.columns)};
  evaluate(x, y, operands.total, operands.mask);
  return operands;
}

// The weights make it depend on the order of the elements.
double checksum(const std::vector<Tensor>& results) {
  double sum = 0;
  for (const Tensor& result : results) {
    for (int64_t i = 0; const float value : values_of(result.to(lz::kFloat32)))
      sum += std::abs(value) * static_cast<double>(1 + i++ % 7);
  }
  return sum;
}

void time_op(const Op& op, const Type& type, const Operands& operands, double seconds) {
  const auto run = [&] {
    std::vector<Tensor> results = op.run(operands);
    evaluate(results.front(), results.back());
    return results;
  };
  const double sum = checksum(run());
  median_microseconds(seconds / 2, run);  // A compile leaves the caches cold and the workers asleep.
  std::printf("%s\t%s\t%s\t%.2f\t%.9g\n", op.family, op.text, type.name, median_microseconds(seconds, run),
              sum);
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() < 2) {
    for (const Form& form : kForms) std::puts(form.name);
    return 0;
  }
  const auto* form = std::ranges::find(kForms, words[0], &Form::name);
  if (form == std::end(kForms)) return 1;
  for (const Type& type : kTypes) {
    const Operands operands = make_operands(*form, type);
    for (const Op& op : kOps) {
      const std::string names = std::string(op.family) + " " + op.text + " " + type.name;
      const auto is_held = [&](const std::string& part) { return names.find(part) != std::string::npos; };
      if ((op.takes == Takes::kAll || op.takes == type.kind) &&
          std::ranges::all_of(std::span(words).subspan(2), is_held))
        time_op(op, type, operands, std::stod(words[1]));
    }
  }
}
