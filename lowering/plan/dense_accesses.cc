#include "lazuli/lowering/plan/dense_accesses.h"

#include <algorithm>
#include <map>

#include "lazuli/lowering/plan/schedule.h"
#include "lazuli/lowering/plan/shuffles.h"

namespace lazuli::plan {
namespace {

// Transposes the square block in each group of as many lanes as there are rows.
ExprList transpose(Exprs& exprs, ExprList rows, int width) {
  const int side = static_cast<int>(rows.size());
  const auto zip = [&](ExprRef a, ExprRef b, int half) {
    return exprs.shuffle(a, b, width, mask_of(width, [&](int lane) {
                           return lane % 2 * width + lane / side * side + (half * side + lane % side) / 2;
                         }));
  };
  for (int done = 1; done < side; done *= 2) {
    ExprList zipped;
    for (int i = 0; i < side; ++i) zipped.push_back(zip(rows[i / 2], rows[(i + side) / 2], i % 2));
    rows = std::move(zipped);
  }
  return rows;
}

// Bools and halves shuffle faster as the integers that are stored than as they are held in registers.
DType stored_as(DType dtype) { return dtype == kBool ? kUInt8 : is_half(dtype) ? kUInt16 : dtype; }

ExprRef reinterpret(Exprs& exprs, ExprRef value, DType dtype) {
  if (value->dtype == dtype) return value;
  return exprs.apply(byte_width(dtype) == 1 ? Op::kConvert : Op::kBitcast, {value}, dtype);
}

int shortest_side(DType dtype) { return std::min(kTransposedRun, kGroupBytes / byte_width(dtype)); }

// Accesses to one buffer whose lanes are a fixed stride apart, and which differ by constants.
template <typename Member>
struct Family {
  BufferId buffer;
  ir::AtomPtr lane;
  Index stride;
  Index origin;  // The address of lane 0, without its constant.
  std::map<int64_t, Member> members;

  int width() const { return lane_width(*lane); }
  bool is_full() const { return lane_count(*lane) == width(); }
  bool has_short_stride() const {
    return stride.is_constant() && std::abs(stride.constant()) <= kLongestShuffledStride;
  }
  bool has_run(int64_t offset, int64_t length) const {
    return std::distance(members.lower_bound(offset), members.lower_bound(offset + length)) == length;
  }
  // Of the largest block that can be transposed from `offset` on; 0 if there is none.
  int side_at(int64_t offset, DType dtype) const {
    for (int side = std::min(kGroupBytes / byte_width(dtype), width()); side >= shortest_side(dtype);
         side /= 2) {
      if (has_run(offset, side)) return side;
    }
    return 0;
  }
  // An idle lane stands in for the last one in use.
  Index run_address(int64_t offset, int number, int side) const {
    return origin + offset + stride * min(number, lane->second) + lanes(side, side);
  }
};

template <typename Member>
bool join_family(const Exprs& exprs, std::vector<Family<Member>>& families, BufferId buffer,
                 const Index& address, Member member) {
  const std::optional<Index> stride = lane_stride(exprs, address);
  if (!stride || *stride == 0 || *stride == 1 || *stride == -1) return false;
  const ir::AtomPtr lane = lane_in(address);
  const Index origin = address - *stride * Index(lane) - address.constant();
  auto family = std::ranges::find_if(families, [&](const Family<Member>& f) {
    return f.buffer == buffer && f.lane->hash == lane->hash && f.stride == *stride && f.origin == origin;
  });
  if (family == families.end()) family = families.insert(family, {buffer, lane, *stride, origin});
  family->members.insert_or_assign(address.constant(), member);
  return true;
}

// Replaces the loads that lie within one stride from `first`.
void load_and_deal(Exprs& exprs, Family<ExprRef>& family, Rewriter& rewriter) {
  const bool is_backward = family.stride.constant() < 0;
  const auto stride = static_cast<int>(std::abs(family.stride.constant()));
  const int width = family.width();
  const Index lowest = family.origin - (is_backward ? (width - 1) * stride : 0);
  const auto [first, first_load] = *family.members.begin();
  const auto end = family.members.lower_bound(first + stride);
  // The last vector moves back, so that it ends where the loads do.
  const int last_start = (width - 1) * stride + static_cast<int>(std::prev(end)->first - first) + 1 - width;
  const auto start = [&](int vector) { return std::min(vector * width, last_start); };
  ExprList vectors;
  for (int i = 0; i * width < last_start + width; ++i) {
    vectors.push_back(exprs.load(family.buffer, stored_as(first_load->dtype),
                                 lowest + first + start(i) + Index(family.lane)));
  }
  for (auto member = family.members.begin(); member != end; member = family.members.erase(member)) {
    const ExprRef dealt = collect_lanes(exprs, vectors, width, [&](int lane) {
      const int element =
          (is_backward ? width - 1 - lane : lane) * stride + static_cast<int>(member->first - first);
      return std::pair(element / width, element - start(element / width));
    });
    rewriter.replace(member->second, reinterpret(exprs, dealt, first_load->dtype));
  }
}

// Narrow integers a few places apart, such as one channel of pixels, as i32s. Each group of lanes loads its
// own bytes, so that one cheap shuffle both picks and widens them. Null if they lie too far apart.
ExprRef load_and_widen(Exprs& exprs, ExprRef load) {
  const ir::AtomPtr lane = lane_in(load->index);
  const std::optional<Index> step = lane_stride(exprs, load->index);
  if (!is_integer(load->dtype) || !lane || lane_count(*lane) != load->width || !step || !step->is_constant())
    return nullptr;
  const int64_t stride = step->constant();
  const int length = kGroupBytes / byte_width(load->dtype);
  const int64_t span = (load->width - 1) * stride;
  if (std::abs(stride) < 2 || std::abs(stride) > length / kGroup || std::abs(span) < length - 1 ||
      load->width < 2 * kGroup)
    return nullptr;
  // From lane 0. The highest group moves back, so that it ends where the lanes do.
  const auto start = [&](int group) {
    return std::min((group * kGroup + (stride < 0 ? kGroup - 1 : 0)) * stride,
                    std::max<int64_t>(span, 0) + 1 - length);
  };
  const auto bytes_of = [&](int group) {
    const Index first = load->index - stride * Index(lane) + start(group);
    return exprs.load(load->buffer(), load->dtype, first + lanes(length, length));
  };
  // A signed element goes to the top of its i32, and a shift brings it down.
  const int parts = length / kGroup;
  const int own_part = is_signed(load->dtype) ? parts - 1 : 0;
  ExprList pairs;
  for (int group = 0; group < load->width / kGroup; group += 2) {
    const ExprRef both = side_by_side(exprs, {bytes_of(group), bytes_of(group + 1)}, length);
    const std::vector<int> picks = mask_of(2 * length, [&](int i) {
      const int64_t place = (group * kGroup + i / parts) * stride - start(group + i / length);
      return i % parts == own_part ? static_cast<int>(i / length * length + place) : 2 * length;
    });
    pairs.push_back(exprs.shuffle(both, exprs.constant(0, load->dtype), 2 * length, picks, kInt32));
  }
  const ExprRef wide = side_by_side(exprs, std::move(pairs), 2 * kGroup);
  if (own_part == 0) return wide;
  return exprs.apply(Op::kShiftRightArithmetic,
                     {wide, exprs.constant(own_part * bit_width(load->dtype), kInt32)});
}

void load_and_transpose(Exprs& exprs, const Family<ExprRef>& family, int64_t offset, int side,
                        Rewriter& rewriter) {
  const DType dtype = family.members.at(offset)->dtype;
  ExprList rows;
  for (int row = 0; row < side; ++row) {
    ExprList parts;
    for (int lane = row; lane < family.width(); lane += side)
      parts.push_back(exprs.load(family.buffer, stored_as(dtype), family.run_address(offset, lane, side)));
    rows.push_back(side_by_side(exprs, std::move(parts), side));
  }
  for (const ExprRef column : transpose(exprs, std::move(rows), family.width()))
    rewriter.replace(family.members.at(offset++), reinterpret(exprs, column, dtype));
}

// Takes `count` members from the first on.
ExprList take_values(Exprs& exprs, Family<Write>& family, int64_t first, int64_t count) {
  ExprList values;
  for (int64_t i = 0; i < count; ++i) {
    const ExprRef value = family.members.extract(first + i).mapped().value;
    values.push_back(reinterpret(exprs, value, stored_as(value->dtype)));
  }
  return values;
}

void interleave_and_store(Exprs& exprs, Family<Write>& family, int64_t first, std::vector<Write>& out) {
  const auto stride = static_cast<int>(family.stride.constant());
  const int width = family.width();
  const ExprList values = take_values(exprs, family, first, stride);
  for (int start = 0; start < stride * width; start += width) {
    const ExprRef vector = collect_lanes(exprs, values, width, [&](int lane) {
      return std::pair((start + lane) % stride, (start + lane) / stride);
    });
    out.push_back({family.buffer, family.origin + first + start + Index(family.lane), vector});
  }
}

void transpose_and_store(Exprs& exprs, Family<Write>& family, int64_t first, int side,
                         std::vector<Write>& out) {
  const ExprList rows = transpose(exprs, take_values(exprs, family, first, side), family.width());
  // Idle lanes go first, so that the lane whose address they share overwrites them.
  for (int lane = last_lane(*family.lane); lane >= 0; --lane) {
    const ExprRef row = rows[lane % side];
    out.push_back({family.buffer, family.run_address(first, lane, side),
                   take_lanes(exprs, row, row, family.width(), lane / side * side, side)});
  }
}

}  // namespace

Rewriter densify_loads(Exprs& exprs, std::span<const ExprRef> roots) {
  std::vector<Family<ExprRef>> families;
  Rewriter rewriter(exprs);
  for (const ExprRef expr : post_order(roots)) {
    const bool widens_load = expr->kind == Expr::Kind::kApply && expr->op == Op::kConvert &&
                             byte_width(expr->dtype) >= 4 && expr->operands[0]->kind == Expr::Kind::kLoad;
    if (const ExprRef wide = widens_load ? load_and_widen(exprs, expr->operands[0]) : nullptr)
      rewriter.replace(expr, exprs.convert(wide, expr->dtype));
    if (expr->kind == Expr::Kind::kLoad && expr->width > 1)
      join_family(exprs, families, expr->buffer(), expr->index, expr);
  }
  for (Family<ExprRef>& family : families) {
    while (family.has_short_stride() && family.is_full() && !family.members.empty())
      load_and_deal(exprs, family, rewriter);
    int64_t covered = INT64_MIN;
    for (const auto& [offset, load] : family.members) {
      // The end of a longer run overlaps the part before it.
      for (int64_t first = offset; first > offset - shortest_side(load->dtype) && offset >= covered;
           --first) {
        const int side = family.side_at(first, load->dtype);
        if (side == 0) continue;
        load_and_transpose(exprs, family, first, side, rewriter);
        covered = first + side;
      }
    }
  }
  return rewriter;
}

std::vector<Write> densify_stores(Exprs& exprs, const std::vector<Write>& writes) {
  std::vector<Write> out;
  std::vector<Family<Write>> families;
  for (const Write& write : writes) {
    if (!join_family(exprs, families, write.buffer, write.address, write)) out.push_back(write);
  }
  for (Family<Write>& family : families) {
    while (!family.members.empty()) {
      const int64_t first = family.members.begin()->first;
      const DType dtype = family.members.begin()->second.value->dtype;
      if (family.has_short_stride() && family.stride.constant() > 0 && family.is_full() &&
          family.has_run(first, family.stride.constant())) {
        interleave_and_store(exprs, family, first, out);
      } else if (const int side = family.side_at(first, dtype); side > 0) {
        transpose_and_store(exprs, family, first, side, out);
      } else {
        out.push_back(family.members.extract(first).mapped());
      }
    }
  }
  return out;
}

}  // namespace lazuli::plan
