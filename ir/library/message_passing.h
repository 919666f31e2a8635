// Message passing on a graph whose edge e leads from node src[e] to node dst[e].
//
// Indices are i32 or i64, shaped [E] or [E, 1]; one outside the rows that it addresses ends the run. Data has
// a row for each node or edge, and the dims after the first are its features, which broadcast. A row of the
// result that gets no message is 0. f16 and bf16 compute in f32, and round once at the end.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

enum class MessageOp : uint8_t { kAdd, kSub, kMul, kDiv };
// The mean of integers truncates toward zero.
enum class Aggregation : uint8_t { kSum, kMean, kMax, kMin };

// Row r aggregates x[src[e]] over the edges with dst[e] = r. There are `out_size` rows, or as many as x has
// if that is a constant below 1.
Handle send_u_recv(const Handle& x, const Handle& src, const Handle& dst,
                   Aggregation aggregation = Aggregation::kSum, const Dim& out_size = 0,
                   Site site = Site::current());
// The same with the messages op(x[src[e]], y[e]).
Handle send_ue_recv(const Handle& x, const Handle& y, const Handle& src, const Handle& dst,
                    MessageOp op = MessageOp::kAdd, Aggregation aggregation = Aggregation::kSum,
                    const Dim& out_size = 0, Site site = Site::current());
// Row e is op(x[src[e]], y[dst[e]]).
Handle send_uv(const Handle& x, const Handle& y, const Handle& src, const Handle& dst,
               MessageOp op = MessageOp::kAdd, Site site = Site::current());

// Row r aggregates the rows of `data` whose id is r. The ids must not decrease.
Handle segment_reduce(const Handle& data, const Handle& ids, Aggregation aggregation, const Dim& num_segments,
                      Site site = Site::current());

// For each feature, the softmax over the edges that share a destination.
Handle edge_softmax(const Handle& scores, const Handle& dst, const Dim& num_nodes,
                    Site site = Site::current());

}  // namespace lazuli::ir
