#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "lazuli/ir/graph.h"

namespace lazuli::driver {

// Says why a graph had to be compiled, by comparing its text with that of the graphs before it:
//
//   lazuli: compiling graph 2 (3 nodes): it has the ops of graph 1, but other sizes, offsets, ...
//     was: %0 = parameter f32[4]
//     now: %0 = parameter f32[5]
class Explainer {
 public:
  // Both remember the graph.
  std::string explain_compile(const ir::Graph& graph);
  std::string explain_disk_hit(const ir::Graph& graph);

  struct Listing;

 private:
  std::shared_ptr<const Listing> remember(const ir::Graph& graph);

  std::mutex mutex_;
  std::deque<std::shared_ptr<const Listing>> listings_;
  int64_t count_ = 0;
};

}  // namespace lazuli::driver
