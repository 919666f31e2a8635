#include "lazuli/lowering/plan/joined_rows.h"

#include <bit>
#include <numeric>

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {
namespace {

std::vector<int> lanes_from(int first, int count) {
  std::vector<int> mask(count);
  std::iota(mask.begin(), mask.end(), first);
  return mask;
}

// The address of both accesses together, if the second continues the first.
std::optional<Index> continued(const Exprs& exprs, const Index& first, const Index& second, int width) {
  const ir::AtomPtr lane = lane_in(first);
  if (!lane || lane_count(*lane) != width || lane_stride(exprs, first) != Index(1) || second - first != width)
    return std::nullopt;
  return first - Index(lane) + lanes(2 * width, 2 * width);
}

// Makes one expression of twice the lanes from two of the same form.
class Zipper {
 public:
  Zipper(Exprs& exprs, int width) : exprs_(exprs), width_(width) {}

  ExprRef operator()(ExprRef a, ExprRef b) {
    if (const auto found = done_.find({a, b}); found != done_.end()) return found->second;
    const ExprRef both = zip(a, b);
    return done_[{a, b}] = both;
  }

 private:
  ExprRef zip(ExprRef a, ExprRef b) {
    const bool match = a != b && a->kind == b->kind && a->width == width_ && b->width == width_;
    if (match && a->kind == Expr::Kind::kApply && a->op == b->op &&
        a->operands.back()->dtype == b->operands.back()->dtype) {
      ExprList operands;
      for (size_t i = 0; i < a->operands.size(); ++i)
        operands.push_back((*this)(a->operands[i], b->operands[i]));
      return exprs_.apply(a->op, std::move(operands), a->dtype);
    }
    if (match && a->kind == Expr::Kind::kLoad && a->number == b->number) {
      if (const std::optional<Index> address = continued(exprs_, a->index, b->index, width_))
        return exprs_.load(a->buffer(), a->dtype, *address);
    }
    return exprs_.shuffle(a, b, width_, lanes_from(0, 2 * width_));
  }

  Exprs& exprs_;
  int width_;
  absl::flat_hash_map<std::pair<ExprRef, ExprRef>, ExprRef> done_;
};

}  // namespace

std::vector<Write> join_rows(Exprs& exprs, const std::vector<Write>& writes, size_t per_row, int width) {
  const size_t rows = writes.size() / per_row;
  if (!std::has_single_bit(rows)) return writes;
  std::vector<Write> joined = writes;
  std::vector<bool> is_dense(per_row, true);
  int lanes = width;
  for (; joined.size() > per_row; lanes *= 2) {
    Zipper zip(exprs, lanes);
    std::vector<Write> halved;
    for (size_t i = 0; i < joined.size(); ++i) {
      if (i / per_row % 2 == 1) continue;
      const Write& next = joined[i + per_row];
      const std::optional<Index> address = continued(exprs, joined[i].address, next.address, lanes);
      is_dense[i % per_row] = is_dense[i % per_row] && address;
      halved.push_back({next.buffer, address.value_or(0), zip(joined[i].value, next.value)});
    }
    joined = std::move(halved);
  }
  std::vector<Write> out;
  for (size_t i = 0; i < per_row; ++i) {
    if (is_dense[i]) out.push_back(joined[i]);
    for (size_t row = 0; !is_dense[i] && row < rows; ++row) {
      const ExprRef all = joined[i].value;
      out.push_back({joined[i].buffer, writes[row * per_row + i].address,
                     exprs.shuffle(all, all, lanes, lanes_from(static_cast<int>(row) * width, width))});
    }
  }
  return out;
}

}  // namespace lazuli::plan
