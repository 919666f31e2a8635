#include "lazuli/compiler/lazy/core/trace.h"

#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/core/structure.h"
#include "lazuli/ir/ops.h"

namespace lazuli::lazy {
namespace {

// For the operands (parent, start), the attribute dim and the size length.
ir::Handle build_window(const Inputs& in) {
  ir::Handles starts(in.operands[0].rank(), in.builder.scalar(0, kInt64));
  starts[in.attributes[0]] = in.operands[1];
  ir::Shape shape = in.operands[0].shape();
  shape[in.attributes[0]] = in.sizes[0];
  return ir::dynamic_slice(in.operands[0], starts, shape);
}

constexpr Recipe kWindow{.name = "narrow", .build = build_window, .is_free = true};

Tensor read_window(const Trace::Window& window) {
  Sizes shape = window.parent.sym_sizes().copy();
  shape[window.dim] = window.length;
  return record(
      kWindow, window.parent.dtype(), shape,
      {.operands = {window.parent, window.start}, .attributes = {window.dim}, .sizes = {window.length}});
}

void write_window(const Trace::Window& window, const NodeRef& value) {
  const TensorState& parent = TensorState::of(window.parent);
  if (ir::overlap_of(parent.geometry) != ir::Overlap::kNone) {
    fail("narrow: %s overlaps itself, so it cannot be written at a run-time start",
         type_string(window.parent));
  }
  const NodeRef start = read(window.start);
  parent.storage->modify(
      [&](NodeRef old) { return update_at(std::move(old), value, parent.geometry, window.dim, start); });
}

}  // namespace

Trace::Trace(const char* op) : op_(op), outer_(current_), depth_(outer_ != nullptr ? outer_->depth_ + 1 : 1) {
  if (depth_ > ir::kMaxNesting) fail("%s: bodies nest deeper than the limit of %d", op, ir::kMaxNesting);
  current_ = this;
}

Trace::~Trace() { current_ = outer_; }

const Trace::Input& Trace::add_input(StorageRef outside, DType dtype, SizeList shape) {
  const NodeRef stand_in = Node::stand_in(dtype, shape);
  const Input& input = inputs_.emplace_back(Input{std::move(outside), Storage::make(stand_in), stand_in});
  input_numbers_[(input.outside ? input.outside : input.inside).get()] = std::ssize(inputs_) - 1;
  return input;
}

Tensor Trace::add_argument(DType dtype, SizeList shape) {
  ir::Geometry geometry;
  geometry.lay_out(shape);
  return TensorState::viewing(add_input({}, dtype, shape).inside, dtype, geometry,
                              /*is_whole=*/true);
}

Tensor Trace::add_draw(Draw draw) {
  draws_.push_back({draw, Node::stand_in(kUInt64, {})});
  return TensorState::holding(draws_.back().stand_in);
}

Tensor Trace::add_window(const Tensor& parent, int64_t dim, const Tensor& start, Size length) {
  Window window{.parent = parent.alias(), .dim = dim, .start = start, .length = length};
  Tensor view = read_window(window);
  window.storage = TensorState::of(view).storage;
  const Storage* const key = window.storage.get();
  windows_.emplace(key, std::move(window));
  return view;
}

bool Trace::is_local(const Storage& storage) const {
  return storage.trace == token_ && input_number(storage) < 0 && !is_window(storage);
}

int64_t Trace::input_number(const Storage& storage) const {
  const auto found = input_numbers_.find(&storage);
  return found != input_numbers_.end() ? found->second : -1;
}

const Trace::Input& Trace::input_for(Storage& storage) {
  if (const int64_t number = input_number(storage); number >= 0) return inputs_[number];
  const NodeRef value = storage.load_own();
  return add_input(StorageRef(storage), value->dtype, value->shape);
}

NodeRef Trace::load(Storage& storage) {
  if (storage.trace != token_) return input_for(storage).inside->load_own();
  const auto window = windows_.find(&storage);
  return window != windows_.end() ? read(read_window(window->second)) : storage.load_own();
}

void Trace::modify(Storage& storage, absl::FunctionRef<NodeRef(NodeRef)> write) {
  const auto window = windows_.find(&storage);
  if (window != windows_.end()) return write_window(window->second, write(load(storage)));
  (storage.trace == token_ ? storage : *input_for(storage).inside).modify_own(write);
}

Trace& Trace::outermost() {
  Trace* trace = this;
  while (trace->outer_ != nullptr) trace = trace->outer_;
  return *trace;
}

bool Trace::declares_symbols_of(Size size) {
  bool declares_all = true;
  size.index().for_each_leaf([&](const ir::AtomPtr& atom) {
    const Size symbol{ir::Index(atom)};
    declares_all &= std::ranges::any_of(outermost().inputs_, [&](const Input& input) {
      return std::ranges::count(input.stand_in->shape, symbol) > 0;
    });
  });
  return declares_all;
}

void Trace::require_not_negative(Size slack) { outermost().slacks_.push_back(slack.index()); }
void Trace::note_use_of_layout() { outermost().uses_layout_ = true; }

void Trace::require_exact(Size quotient) {
  const ir::Index index = quotient.index();
  const ir::Atom* division = index.as_atom();
  if (division == nullptr || division->kind != ir::Atom::Kind::kFloorDiv) return;
  require_not_negative(Size(index * division->second - division->first));
  outermost().exact_quotients_.push_back(index);
}

Size Trace::simplified(Size size) {
  for (const ir::Index& quotient : outermost().exact_quotients_) {
    const ir::Atom& division = *quotient.as_atom();
    const std::optional<ir::Index> factor = ir::exact_quotient(size.index(), quotient * division.second);
    if (factor) size = Size(*factor * division.first);
  }
  return size;
}

Trace::Result Trace::finish(const NodeRefs& outputs, bool donates_written_inputs) {
  windows_.clear();
  bool has_escaped = token_.use_count() > 1 + std::ssize(inputs_);
  std::vector<bool> donated;
  for (const Input& input : inputs_) {
    has_escaped |= !input.inside->is_unique();
    donated.push_back(donates_written_inputs && input.was_written());
  }
  if (has_escaped) {
    fail(
        "%s: the function left a tensor that it made in a variable outside, which a replay could not set; "
        "return that tensor, or write in place with copy_()",
        op_);
  }

  Result result;
  Structure structure;
  Numbers numbers;
  {
    const std::scoped_lock lock(graph_mutex());
    Walk walk(/*accepts_stand_ins=*/true);
    for (const Input& input : inputs_) walk.add_root(*input.stand_in);
    for (const DrawnScalar& scalar : draws_) walk.add_root(*scalar.stand_in);
    for (const NodeRef& output : outputs) {
      walk.add_root(*output);
      structure.outputs.push_back(walk.roots().back());
    }
    for (size_t i = 0; i < donated.size(); ++i) walk.visits()[i].is_donated = donated[i];
    for (const Visit& visit : walk.visits()) {
      if (visit.node->is_filled()) result.data.emplace_back(*visit.node);
    }
    encode(walk, structure, numbers);
  }
  result.graph = value_or_fail(op_, build_graph(structure, exact_expressions(numbers)));
  return result;
}

bool is_tracing() { return Trace::current() != nullptr; }

Tensor drawn_scalar(Draw draw) {
  Trace* trace = Trace::current();
  return trace != nullptr ? trace->add_draw(draw) : TensorState::holding(Node::from_scalar(draw()));
}

void check_size_is_known(const char* op, Size size) {
  if (size.is_constant() || (is_tracing() && Trace::current()->declares_symbols_of(size))) return;
  fail("%s: the size %s has no value here; a symbol serves only inside a compiled function that declares it",
       op, size.to_string());
}

bool require_less_equal(const char* op, Size a, Size b) {
  if (a.is_constant() && b.is_constant()) return a.constant() <= b.constant();
  check_size_is_known(op, a);
  check_size_is_known(op, b);
  if (surely_less(b, a)) return false;
  if (!surely_less_equal(a, b)) Trace::current()->require_not_negative(b - a);
  return true;
}

Traced trace(const char* op, TensorList like, TensorFunction function) {
  std::optional<Trace> tracing(op);
  NodeRefs outputs;
  {
    std::vector<Tensor> arguments;
    for (const Tensor& model : like)
      arguments.push_back(tracing->add_argument(model.dtype(), model.sym_sizes()));
    for (const Tensor& result : function(arguments)) outputs.push_back(read(result));
  }
  std::vector<StorageRef> captured;
  for (const Trace::Input& input : tracing->inputs()) {
    if (!input.outside) continue;
    if (input.was_written()) {
      fail("%s: the function writes in place to a tensor from outside; return the new value instead", op);
    }
    captured.push_back(input.outside);
  }
  const Trace::Result result = tracing->finish(outputs, /*donates_written_inputs=*/false);
  const std::vector<Trace::DrawnScalar> draws = tracing->draws();
  tracing.reset();

  Traced traced{
      .body = intern(result.graph), .first_draw = std::ssize(captured), .draw_count = std::ssize(draws)};
  for (const StorageRef& storage : captured) traced.captures.push_back(TensorState::holding(storage->load()));
  for (const Trace::DrawnScalar& scalar : draws) traced.captures.push_back(drawn_scalar(scalar.draw));
  for (const NodeRef& data : result.data) traced.captures.push_back(TensorState::holding(data));
  return traced;
}

}  // namespace lazuli::lazy
