// Keeps a loop that reads nothing in bounded memory. Past a budget, the latest op is evaluated, at a point
// that depends only on the last few ops, so that a repeated step is cut alike each time and hits the cache.
#pragma once

#include <cstdint>

namespace lazuli::lazy {

class Node;

// An upper estimate of the pending work behind a node.
struct alignas(8) Backlog {
  // The ops on the longest path.
  uint16_t depth : 12 = 0;
  // How often, along one path, a read came between two ops and left them pending.
  uint16_t missed_reads : 4 = 0;
  // Of the earlier ops on the longest path. A cut falls on an op with a mark as low.
  uint16_t least_mark = UINT16_MAX;
  // The data that this thread had made when the oldest op was recorded, in KiB.
  uint32_t birth = 0;
};

// Storing a view, or a node with several results, would cut nothing.
bool is_cut_point(const Node& node);

Backlog backlog_of(const Node& node);
void count_new_data(int64_t bytes);
void count_read();
uint32_t read_count();

// Evaluates the node, or the state that it goes on from, if its backlog calls for a cut here.
void flush_if_due(Node& node);

}  // namespace lazuli::lazy
