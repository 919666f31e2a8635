// Planted-partition graphs. Most edges join nodes of one community, and a node's features hint at its own.
#pragma once

#include <lazuli/lazuli.h>

#include <vector>

namespace gat {

namespace lz = lazuli;
using lz::Tensor;

inline constexpr int64_t kNodes = 1000;
inline constexpr int64_t kCommunities = 5;
inline constexpr int64_t kFeatures = 16;
inline constexpr int64_t kNeighbours = 12;
inline constexpr double kLoyalty = 0.7;  // The share of neighbours that are drawn from the node's community.

struct Graph {
  Tensor features;  // [nodes, kFeatures]
  Tensor labels;    // [nodes]
  Tensor src;       // [edges]
  Tensor dst;       // [edges]
};

// The graphs with the seeds [first, first + count), side by side as one.
inline Graph planted_partitions(int64_t first, int64_t count) {
  const Tensor nodes = lz::arange(kNodes);
  const Tensor labels = nodes % kCommunities;
  const Tensor receivers = nodes.repeat({kNeighbours});
  lz::eval({nodes, labels, receivers});
  const int64_t edges = receivers.size(0);
  std::vector<Tensor> features, src, dst;
  for (int64_t i = 0; i < count; ++i) {
    lz::manual_seed(first + i);
    features.push_back(lz::one_hot(labels, kFeatures) + lz::randn({kNodes, kFeatures}));
    const Tensor insiders =
        lz::randint(kNodes / kCommunities, {edges}) * kCommunities + receivers % kCommunities;
    const Tensor anyone = lz::randint(kNodes, {edges});
    const Tensor senders = lz::where(lz::rand({edges}) < kLoyalty, insiders, anyone);
    // Each node also hears itself.
    src.push_back(lz::cat({senders, nodes}) + i * kNodes);
    dst.push_back(lz::cat({receivers, nodes}) + i * kNodes);
    lz::eval({features.back(), src.back(), dst.back()});  // So that every turn runs the same code.
  }
  const Graph graph{lz::cat(features), labels.repeat({count}), lz::cat(src), lz::cat(dst)};
  lz::eval({graph.features, graph.labels, graph.src, graph.dst});
  return graph;
}

}  // namespace gat
