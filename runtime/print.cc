#include "lazuli/runtime/print.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include "lazuli/runtime/scalar.h"

namespace lazuli {
namespace {

constexpr int64_t kMaxWholeElements = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr int64_t kLineWidth = 80;

enum class Notation : uint8_t { kWhole, kFixed, kScientific };

// One notation for all elements, so that the columns line up.
Notation choose_notation(const std::vector<Scalar>& elements) {
  double least = INFINITY;
  double greatest = 0;
  bool all_whole = true;
  for (const Scalar element : elements) {
    const double magnitude = std::abs(element.to_double());
    if (magnitude == 0 || !std::isfinite(magnitude)) continue;
    least = std::min(least, magnitude);
    greatest = std::max(greatest, magnitude);
    all_whole = all_whole && magnitude == std::floor(magnitude);
  }
  if (greatest > 1e8) return Notation::kScientific;
  if (all_whole) return Notation::kWhole;
  return least < 1e-4 || greatest > 1e3 * least ? Notation::kScientific : Notation::kFixed;
}

std::string format_element(Scalar element, Notation notation) {
  const double value = element.to_double();
  if (std::isnan(value)) return "nan";
  if (!is_float(element.dtype()) || std::isinf(value)) return element.to_string();
  if (notation == Notation::kWhole) return absl::StrFormat("%.0f.", value);
  return notation == Notation::kFixed ? absl::StrFormat("%.4f", value) : absl::StrFormat("%.4e", value);
}

class Printer {
 public:
  explicit Printer(const Array& array) : array_(array), elides_(array.element_count() > kMaxWholeElements) {
    const std::vector<Scalar> elements = shown_elements();
    const Notation notation = choose_notation(elements);
    for (const Scalar element : elements) {
      cells_.push_back(format_element(element, notation));
      cell_width_ = std::max(cell_width_, static_cast<int>(cells_.back().size()));
    }
  }

  std::string print() && {
    print_dim(0);
    return std::move(text_);
  }

 private:
  bool is_elided(int64_t size) const { return elides_ && size > 2 * kEdgeItems; }
  int64_t shown_count(int64_t size) const { return is_elided(size) ? 2 * kEdgeItems : size; }

  std::vector<Scalar> shown_elements() const {
    std::vector<int64_t> offsets = {0};
    for (const int64_t size : array_.sizes) {
      std::vector<int64_t> finer;
      const int64_t skipped = size - shown_count(size);
      for (const int64_t offset : offsets) {
        for (int64_t i = 0; i < shown_count(size); ++i) {
          finer.push_back(offset * size + i + (i < kEdgeItems ? 0 : skipped));
        }
      }
      offsets = std::move(finer);
    }
    std::vector<Scalar> elements;
    elements.reserve(offsets.size());
    for (const int64_t offset : offsets) {
      elements.push_back(
          Scalar::load(array_.dtype, array_.buffer.data() + offset * byte_width(array_.dtype)));
    }
    return elements;
  }

  void print_dim(int64_t dim) {
    if (dim == std::ssize(array_.sizes)) {
      absl::StrAppendFormat(&text_, "%*s", cell_width_, cells_[next_cell_++]);
      return;
    }
    const int64_t size = array_.sizes[dim];
    text_ += '[';
    for (int64_t i = 0; i < shown_count(size); ++i) {
      if (i > 0) print_separator(dim, i);
      if (i == kEdgeItems && is_elided(size)) {
        text_ += "...";
        print_separator(dim, i + 1);
      }
      print_dim(dim + 1);
    }
    text_ += ']';
  }

  void print_separator(int64_t dim, int64_t position) {
    const int64_t inner_dims = std::ssize(array_.sizes) - dim - 1;
    const int64_t cells_per_line = std::max<int64_t>((kLineWidth - dim) / (cell_width_ + 2), 1);
    if (inner_dims == 0 && (is_elided(array_.sizes[dim]) || position % cells_per_line != 0)) {
      text_ += ", ";
    } else {
      text_ += ',' + std::string(std::max<int64_t>(inner_dims, 1), '\n') + std::string(dim + 1, ' ');
    }
  }

  const Array& array_;
  bool elides_;
  std::vector<std::string> cells_;
  int cell_width_ = 0;
  size_t next_cell_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Array& array) {
  if (array.element_count() == 0) return array.type_string() + " []";
  const std::string elements = Printer(array).print();
  return array.type_string() + (elements.find('\n') != std::string::npos ? "\n" : " ") + elements;
}

std::ostream& operator<<(std::ostream& stream, const Array& array) { return stream << to_string(array); }

}  // namespace lazuli
