// The IR library checks shapes and dtypes. What is left for the call is names, and counts that data decides.
#include "lazuli/compiler/lazy/message_passing.h"

#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/library/message_passing.h"

namespace lazuli {

using namespace lazy;

namespace {

using ir::Aggregation;
using ir::MessageOp;

int64_t message_op_named(const char* op, std::string_view name) {
  return choose(op, "message_op", name, {"add", "sub", "mul", "div"});
}

int64_t aggregation_named(const char* op, std::string_view name) {
  return choose(op, "reduce", name, {"sum", "mean", "max", "min"});
}

Handle build_send_u_recv(const Inputs& in) {
  return ir::send_u_recv(in.operands[0], in.operands[1], in.operands[2],
                         static_cast<Aggregation>(in.attributes[0]), in.sizes[0]);
}

Handle build_send_ue_recv(const Inputs& in) {
  return ir::send_ue_recv(in.operands[0], in.operands[1], in.operands[2], in.operands[3],
                          static_cast<MessageOp>(in.attributes[0]),
                          static_cast<Aggregation>(in.attributes[1]), in.sizes[0]);
}

Handle build_send_uv(const Inputs& in) {
  return ir::send_uv(in.operands[0], in.operands[1], in.operands[2], in.operands[3],
                     static_cast<MessageOp>(in.attributes[0]));
}

template <Aggregation kAggregation>
Handle build_segment_reduce(const Inputs& in) {
  return ir::segment_reduce(in.operands[0], in.operands[1], kAggregation, in.sizes[0]);
}

Handle build_edge_softmax(const Inputs& in) {
  return ir::edge_softmax(in.operands[0], in.operands[1], in.sizes[0]);
}

constexpr Recipe kSendURecv = checking("send_u_recv", build_send_u_recv);
constexpr Recipe kSendUeRecv = checking("send_ue_recv", build_send_ue_recv);
constexpr Recipe kSendUv = checking("send_uv", build_send_uv);
constexpr Recipe kSegmentSum = checking("segment_sum", build_segment_reduce<Aggregation::kSum>);
constexpr Recipe kSegmentMean = checking("segment_mean", build_segment_reduce<Aggregation::kMean>);
constexpr Recipe kSegmentMax = checking("segment_max", build_segment_reduce<Aggregation::kMax>);
constexpr Recipe kSegmentMin = checking("segment_min", build_segment_reduce<Aggregation::kMin>);
constexpr Recipe kEdgeSoftmax = checking("edge_softmax", build_edge_softmax);

// `role` names the argument that would spare the evaluation.
int64_t evaluated_integer(const char* op, const char* role, const Tensor& integer) {
  if (is_tracing()) {
    fail("%s: a traced function cannot read the number of rows from data; give %s as an integer or a size",
         op, role);
  }
  return integer.item<int64_t>();
}

Size given_rows(const char* op, const char* role, const RowCount& count) {
  const Tensor* tensor = std::get_if<Tensor>(&*count);
  if (tensor == nullptr) return std::get<Size>(*count);
  if (!is_integer(tensor->dtype()) || tensor->sym_numel() != 1) {
    fail("%s: %s must hold one integer, but is %s", op, role, type_string(*tensor));
  }
  return evaluated_integer(op, role, *tensor);
}

// The default is settled here, since a recorded size may become a symbol.
Size receiver_count(const char* op, const Tensor& x, const RowCount& out_size) {
  require_rank(op, "x", x, 1, ir::kMaxRank);
  const Size rows = out_size ? given_rows(op, "out_size", out_size) : 0;
  return rows.is_constant() && rows.constant() < 1 ? x.sym_size(0) : rows;
}

// Records an op on the rows of `data`, grouped by `ids`. Without a count, `last_of` picks the last group's
// id.
Tensor record_grouped(const Recipe& recipe, const Tensor& data, const Tensor& ids, const char* role,
                      const RowCount& count, Tensor (*last_of)(const Tensor& ids)) {
  const char* op = recipe.name;
  require_index(op, ids);
  Size rows = 0;
  if (count) {
    rows = given_rows(op, role, count);
  } else if (ids.sym_numel() != 0) {
    const int64_t last = evaluated_integer(op, role, last_of(ids));
    if (last < 0 || last >= ir::kMaxExtent)
      fail("%s: index %d is out of range [0, %d)", op, last, ir::kMaxExtent);
    rows = last + 1;
  }
  check_shape(op, rows);
  return record(recipe, {.operands = {data, ids}, .sizes = {rows}});
}

Tensor record_segments(const Recipe& recipe, const Tensor& data, const Tensor& ids, const RowCount& count) {
  return record_grouped(recipe, data, ids, "num_segments", count,
                        [](const Tensor& rising) { return rising.flatten()[-1]; });
}

}  // namespace

Tensor send_u_recv(const Tensor& x, const Tensor& src, const Tensor& dst, std::string_view reduce,
                   const RowCount& out_size) {
  const char* op = kSendURecv.name;
  return record(kSendURecv, {.operands = {x, src, dst},
                             .attributes = {aggregation_named(op, reduce)},
                             .sizes = {receiver_count(op, x, out_size)}});
}

Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Tensor& src, const Tensor& dst,
                    std::string_view message_op, std::string_view reduce, const RowCount& out_size) {
  const char* op = kSendUeRecv.name;
  return record(kSendUeRecv, {.operands = {x, y, src, dst},
                              .attributes = {message_op_named(op, message_op), aggregation_named(op, reduce)},
                              .sizes = {receiver_count(op, x, out_size)}});
}

Tensor send_uv(const Tensor& x, const Tensor& y, const Tensor& src, const Tensor& dst,
               std::string_view message_op) {
  return record(kSendUv,
                {.operands = {x, y, src, dst}, .attributes = {message_op_named(kSendUv.name, message_op)}});
}

Tensor segment_sum(const Tensor& data, const Tensor& ids, const RowCount& num_segments) {
  return record_segments(kSegmentSum, data, ids, num_segments);
}

Tensor segment_mean(const Tensor& data, const Tensor& ids, const RowCount& num_segments) {
  return record_segments(kSegmentMean, data, ids, num_segments);
}

Tensor segment_max(const Tensor& data, const Tensor& ids, const RowCount& num_segments) {
  return record_segments(kSegmentMax, data, ids, num_segments);
}

Tensor segment_min(const Tensor& data, const Tensor& ids, const RowCount& num_segments) {
  return record_segments(kSegmentMin, data, ids, num_segments);
}

Tensor edge_softmax(const Tensor& scores, const Tensor& dst, const RowCount& num_nodes) {
  return record_grouped(kEdgeSoftmax, scores, dst, "num_nodes", num_nodes,
                        [](const Tensor& nodes) { return nodes.max(); });
}

}  // namespace lazuli
