// Message passing on a graph whose edge e leads from node src[e] to node dst[e].
//
// Indices are i32 or i64, shaped [E] or [E, 1]. Data has a row for each node or edge, and the dims after the
// first are its features, which broadcast. `message_op` is "add", "sub", "mul" or "div". `reduce` is "sum",
// "mean", "max" or "min", and a row that gets no message is 0.
#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli {

// An integer, a bounded dim, or a tensor of one integer, which is evaluated at the call.
using RowCount = std::optional<std::variant<Size, Tensor>>;

// Row r reduces x[src[e]] over the edges with dst[e] = r. There are `out_size` rows if that is positive, and
// otherwise as many as x has.
Tensor send_u_recv(const Tensor& x, const Tensor& src, const Tensor& dst, std::string_view reduce = "sum",
                   const RowCount& out_size = {});
// The same with the messages message_op(x[src[e]], y[e]).
Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Tensor& src, const Tensor& dst,
                    std::string_view message_op = "add", std::string_view reduce = "sum",
                    const RowCount& out_size = {});
// Row e is message_op(x[src[e]], y[dst[e]]).
Tensor send_uv(const Tensor& x, const Tensor& y, const Tensor& src, const Tensor& dst,
               std::string_view message_op = "add");

// Row r reduces the rows of `data` whose id is r. The ids must not decrease. Without `num_segments`, the last
// id is evaluated at the call, and names the last row.
Tensor segment_sum(const Tensor& data, const Tensor& ids, const RowCount& num_segments = {});
Tensor segment_mean(const Tensor& data, const Tensor& ids, const RowCount& num_segments = {});
Tensor segment_max(const Tensor& data, const Tensor& ids, const RowCount& num_segments = {});
Tensor segment_min(const Tensor& data, const Tensor& ids, const RowCount& num_segments = {});

// For each feature, the softmax over the edges that share a destination. Without `num_nodes`, the largest
// destination is evaluated at the call.
Tensor edge_softmax(const Tensor& scores, const Tensor& dst, const RowCount& num_nodes = {});

}  // namespace lazuli
