#include <absl/strings/str_cat.h>

#include <algorithm>

#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/from_data.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"
#include "lazuli/compiler/lazy/training.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr const char* kStepCount = "optimizer.step";
constexpr const char* kLearningRate = "optimizer.learning_rate";

double not_negative(const char* op, const char* what, double value) {
  if (!(value >= 0)) fail("%s: %s must not be negative, but is %g", op, what, value);
  return value;
}

void require_decay_rate(const char* op, const char* what, double value) {
  if (!(value >= 0 && value < 1)) fail("%s: %s must lie in [0, 1), but is %g", op, what, value);
}

bool show_the_same_elements(const Tensor& a, const Tensor& b) {
  return a.is_alias_of(b) && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         a.storage_offset() == b.storage_offset();
}

Tensor with_decay(const Tensor& gradient, const Tensor& parameter, double weight_decay) {
  return weight_decay != 0 ? gradient.add(parameter, weight_decay) : gradient;
}

const Tensor& update_average(const Tensor& average, const Tensor& next, double decay) {
  return average.copy_(pointwise("moving_average", kFloats, {average, next, 1 - decay},
                                 [](In old, In x, In share) { return old + (x - old) * share; }));
}

// In this order few squares overflow, and an average that did stays infinite instead of turning NaN.
const Tensor& update_mean_square(const Tensor& average, const Tensor& next, double decay) {
  return average.copy_((average * decay).addcmul(next, next, 1 - decay));
}

}  // namespace

Optimizer::Parameters::Parameters(const NamedTensors& named) : vector(named.begin(), named.end()) {}

Optimizer::Parameters::Parameters(const TensorVector& list) {
  for (const Tensor& parameter : list) emplace_back(absl::StrCat(size()), parameter);
}

Optimizer::Optimizer(const char* name, Parameters parameters, double learning_rate,
                     const std::vector<std::string>& slots)
    : name_(name), parameters_(std::move(parameters)) {
  state_[kStepCount] = tensor(0.0, kFloat64);
  state_[kLearningRate] = tensor(not_negative(name, "the learning rate", learning_rate), kFloat64);
  for (const auto& [key, parameter] : parameters_) {
    if (!parameter.is_floating_point())
      fail("%s: the parameter \"%s\" is %s, not a float", name, key, type_string(parameter));
    if (ir::overlap_of(TensorState::of(parameter).geometry) != ir::Overlap::kNone)
      fail("%s: several elements of the parameter \"%s\" may have one address; clone() it first", name, key);
    const auto is_tied = [&](const auto& other) { return show_the_same_elements(other.second, parameter); };
    first_places_.push_back(std::ranges::find_if(parameters_, is_tied) - parameters_.begin());
    const bool is_repeat = first_places_.back() < slots_.size();
    TensorVector& own = slots_.emplace_back();
    if (is_repeat) continue;
    for (const std::string& slot : slots) {
      // Halves would lose small moments.
      own.push_back(zeros(parameter.sym_sizes(), math_dtype(parameter.dtype())));
      state_[absl::StrCat("optimizer.", slot, ".", key)] = own.back();
    }
  }
  // As data, the first step has the graph of all others.
  eval(changing_tensors());
}

TensorVector Optimizer::changing_tensors() const {
  TensorVector tensors = tensors_in(state_);
  for (const auto& [key, parameter] : parameters_) tensors.push_back(parameter);
  return tensors;
}

const Tensor& Optimizer::step_count() const { return state_.at(kStepCount); }
const Tensor& Optimizer::learning_rate() const { return state_.at(kLearningRate); }

void Optimizer::set_learning_rate(double rate) {
  learning_rate().fill_(not_negative(name_, "the learning rate", rate));
}

void Optimizer::step(const NamedTensors& gradients) {
  TensorVector ordered;
  for (const auto& [key, parameter] : parameters_) {
    const auto found = gradients.find(key);
    if (found == gradients.end()) fail("%s: there is no gradient for the parameter \"%s\"", name_, key);
    ordered.push_back(found->second);
  }
  step(ordered);
}

void Optimizer::step(TensorList gradients) {
  if (gradients.size() != parameters_.size())
    fail("%s: there are %d parameters but %d gradients", name_, parameters_.size(), gradients.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    const auto& [key, parameter] = parameters_[i];
    if (!gradients[i].defined()) fail("%s: the gradient of the parameter \"%s\" is undefined", name_, key);
    if (gradients[i].sym_sizes() == parameter.sym_sizes()) continue;
    fail("%s: the parameter \"%s\" is %s, but its gradient is %s", name_, key, type_string(parameter),
         type_string(gradients[i]));
  }
  record_step(gradients);
  eval(changing_tensors());
}

void Optimizer::record_step(TensorList gradients) {
  // Every write then depends on every gradient, so that a failed check takes them all back.
  TensorVector inputs = gradients.vec();
  inputs.push_back(step_count() + 1);
  inputs = evaluated_together(inputs);
  step_count().copy_(inputs.back());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Tensor gradient = inputs[i].to(math_dtype(parameters_[i].second.dtype()));
    Tensor& sum = inputs[first_places_[i]];
    sum = first_places_[i] == i ? gradient : sum + gradient;
  }
  std::vector<Update> updates;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (first_places_[i] == i) updates.push_back({parameters_[i].second, inputs[i], slots_[i]});
  }
  apply(updates);
}

void Optimizer::load_state(const NamedTensors& saved) {
  for (const auto& [key, own] : state_) {
    const auto found = saved.find(key);
    if (found == saved.end()) fail("%s: the saved state has no \"%s\"", name_, key);
    if (found->second.sym_sizes() == own.sym_sizes()) continue;
    fail("%s: \"%s\" is %s, but was saved as %s", name_, key, type_string(own), type_string(found->second));
  }
  for (const auto& [key, own] : state_) own.copy_(saved.at(key));
  eval(changing_tensors());
}

Sgd::Sgd(Parameters parameters, SgdOptions options)
    : Optimizer("Sgd", std::move(parameters), options.learning_rate,
                std::vector<std::string>(options.momentum != 0 ? 1 : 0, "momentum")),
      options_(options) {
  not_negative("Sgd", "the momentum", options.momentum);
  not_negative("Sgd", "the weight decay", options.weight_decay);
  if (options.nesterov && options.momentum == 0) fail("Sgd: nesterov needs a momentum");
}

void Sgd::apply(std::span<const Update> updates) const {
  for (const auto& [parameter, gradient, slots] : updates) {
    Tensor direction = with_decay(gradient, parameter, options_.weight_decay);
    if (!slots.empty()) {
      const Tensor& velocity = slots[0].copy_(direction.add(slots[0], options_.momentum));
      direction = options_.nesterov ? direction.add(velocity, options_.momentum) : velocity;
    }
    parameter.addcmul_(direction, learning_rate(), -1);
  }
}

Adam::Adam(Parameters parameters, AdamOptions options)
    : Optimizer("Adam", std::move(parameters), options.learning_rate, {"mean", "mean_square"}),
      options_(options) {
  require_decay_rate("Adam", "beta1", options.beta1);
  require_decay_rate("Adam", "beta2", options.beta2);
  not_negative("Adam", "eps", options.eps);
  not_negative("Adam", "the weight decay", options.weight_decay);
}

void Adam::apply(std::span<const Update> updates) const {
  // The averages start at 0, so they are too small by 1 - beta^steps. Correcting that here spares each
  // element.
  const Tensor root_of_bias = (1 - pow(options_.beta2, step_count())).sqrt();
  const Tensor rate = learning_rate() * root_of_bias / (1 - pow(options_.beta1, step_count()));
  const Tensor eps = root_of_bias * options_.eps;
  const bool shrinks = options_.decoupled_weight_decay;
  const Tensor shrinkage = learning_rate() * options_.weight_decay;
  for (const auto& [parameter, gradient, slots] : updates) {
    const Tensor g = with_decay(gradient, parameter, shrinks ? 0 : options_.weight_decay);
    const Tensor& mean = update_average(slots[0], g, options_.beta1);
    const Tensor& mean_square = update_mean_square(slots[1], g, options_.beta2);
    const Tensor change =
        pointwise("Adam", kFloats, {mean, mean_square, rate, eps},
                  [](In m, In v, In step, In least) { return m * step / (ir::sqrt(v) + least); });
    parameter.sub_(shrinks ? change.addcmul(parameter, shrinkage) : change);
  }
}

RmsProp::RmsProp(Parameters parameters, RmsPropOptions options)
    : Optimizer("RmsProp", std::move(parameters), options.learning_rate,
                options.momentum != 0 ? std::vector<std::string>{"mean_square", "momentum"}
                                      : std::vector<std::string>{"mean_square"}),
      options_(options) {
  require_decay_rate("RmsProp", "alpha", options.alpha);
  not_negative("RmsProp", "eps", options.eps);
  not_negative("RmsProp", "the momentum", options.momentum);
  not_negative("RmsProp", "the weight decay", options.weight_decay);
}

void RmsProp::apply(std::span<const Update> updates) const {
  for (const auto& [parameter, gradient, slots] : updates) {
    const Tensor g = with_decay(gradient, parameter, options_.weight_decay);
    Tensor direction = g / (update_mean_square(slots[0], g, options_.alpha).sqrt() + options_.eps);
    if (slots.size() > 1) direction = slots[1].copy_(direction.add(slots[1], options_.momentum));
    parameter.addcmul_(direction, learning_rate(), -1);
  }
}

Tensor clip_grad_norm_(TensorList gradients, double max_norm) {
  constexpr double kLeastNorm = 1e-6;
  not_negative("clip_grad_norm_", "the norm", max_norm);
  Tensor squares = zeros({});
  for (const Tensor& gradient : gradients) {
    require_float("clip_grad_norm_", gradient);
    squares = squares + gradient.to(math_dtype(gradient.dtype())).square().sum();
  }
  // The norm is stored on the way, so that reading it after the step computes nothing.
  const Tensor norm = evaluated_together({squares.sqrt()})[0];
  const Tensor factor = (max_norm / (norm + kLeastNorm)).clamp_max(1);
  for (const Tensor& gradient : gradients) gradient.mul_(factor);
  return norm;
}

Tensor clip_grad_norm_(const NamedTensors& gradients, double max_norm) {
  return clip_grad_norm_(tensors_in(gradients), max_norm);
}

void clip_grad_value_(const NamedTensors& gradients, double limit) {
  clip_grad_value_(tensors_in(gradients), limit);
}

void clip_grad_value_(TensorList gradients, double limit) {
  not_negative("clip_grad_value_", "the limit", limit);
  for (const Tensor& gradient : gradients) gradient.clamp_(-limit, limit);
}

}  // namespace lazuli
