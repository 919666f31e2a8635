// Lets one source build against Lazuli or against libtorch. Everything else is spelled alike in both.
#pragma once

#include <vector>

#ifdef WITH_LIBTORCH

#include <torch/torch.h>

namespace lz = torch;

template <typename... Tensors>
void evaluate(const Tensors&...) {}

inline std::vector<float> values_of(const lz::Tensor& tensor) {
  const lz::Tensor dense = tensor.contiguous();
  return {dense.data_ptr<float>(), dense.data_ptr<float>() + dense.numel()};
}

#else

#include <lazuli/lazuli.h>

namespace lz = lazuli;

template <typename... Tensors>
void evaluate(const Tensors&... tensors) {
  lazuli::eval({tensors...});
}

inline std::vector<float> values_of(const lz::Tensor& tensor) { return tensor.to_vector<float>(); }

#endif
