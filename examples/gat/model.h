// A graph attention network of two layers, which tells each node's community.
#pragma once

#include <cstdio>
#include <string>
#include <utility>

#include "graphs.h"

namespace gat {

inline constexpr int64_t kHeads = 4;
inline constexpr int64_t kHeadWidth = 8;

inline void add_layer(lz::NamedTensors& weights, const std::string& name, int64_t inputs, int64_t outputs) {
  weights[name + ".linear"] = lz::nn::init::xavier_uniform_(lz::empty({kHeads * outputs, inputs}));
  weights[name + ".sender"] = lz::nn::init::xavier_uniform_(lz::empty({kHeads, outputs}));
  weights[name + ".receiver"] = lz::nn::init::xavier_uniform_(lz::empty({kHeads, outputs}));
}

inline lz::NamedTensors initial_weights() {
  lz::manual_seed(2024);
  lz::NamedTensors weights;
  add_layer(weights, "hidden", kFeatures, kHeadWidth);
  add_layer(weights, "output", kHeads * kHeadWidth, kCommunities);
  return weights;
}

// From [nodes, inputs] to [nodes, heads, outputs].
inline Tensor attend(const lz::NamedTensors& weights, const std::string& name, const Tensor& x,
                     const Graph& graph) {
  const Tensor h = lz::linear(x, weights.at(name + ".linear")).view({x.size(0), kHeads, -1});
  const Tensor as_sender = (h * weights.at(name + ".sender")).sum(2);
  const Tensor as_receiver = (h * weights.at(name + ".receiver")).sum(2);
  const Tensor scores = lz::leaky_relu(lz::send_uv(as_sender, as_receiver, graph.src, graph.dst), 0.2);
  const Tensor attention = lz::edge_softmax(scores, graph.dst, x.size(0));
  return lz::send_ue_recv(h, attention.unsqueeze(2), graph.src, graph.dst, "mul", "sum");
}

inline Tensor logits(const lz::NamedTensors& weights, const Graph& graph) {
  const Tensor hidden = lz::elu(attend(weights, "hidden", graph.features, graph).flatten(1));
  return attend(weights, "output", hidden, graph).mean(1);
}

inline std::pair<Tensor, lz::NamedTensors> loss_and_gradients(const lz::NamedTensors& weights,
                                                              const Graph& graph) {
  const auto loss = [&](const lz::NamedTensors& w) {
    return lz::cross_entropy_loss(logits(w, graph), graph.labels);
  };
  return lz::value_and_grad(loss, weights);
}

inline void print_progress(int step, const Tensor& loss, const lz::NamedTensors& weights, const Graph& test) {
  const Tensor accuracy = (logits(weights, test).argmax(1) == test.labels).to(lz::kFloat32).mean();
  std::printf("step %3d: loss %.4f, test accuracy %.1f%%\n", step, loss.item<double>(),
              100 * accuracy.item<double>());
}

}  // namespace gat
