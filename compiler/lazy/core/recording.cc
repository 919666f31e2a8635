#include "lazuli/compiler/lazy/core/recording.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/failure.h"
#include "lazuli/compiler/lazy/core/host_data.h"
#include "lazuli/ir/lists.h"

namespace lazuli::lazy {

Tensor tensor_of(const Operand& operand) {
  return operand.tensor() != nullptr ? *operand.tensor()
                                     : TensorState::holding(Node::from_scalar(operand.scalar()));
}

Recording::Recording(const FlatArguments& arguments, std::span<const Sizes> shapes, FlatFunction function)
    : settings_(arguments.settings), has_declared_shapes_(!shapes.empty()) {
  for (const Operand& operand : arguments.operands) {
    arguments_.push_back(
        {operand.dtype(), shapes.empty() ? operand.sizes().copy() : shapes[arguments_.size()]});
  }
  Trace trace("compile");
  VariableFinder finder;
  NodeRefs outputs;
  {
    std::vector<Tensor> stand_ins;
    stand_ins.reserve(arguments_.size());
    for (const Argument& known : arguments_)
      stand_ins.push_back(trace.add_argument(known.dtype, known.shape));
    add_results(trace, function(stand_ins), outputs);
  }
  for (int64_t i = 0; i < std::ssize(trace.inputs()); ++i) {
    const Trace::Input& input = trace.inputs()[i];
    if (input.outside) captures_.emplace_back(input.outside);
    if (!input.was_written()) continue;
    if (!input.outside) arguments_[i].is_written = true;
    written_inputs_.push_back(i);
    outputs.push_back(input.inside->load_own());
  }
  Trace::Result result = trace.finish(outputs, /*donates_written_inputs=*/true);
  variables_ = finder.finish();
  for (const Trace::DrawnScalar& scalar : trace.draws()) draws_.push_back(scalar.draw);
  data_ = std::move(result.data);
  slacks_ = trace.slacks();
  uses_layout_ = trace.uses_layout();
  executable_ = value_or_fail("compile", compile(std::move(result.graph)));
}

void Recording::add_results(Trace& trace, const Tensors& results, NodeRefs& outputs) {
  absl::flat_hash_map<const Storage*, int64_t> output_numbers;
  for (const Tensor& result : results) {
    const TensorState& state = TensorState::of(result);
    NodeRef value = state.storage->load();
    View view{trace.input_number(*state.storage), -1, state.dtype, state.geometry, state.is_whole};
    if (view.input < 0) {
      const auto [entry, is_new] = output_numbers.try_emplace(state.storage.get(), std::ssize(outputs));
      view.output = entry->second;
      if (is_new) new_shapes_.push_back(outputs.emplace_back(std::move(value))->shape);
    } else if (view.input < std::ssize(arguments_)) {
      arguments_[view.input].is_returned = true;
    }
    results_.push_back(std::move(view));
  }
}

bool Recording::has_signature_of(const FlatArguments& arguments) const {
  const auto fits = [&](const Operand& given, const Argument& known) {
    return given.dtype() == known.dtype && (has_declared_shapes_ || given.sizes() == known.shape);
  };
  return arguments.settings == settings_ && std::ranges::equal(arguments.operands, arguments_, fits);
}

bool Recording::is_stale() const {
  return std::ranges::any_of(variables_, [](const auto& variable) { return variable->has_changed.load(); });
}

// One call of a recording.
class Recording::Replay {
 public:
  Replay(const Recording& recording, const Ints& symbols) : recording_(recording), symbols_(symbols) {}

  // False if the recording does not hold for them.
  bool take_inputs(const FlatArguments& arguments) {
    if (!has_valid_sizes()) return false;
    for (size_t i = 0; i < arguments.operands.size(); ++i) {
      if (!take_argument(arguments.operands[i], recording_.arguments_[i])) return false;
    }
    for (const StorageRef& capture : recording_.captures_) inputs_.push_back({capture, capture->load_own()});
    return !writes_through_aliases();
  }

  // Nothing, before any effect, if another thread got at a storage that the call writes.
  std::optional<Tensors> run() {
    evaluate_inputs();
    for (const int64_t i : recording_.written_inputs_) {
      if (!claims_.emplace_back(Storage::Claim::attempt(*inputs_[i].storage, *inputs_[i].value)))
        return std::nullopt;
    }
    absl::InlinedVector<Buffer, 4> donated;
    for (const int64_t i : recording_.written_inputs_) donated.push_back(make_writable(inputs_[i]));
    absl::InlinedVector<uint64_t, 2> drawn;
    for (const Draw draw : recording_.draws_) drawn.push_back(draw());

    absl::InlinedVector<void*, 16> addresses;
    for (const Input& input : inputs_) addresses.push_back(input.address);
    for (uint64_t& scalar : drawn) addresses.push_back(&scalar);
    for (const NodeRef& data : recording_.data_) addresses.push_back(data->data());

    const Executable& executable = *recording_.executable_;
    outputs_.resize(executable.graph().outputs().size());
    if (const auto failure = executable.run_unchecked(addresses, symbols_, outputs_)) report(*failure);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (outputs_[i]) continue;
      const int reused = executable.info().reused_inputs[i];
      outputs_[i] = std::move(donated[ir::position_of(recording_.written_inputs_, reused)]);
    }
    store_written_inputs();
    return make_results();
  }

 private:
  struct Input {
    StorageRef storage;
    NodeRef value;
    int64_t offset = 0;  // Of its first element in the value.
    std::byte* address = nullptr;
  };

  bool has_valid_sizes() const {
    if (symbols_.empty()) return true;
    const auto holds = [&](const ir::Index& slack) {
      return ir::evaluate(slack, recording_.graph(), symbols_) >= 0;
    };
    return std::ranges::all_of(recording_.slacks_, holds) &&
           ir::check_symbols(recording_.graph(), symbols_).ok();
  }

  bool take_argument(const Operand& operand, const Argument& known) {
    if (operand.tensor() == nullptr) {
      inputs_.push_back({{}, Node::from_scalar(operand.scalar())});
      return !known.is_written && !known.is_returned;
    }
    const TensorState& state = TensorState::of(*operand.tensor());
    const bool must_be_all = known.is_written || recording_.uses_layout_;
    if (!state.geometry.is_contiguous()) {
      inputs_.push_back({state.storage, read(*operand.tensor())});
      return !must_be_all && !known.is_returned;
    }
    const int64_t offset = state.geometry.is_empty() ? 0 : state.geometry.offset.constant();
    const Input& input = inputs_.emplace_back(Input{state.storage, state.storage->load_own(), offset});
    return !must_be_all || state.geometry.element_count() == ir::product(input.value->shape);
  }

  bool writes_through_aliases() const {
    if (recording_.written_inputs_.empty()) return false;
    absl::InlinedVector<const Storage*, 16> storages;
    for (const Input& input : inputs_) storages.push_back(input.storage.get());
    std::ranges::sort(storages);
    return std::ranges::any_of(recording_.written_inputs_, [&](int64_t i) {
      return std::ranges::equal_range(storages, inputs_[i].storage.get()).size() > 1;
    });
  }

  void evaluate_inputs() {
    NodeRefs pending;
    for (const Input& input : inputs_) {
      if (!input.value->is_filled()) pending.push_back(input.value);
    }
    if (!pending.empty()) evaluate(pending);
    for (Input& input : inputs_)
      input.address = input.value->data() + input.offset * byte_width(input.value->dtype);
  }

  // The input's own buffer if only its storage and this call can reach it, else a copy.
  static Buffer make_writable(Input& input) {
    const Node& value = *input.value;
    if (value.counts().references == 2 && value.buffer.is_unique()) return value.buffer;
    const int64_t bytes = value.byte_count();
    Buffer copy = copied_bytes(input.address, bytes);
    if (!copy) fail("compile: out of memory for a copy of %d bytes", bytes);
    input.address = copy.data();
    return copy;
  }

  [[noreturn]] void report(const RunFailure& failure) const {
    const std::string message(failure.status.message());
    for (const int i : failure.overwritten_inputs) {
      if (inputs_[i].address == inputs_[i].value->data()) mark_failed(*inputs_[i].value, message);
    }
    throw Error(message);
  }

  void store_written_inputs() {
    for (size_t i = 0; i < claims_.size(); ++i) {
      Buffer& output = outputs_[recording_.new_shapes_.size() + i];
      Node& old = *inputs_[recording_.written_inputs_[i]].value;
      if (output.data() != old.data())
        claims_[i].assign(Node::from_buffer(old.dtype, old.shape, std::move(output)));
    }
    claims_.clear();
  }

  void bind(std::span<Size> sizes) const {
    for (Size& size : sizes) {
      if (!size.is_constant()) size = *ir::evaluate(size.index(), recording_.graph(), symbols_);
    }
  }

  Tensors make_results() {
    absl::InlinedVector<StorageRef, 4> storages;
    for (Sizes shape : recording_.new_shapes_) {
      bind(shape);
      const size_t i = storages.size();
      const DType dtype = recording_.graph().outputs()[i].value.dtype();
      storages.push_back(Storage::make(Node::from_buffer(dtype, shape, std::move(outputs_[i]))));
    }
    Tensors results;
    for (const View& view : recording_.results_) {
      ir::Geometry geometry = view.geometry;
      bind(geometry.sizes);
      bind(geometry.strides);
      bind({&geometry.offset, 1});
      if (view.input >= 0) geometry.offset += inputs_[view.input].offset;
      const StorageRef& storage = view.input >= 0 ? inputs_[view.input].storage : storages[view.output];
      results.push_back(TensorState::viewing(storage, view.dtype, geometry, view.is_whole && view.input < 0));
    }
    return results;
  }

  const Recording& recording_;
  const Ints& symbols_;
  absl::InlinedVector<Input, 8> inputs_;
  absl::InlinedVector<Buffer, 4> outputs_;
  absl::InlinedVector<Storage::Claim, 4> claims_;  // Of the written inputs.
};

std::optional<Tensors> Recording::replay(const FlatArguments& arguments, const Ints& symbols) const {
  for (;;) {
    Replay replay(*this, symbols);
    if (!replay.take_inputs(arguments)) return std::nullopt;
    if (std::optional<Tensors> results = replay.run()) return results;
  }
}

}  // namespace lazuli::lazy
