// Optimizers, gradient clipping and initializers.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lazuli/compiler/lazy/gradients.h"

namespace lazuli {

// Updates parameters in place. It shares them with its caller. Those of a vector are named "0", "1" and so
// on. A tensor that is listed twice, as a tied weight is, takes one step by the sum of its gradients.
class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer(Optimizer&&) = default;
  virtual ~Optimizer() = default;

  // Takes a gradient for each parameter, and evaluates the update. If that throws, as for a bad label, the
  // parameters and the state stay as they were.
  void step(const NamedTensors& gradients);
  void step(TensorList gradients);
  void step(std::initializer_list<Tensor> gradients) { step(TensorList(gradients)); }

  // It also reaches a compiled function that has recorded a step.
  void set_learning_rate(double rate);

  // The tensors that it keeps between steps, to save in a checkpoint.
  const NamedTensors& state() const { return state_; }
  // Copies in the values that state() had. Other entries are ignored.
  void load_state(const NamedTensors& saved);

 protected:
  // Parameters with their names, in the order of their gradients.
  struct Parameters : std::vector<std::pair<std::string, Tensor>> {
    Parameters(const NamedTensors& named);
    Parameters(const TensorVector& list);
    Parameters(std::initializer_list<Tensor> list) : Parameters(TensorVector(list)) {}
  };

  struct Update {
    Tensor parameter;
    Tensor gradient;
    TensorList slots;
  };

  // Each parameter gets a tensor of zeros for each of `slots`.
  Optimizer(const char* name, Parameters parameters, double learning_rate,
            const std::vector<std::string>& slots);

  // The steps so far, this one included, and the learning rate: f64 scalars.
  const Tensor& step_count() const;
  const Tensor& learning_rate() const;

 private:
  // Writes the new values of the parameters and their slots.
  virtual void apply(std::span<const Update> updates) const = 0;
  void record_step(TensorList gradients);
  TensorVector changing_tensors() const;

  const char* name_;
  Parameters parameters_;
  std::vector<size_t> first_places_;  // For each parameter, where its tensor is first listed.
  std::vector<TensorVector> slots_;
  NamedTensors state_;
};

struct SgdOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

class Sgd : public Optimizer {
 public:
  explicit Sgd(Parameters parameters, SgdOptions options = {});

 private:
  void apply(std::span<const Update> updates) const override;

  SgdOptions options_;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0;
  bool decoupled_weight_decay = false;  // It shrinks the weights instead of joining the gradient: AdamW.
};

class Adam : public Optimizer {
 public:
  explicit Adam(Parameters parameters, AdamOptions options = {});

 private:
  void apply(std::span<const Update> updates) const override;

  AdamOptions options_;
};

struct RmsPropOptions {
  double learning_rate = 0.01;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
};

class RmsProp : public Optimizer {
 public:
  explicit RmsProp(Parameters parameters, RmsPropOptions options = {});

 private:
  void apply(std::span<const Update> updates) const override;

  RmsPropOptions options_;
};

// Scales the gradients in place, so that the norm of all their elements is at most `max_norm`. Gives the norm
// that they had.
Tensor clip_grad_norm_(TensorList gradients, double max_norm);
inline Tensor clip_grad_norm_(std::initializer_list<Tensor> gradients, double max_norm) {
  return clip_grad_norm_(TensorList(gradients), max_norm);
}
Tensor clip_grad_norm_(const NamedTensors& gradients, double max_norm);

// Clamps each element in place to [-limit, limit].
void clip_grad_value_(TensorList gradients, double limit);
inline void clip_grad_value_(std::initializer_list<Tensor> gradients, double limit) {
  clip_grad_value_(TensorList(gradients), limit);
}
void clip_grad_value_(const NamedTensors& gradients, double limit);

// These fill a weight in place, and return it. Its shape is [outputs, inputs, kernel...], as `linear` and
// `conv2d` take it.
namespace nn::init {

inline Tensor constant_(const Tensor& weight, Scalar value) { return weight.fill_(value); }
inline Tensor zeros_(const Tensor& weight) { return weight.fill_(0); }
inline Tensor ones_(const Tensor& weight) { return weight.fill_(1); }
inline Tensor uniform_(const Tensor& weight, double low = 0, double high = 1) {
  return weight.uniform_(low, high);
}
inline Tensor normal_(const Tensor& weight, double mean = 0, double deviation = 1) {
  return weight.normal_(mean, deviation);
}
Tensor orthogonal_(const Tensor& weight, double gain = 1);
Tensor xavier_uniform_(const Tensor& weight, double gain = 1);
Tensor xavier_normal_(const Tensor& weight, double gain = 1);
// For a layer before a leaky_relu with this slope.
Tensor kaiming_uniform_(const Tensor& weight, double negative_slope = 0);
Tensor kaiming_normal_(const Tensor& weight, double negative_slope = 0);

}  // namespace nn::init
}  // namespace lazuli
