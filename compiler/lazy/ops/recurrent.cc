// LSTM and GRU, with libtorch's order of gates. A sequence records the ops of each of its steps.
#include "lazuli/compiler/lazy/control.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/rules.h"

namespace lazuli {

using namespace lazy;

namespace {

// A state starts with the hidden one, which is also the output.
struct Cell {
  int64_t gate_count;
  size_t state_count;
  // From the parts of the gates that come from the input and from the hidden state.
  TensorVector (*next_state)(const Tensor& of_input, const Tensor& of_hidden, TensorList state);
};

TensorVector next_lstm_state(const Tensor& of_input, const Tensor& of_hidden, TensorList state) {
  const TensorVector gates = (of_input + of_hidden).chunk(4, -1);
  const Tensor memory = gates[1].sigmoid() * state[1] + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * memory.tanh(), memory};
}

TensorVector next_gru_state(const Tensor& of_input, const Tensor& of_hidden, TensorList state) {
  const TensorVector inputs = of_input.chunk(3, -1);
  const TensorVector hiddens = of_hidden.chunk(3, -1);
  const Tensor candidate = (inputs[2] + (inputs[0] + hiddens[0]).sigmoid() * hiddens[2]).tanh();
  return {candidate + (inputs[1] + hiddens[1]).sigmoid() * (state[0] - candidate)};
}

constexpr Cell kLstmCell{4, 2, next_lstm_state};
constexpr Cell kGruCell{3, 1, next_gru_state};

void check_state(const char* op, const Cell& cell, TensorList state, int64_t rank) {
  if (state.size() != cell.state_count)
    fail("%s: the state has %d tensors, but must have %d", op, state.size(), cell.state_count);
  require_rank(op, "the state", state[0], rank);
  require_shape(op, "the cell state", state.back(), state[0].sym_sizes());
}

TensorVector take_step(const char* op, const Cell& cell, const Tensor& of_input, TensorList state,
                       const Tensor& weight, const OptionalTensor& bias) {
  check_state(op, cell, state, 2);
  const Size width = state[0].sym_size(1);
  require_shape(op, "the hidden weight", weight, {cell.gate_count * width, width});
  require_shape(op, "the input times its weight", of_input, {state[0].sym_size(0), cell.gate_count * width});
  return cell.next_state(of_input, linear(state[0], weight, bias), state);
}

struct Stacking {
  bool has_biases;
  int64_t layers;
  double dropout;
  bool is_training;
  bool is_bidirectional;
  bool is_batch_first;
};

// One direction of one layer. The weights are those for the input and for the hidden state, then any biases.
Tensor run_sequence(const char* op, const Cell& cell, const Tensor& x, TensorVector& state,
                    std::span<const Tensor> weights, bool is_reversed) {
  const auto bias = [&](size_t which) { return which < weights.size() ? weights[which] : Tensor(); };
  const Tensor of_inputs = linear(x, weights[0], bias(2));
  const int64_t length = x.size(0);
  TensorVector outputs(length);
  for (int64_t step = 0; step < length; ++step) {
    const int64_t time = is_reversed ? length - 1 - step : step;
    state = take_step(op, cell, of_inputs[time], state, weights[1], bias(3));
    outputs[time] = state[0];
  }
  return stack(outputs);
}

// The last layer's outputs, and then the final state.
TensorVector run_layers(const char* op, const Cell& cell, const Tensor& input, TensorList initial,
                        TensorList parameters, const Stacking& stacking) {
  require_rank(op, "the input", input, 3);
  check_state(op, cell, initial, 3);
  const int64_t directions = stacking.is_bidirectional ? 2 : 1;
  const int64_t weight_count = stacking.has_biases ? 4 : 2;
  const int64_t runs = initial[0].size(0);
  if (stacking.layers < 1 || runs % directions != 0 || runs / directions != stacking.layers ||
      std::ssize(parameters) != runs * weight_count) {
    fail("%s: %d layers in %d directions need a row of the state and %d parameters each, but got %s and %d",
         op, stacking.layers, directions, weight_count, type_string(initial[0]), parameters.size());
  }
  Tensor x = stacking.is_batch_first ? input.transpose(0, 1) : input;
  if (x.size(0) == 0) fail("%s: the sequence %s has no steps", op, type_string(input));
  std::vector<TensorVector> finals(initial.size());
  for (int64_t first = 0; first < runs; first += directions) {
    if (first > 0) x = dropout(x, stacking.dropout, stacking.is_training);
    TensorVector outputs;
    for (int64_t run = first; run < first + directions; ++run) {
      TensorVector state;
      for (const Tensor& part : initial) state.push_back(part[run]);
      outputs.push_back(run_sequence(op, cell, x, state, parameters.subspan(run * weight_count, weight_count),
                                     run > first));
      for (size_t k = 0; k < state.size(); ++k) finals[k].push_back(state[k]);
    }
    x = cat(outputs, 2);
  }
  TensorVector results = {stacking.is_batch_first ? x.transpose(0, 1).contiguous() : x};
  for (const TensorVector& parts : finals) results.push_back(stack(parts));
  return results;
}

}  // namespace

TensorPair lstm_cell(const Tensor& x, TensorList state, const Tensor& w_ih, const Tensor& w_hh,
                     const OptionalTensor& b_ih, const OptionalTensor& b_hh) {
  const TensorVector next = take_step("lstm_cell", kLstmCell, linear(x, w_ih, b_ih), state, w_hh, b_hh);
  return {next[0], next[1]};
}

Tensor gru_cell(const Tensor& x, const Tensor& state, const Tensor& w_ih, const Tensor& w_hh,
                const OptionalTensor& b_ih, const OptionalTensor& b_hh) {
  return take_step("gru_cell", kGruCell, linear(x, w_ih, b_ih), state, w_hh, b_hh)[0];
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& x, TensorList state, TensorList parameters,
                                        bool has_biases, int64_t layers, double dropout, bool train,
                                        bool bidirectional, bool batch_first) {
  const TensorVector results = run_layers("lstm", kLstmCell, x, state, parameters,
                                          {has_biases, layers, dropout, train, bidirectional, batch_first});
  return {results[0], results[1], results[2]};
}

TensorPair gru(const Tensor& x, const Tensor& state, TensorList parameters, bool has_biases, int64_t layers,
               double dropout, bool train, bool bidirectional, bool batch_first) {
  const TensorVector results = run_layers("gru", kGruCell, x, state, parameters,
                                          {has_biases, layers, dropout, train, bidirectional, batch_first});
  return {results[0], results[1]};
}

}  // namespace lazuli
