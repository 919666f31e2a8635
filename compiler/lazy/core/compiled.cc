#include "lazuli/compiler/lazy/compiled.h"

#include <algorithm>
#include <mutex>

#include "lazuli/compiler/lazy/core/export.h"
#include "lazuli/compiler/lazy/core/host_data.h"
#include "lazuli/compiler/lazy/core/recording.h"

namespace lazuli {
namespace lazy {
namespace {

// Calls with further signatures record their ops as usual, which generalizes over what keeps changing.
constexpr size_t kMaxRecordings = 8;

// The declared shapes of a function's arguments.
class Signature {
 public:
  explicit Signature(const std::vector<Sizes>& shapes) : shapes_(shapes) {
    ir::Builder builder;
    for (const Sizes& shape : shapes) builder.parameter({kBool, ir::shape_of(shape)});
    if (!builder.status().ok()) fail("compile: %s", builder.cause().message());
    graph_ = value_or_fail("compile", builder.build({}));
    for (const ir::Index& symbol : graph_->symbols()) sources_.push_back(find_source(symbol));
  }

  std::span<const Sizes> shapes() const { return shapes_; }
  std::span<const ir::Index> symbols() const { return graph_->symbols(); }

  // The values of the symbols.
  Ints bind(std::span<const Operand> arguments) const {
    if (shapes_.empty()) return {};
    if (arguments.size() != shapes_.size()) {
      fail("compile: %d shapes are declared, but the call has %d tensor arguments", shapes_.size(),
           arguments.size());
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].sizes().size() != shapes_[i].size()) refuse(arguments, i, "the ranks differ");
    }
    Ints values;
    for (const auto [argument, dim] : sources_) {
      const ir::Atom& symbol = *symbols()[values.size()].as_atom();
      const int64_t size = values.emplace_back(arguments[argument].sizes()[dim].constant());
      if (size >= symbol.lower_bound && size <= symbol.upper_bound) continue;
      refuse(arguments, argument,
             absl::StrFormat("%s must be in [%d, %d]", symbol.name, symbol.lower_bound, symbol.upper_bound));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ir::Shape& shape = graph_->parameters()[i].value.shape();
      for (size_t d = 0; d < shape.size(); ++d) {
        const int64_t size = ir::evaluate(shape[d], *graph_, values).value_or(-1);
        if (arguments[i].sizes()[d] != size)
          refuse(arguments, i, absl::StrFormat("dim %d must be %d here", d, size));
      }
    }
    return values;
  }

 private:
  struct Source {
    size_t argument;
    int64_t dim;
  };

  Source find_source(const ir::Index& symbol) const {
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const auto found = std::ranges::find(shapes_[i], Size(symbol));
      if (found != shapes_[i].end()) return {i, found - shapes_[i].begin()};
    }
    fail("compile: the symbol %s must be a whole dim of some argument, so that a call gives its value",
         symbol.to_string());
  }

  [[noreturn]] void refuse(std::span<const Operand> arguments, size_t i, const std::string& reason) const {
    fail("compile: argument %d has the shape %s, but was declared %s: %s", i,
         arguments[i].sizes().to_string(), ir::to_string(shapes_[i]), reason);
  }

  std::vector<Sizes> shapes_;
  ir::GraphPtr graph_;  // Only parameters.
  std::vector<Source> sources_;
};

Tensors call_directly(const FlatArguments& arguments, FlatFunction function) {
  Tensors tensors;
  for (const Operand& operand : arguments.operands) tensors.push_back(tensor_of(operand));
  return function(tensors);
}

}  // namespace

class Recordings {
 public:
  explicit Recordings(const std::vector<Sizes>& shapes) : signature_(shapes) {}

  Tensors call(const FlatArguments& arguments, FlatFunction function) {
    const Ints symbols = signature_.bind(arguments.operands);
    if (const RecordingPtr recording = find_or_record(arguments, function)) {
      if (std::optional<Tensors> results = recording->replay(arguments, symbols)) return *std::move(results);
    }
    return call_directly(arguments, function);
  }

  void export_to(const ExportOptions& options, const FlatArguments& arguments, FlatFunction function) const {
    signature_.bind(arguments.operands);
    export_function(options, arguments, signature_.shapes(), function);
  }

 private:
  using RecordingPtr = std::shared_ptr<const Recording>;

  RecordingPtr find_or_record(const FlatArguments& arguments, FlatFunction function) {
    std::unique_lock lock(mutex_);
    for (const RecordingPtr& recording : recordings_) {
      if (recording->has_signature_of(arguments) && !recording->is_stale()) return recording;
    }
    std::erase_if(recordings_, [](const RecordingPtr& recording) { return recording->is_stale(); });
    if (recordings_.size() >= kMaxRecordings) return nullptr;
    lock.unlock();

    RecordingPtr recording = std::make_shared<const Recording>(arguments, signature_.shapes(), function);
    if (!std::ranges::equal(recording->graph().symbols(), signature_.symbols())) {
      fail("compile: the function uses the symbols %s, but its arguments' shapes declare %s",
           ir::to_string(recording->graph().symbols()), ir::to_string(signature_.symbols()));
    }
    lock.lock();
    return recordings_.emplace_back(std::move(recording));
  }

  const Signature signature_;
  std::mutex mutex_;
  std::vector<RecordingPtr> recordings_;
};

std::shared_ptr<Recordings> make_recordings(const std::vector<Sizes>& shapes) {
  return std::make_shared<Recordings>(shapes);
}

Tensors call(Recordings& recordings, const FlatArguments& arguments, FlatFunction function) {
  // Inside a function that is being traced or differentiated, it becomes part of that.
  return is_tracing() || is_differentiating() ? call_directly(arguments, function)
                                              : recordings.call(arguments, function);
}

void export_to(const Recordings& recordings, const ExportOptions& options, const FlatArguments& arguments,
               FlatFunction function) {
  recordings.export_to(options, arguments, function);
}

void check_not_rebound(TensorList parameters, TensorList stand_ins) {
  if (std::ranges::equal(parameters, stand_ins, &Tensor::is_same)) return;
  fail(
      "compile: the function assigned to a reference parameter, which a replay could not do; return the new "
      "tensor, or write in place with copy_()");
}

}  // namespace lazy

Size symbol(const std::string& name, int64_t low, int64_t high) {
  if (low < 0 || low > high) {
    lazy::fail("symbol: the bounds of %s must satisfy 0 <= low <= high, but are [%d, %d]", name, low, high);
  }
  return Size(ir::Index::symbol(name, low, high));
}

Tensor size_tensor(Size size) {
  static constexpr lazy::Recipe kSize{
      .name = "size_tensor",
      .build = [](const lazy::Inputs& in) { return in.builder.size(in.sizes[0]); },
      .is_free = true};
  lazy::check_size_is_known(kSize.name, size);
  return record(kSize, kInt64, {}, {.sizes = {size}});
}

std::vector<Tensor> run(const Executable& executable, TensorList arguments) {
  for (const Tensor& argument : arguments) lazy::require_no_gradient("run", argument);
  eval(arguments);
  std::vector<Array> arrays;
  for (const Tensor& argument : arguments) arrays.push_back(lazy::transient_array("run", argument));
  const std::vector<Array> results = lazy::value_or_fail("run", executable.run(std::move(arrays)));
  return {results.begin(), results.end()};
}

}  // namespace lazuli
