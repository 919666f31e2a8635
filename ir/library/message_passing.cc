#include "lazuli/ir/library/message_passing.h"

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/guarded.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"

namespace lazuli::ir {
namespace {

using HandleOrError = absl::StatusOr<Handle>;

// In the order of MessageOp, and of Aggregation.
constexpr Op kMessageOps[] = {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv};
constexpr const char* kSegmentNames[] = {"segment_sum", "segment_mean", "segment_max", "segment_min"};

const Dim& leading_size(const Handle& data) { return data.shape().front(); }
Shape feature_shape(const Handle& data) { return without_dims(data.shape(), {0}); }

// The same data with dims of size 1 in front of its features.
Handle with_rank(const Handle& data, int64_t rank) {
  if (!data.valid()) return data;
  Shape shape = data.shape();
  shape.insert(shape.begin() + 1, rank - data.rank(), 1);
  return reshape(data, std::move(shape));
}

// The data in the dtype that it is computed in.
HandleOrError data_operand(const char* role, const Handle& data) {
  if (data.rank() == 0) return invalid("%s must have rank 1 or more, but is %s", role, data.type());
  if (data.dtype() == kBool) return invalid("%s must hold numbers, but is %s", role, data.type());
  return widened(data);
}

absl::Status check_combinable(const Handle& x, const Handle& y) {
  if (x.dtype() != y.dtype()) return invalid("x %s and y %s must have the same dtype", x.type(), y.type());
  if (broadcast_shapes(feature_shape(x), feature_shape(y)).ok()) return absl::OkStatus();
  return invalid("the features of x %s and y %s do not broadcast", x.type(), y.type());
}

Handle combine_rows(MessageOp op, const Handle& a, const Handle& b) {
  const int64_t rank = std::max(a.rank(), b.rank());
  return elementwise(kMessageOps[static_cast<int>(op)], {with_rank(a, rank), with_rank(b, rank)});
}

// The row that each edge reads or writes.
class EdgeEnds {
 public:
  // `role` names the indices in the errors of `op`.
  static absl::StatusOr<EdgeEnds> make(const char* op, const char* role, const Handle& indices) {
    const bool is_vector = indices.rank() == 1 || (indices.rank() == 2 && indices.shape()[1] == 1);
    if (!is_vector || (indices.dtype() != kInt32 && indices.dtype() != kInt64)) {
      return invalid("%s must be i32 or i64, shaped [E] or [E, 1], but is %s", role, indices.type());
    }
    return EdgeEnds(op, role, indices);
  }

  absl::Status check_row_for_each(const char* role, const Handle& other) const {
    if (other.rank() > 0 && leading_size(other) == edges_) return absl::OkStatus();
    return invalid("%s %s must have a row for each of the %s entries of %s", role, other.type(), edges_,
                   role_);
  }

  void require_rising() {
    const Handle previous = pad(indices_, Scalar::lowest(indices_.dtype()), {1}, {-1});
    const Handle positions = builder().iota({kInt64, {edges_}}, 0);
    const Handle first_fall =
        reduce(select(lt(indices_, previous), positions, INT64_MAX), {0}, Combiner::kMin);
    indices_ =
        check(indices_, ne(first_fall, INT64_MAX),
              absl::StrFormat("%s: %s must not decrease, but do at position {0}", op_, role_), {first_fall});
  }

  // This comes before the functions below.
  absl::Status require_below(const Dim& rows) {
    if (rows.upper_bound() < 0) return invalid("the number of rows, %s, is negative", rows);
    if (rows == 0 && edges_.lower_bound() > 0) return invalid("%s is not empty, but addresses 0 rows", role_);
    rows_ = rows;
    indices_ = check_range(indices_, 0, rows, absl::StrCat(op_, ": ", role_));
    return absl::OkStatus();
  }

  Handle read(const Handle& data) const {
    return data.valid() ? torch_index_select(data, indices_, 0) : data;
  }

  // Every row starts as `initial`: a scalar, or a vector with an entry for each row.
  Handle write(const Handle& messages, Combiner combiner, const Handle& initial) const {
    if (!messages.valid()) return messages;
    const Shape shape = concatenated({rows_}, feature_shape(messages));
    const Handle target = broadcast_in_dim(initial, shape, dim_range(0, initial.rank()));
    const Handle spread = broadcast_in_dim(indices_, messages.shape(), {0});
    return scatter(target, messages, {spread}, {0}, concatenated({-1}, dim_range(1, messages.rank())),
                   combiner);
  }

  Handle sum(const Handle& messages) const {
    return write(messages, Combiner::kAdd, builder().scalar(0, messages.dtype()));
  }

  Handle aggregate(const Handle& messages, Aggregation aggregation) const {
    if (aggregation == Aggregation::kSum) return sum(messages);
    if (aggregation == Aggregation::kMean) return mean(messages);
    // Empty rows start at 0, which spares a pass over the result.
    const bool is_max = aggregation == Aggregation::kMax;
    const DType dtype = messages.dtype();
    const Handle identity = builder().scalar(is_max ? Scalar::lowest(dtype) : Scalar::highest(dtype), dtype);
    return write(messages, is_max ? Combiner::kMax : Combiner::kMin, select(gt(counts(), 0), identity, 0));
  }

 private:
  EdgeEnds(const char* op, const char* role, const Handle& indices)
      : op_(op),
        role_(role),
        edges_(leading_size(indices)),
        indices_(reshape(indices, {leading_size(indices)})) {}

  Builder& builder() const { return indices_.builder(); }

  Handle counts() const { return sum(builder().full(1, {position_dtype(edges_), {edges_}})); }

  Handle mean(const Handle& messages) const {
    const DType dtype = messages.dtype();
    // A narrow integer may not hold the count.
    const DType wide = is_float(dtype) || dtype == kUInt64 ? dtype : kInt64;
    const Handle divisor = with_rank(convert(maximum(counts(), 1), wide), messages.rank());
    return convert(convert(sum(messages), wide) / divisor, dtype);
  }

  const char* op_;
  const char* role_;
  Dim edges_;
  Dim rows_;
  Handle indices_;
};

struct CheckedEdges {
  EdgeEnds sources;
  EdgeEnds destinations;
};

absl::StatusOr<CheckedEdges> checked_edges(const char* op, const Handle& src, const Dim& source_rows,
                                           const Handle& dst, const Dim& destination_rows) {
  LAZULI_ASSIGN_OR_RETURN(EdgeEnds sources, EdgeEnds::make(op, "src", src));
  LAZULI_ASSIGN_OR_RETURN(EdgeEnds destinations, EdgeEnds::make(op, "dst", dst));
  LAZULI_RETURN_IF_ERROR(sources.check_row_for_each("dst", dst));
  LAZULI_RETURN_IF_ERROR(sources.require_below(source_rows));
  LAZULI_RETURN_IF_ERROR(destinations.require_below(destination_rows));
  return CheckedEdges{std::move(sources), std::move(destinations)};
}

Dim receiving_rows(const Handle& x, const Dim& out_size) {
  return out_size.is_constant() && out_size.constant() < 1 ? leading_size(x) : out_size;
}

}  // namespace

Handle send_u_recv(const Handle& x, const Handle& src, const Handle& dst, Aggregation aggregation,
                   const Dim& out_size, Site site) {
  constexpr const char* kName = "send_u_recv";
  return guarded(kName, x, site, [&]() -> HandleOrError {
    LAZULI_ASSIGN_OR_RETURN(const Handle nodes, data_operand("x", x));
    LAZULI_ASSIGN_OR_RETURN(const CheckedEdges edges,
                            checked_edges(kName, src, leading_size(x), dst, receiving_rows(x, out_size)));
    return convert(edges.destinations.aggregate(edges.sources.read(nodes), aggregation), x.dtype());
  });
}

Handle send_ue_recv(const Handle& x, const Handle& y, const Handle& src, const Handle& dst, MessageOp op,
                    Aggregation aggregation, const Dim& out_size, Site site) {
  constexpr const char* kName = "send_ue_recv";
  return guarded(kName, x, site, [&]() -> HandleOrError {
    LAZULI_ASSIGN_OR_RETURN(const Handle nodes, data_operand("x", x));
    LAZULI_ASSIGN_OR_RETURN(const Handle edge_data, data_operand("y", y));
    LAZULI_RETURN_IF_ERROR(check_combinable(x, y));
    LAZULI_ASSIGN_OR_RETURN(const CheckedEdges edges,
                            checked_edges(kName, src, leading_size(x), dst, receiving_rows(x, out_size)));
    LAZULI_RETURN_IF_ERROR(edges.sources.check_row_for_each("y", y));
    const Handle messages = combine_rows(op, edges.sources.read(nodes), edge_data);
    return convert(edges.destinations.aggregate(messages, aggregation), x.dtype());
  });
}

Handle send_uv(const Handle& x, const Handle& y, const Handle& src, const Handle& dst, MessageOp op,
               Site site) {
  constexpr const char* kName = "send_uv";
  return guarded(kName, x, site, [&]() -> HandleOrError {
    LAZULI_ASSIGN_OR_RETURN(const Handle senders, data_operand("x", x));
    LAZULI_ASSIGN_OR_RETURN(const Handle receivers, data_operand("y", y));
    LAZULI_RETURN_IF_ERROR(check_combinable(x, y));
    LAZULI_ASSIGN_OR_RETURN(const CheckedEdges edges,
                            checked_edges(kName, src, leading_size(x), dst, leading_size(y)));
    return convert(combine_rows(op, edges.sources.read(senders), edges.destinations.read(receivers)),
                   x.dtype());
  });
}

Handle segment_reduce(const Handle& data, const Handle& ids, Aggregation aggregation, const Dim& num_segments,
                      Site site) {
  const char* name = kSegmentNames[static_cast<int>(aggregation)];
  return guarded(name, data, site, [&]() -> HandleOrError {
    LAZULI_ASSIGN_OR_RETURN(const Handle rows, data_operand("data", data));
    LAZULI_ASSIGN_OR_RETURN(EdgeEnds segments, EdgeEnds::make(name, "ids", ids));
    LAZULI_RETURN_IF_ERROR(segments.check_row_for_each("data", data));
    segments.require_rising();
    LAZULI_RETURN_IF_ERROR(segments.require_below(num_segments));
    return convert(segments.aggregate(rows, aggregation), data.dtype());
  });
}

Handle edge_softmax(const Handle& scores, const Handle& dst, const Dim& num_nodes, Site site) {
  constexpr const char* kName = "edge_softmax";
  return guarded(kName, scores, site, [&]() -> HandleOrError {
    if (!is_float(scores.dtype())) return invalid("scores must hold floats, but is %s", scores.type());
    LAZULI_ASSIGN_OR_RETURN(const Handle wide, data_operand("scores", scores));
    LAZULI_ASSIGN_OR_RETURN(EdgeEnds nodes, EdgeEnds::make(kName, "dst", dst));
    LAZULI_RETURN_IF_ERROR(nodes.check_row_for_each("scores", scores));
    LAZULI_RETURN_IF_ERROR(nodes.require_below(num_nodes));
    const Handle lowest = scores.builder().scalar(Scalar::lowest(wide.dtype()), wide.dtype());
    // The shift cancels, so it needs no gradient.
    const Handle peaks = stop_gradient(nodes.write(wide, Combiner::kMax, lowest));
    const Handle weights = exp(wide - nodes.read(peaks));
    return convert(weights / nodes.read(nodes.sum(weights)), scores.dtype());
  });
}

}  // namespace lazuli::ir
