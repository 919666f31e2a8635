#include "lazuli/compiler/lazy/core/node.h"

#include "lazuli/compiler/lazy/core/failure.h"
#include "lazuli/compiler/lazy/fail.h"
#include "lazuli/compiler/lazy/gradients/tape.h"
#include "lazuli/runtime/stats.h"

namespace lazuli::lazy {
namespace {

constexpr uint32_t kHashFactor = 0x9e3779b1;
// An operand's hash leaves the word after four levels.
constexpr int kHashShift = 8;
constexpr int64_t kByteCountLimit = int64_t{1} << 42;
// Running out of memory for a value of this many elements is foreseen, as the failure of a check is.
constexpr double kRiskyElementCount = 1 << 27;

bool is_risky_shape(const Sizes& shape) {
  double count = 1;
  for (const Size size : shape)
    count *= size.is_constant() && size != 0 ? static_cast<double>(size.constant()) : 1;
  return count >= kRiskyElementCount || std::ssize(shape) > ir::kMaxRank;
}

}  // namespace

std::mutex& graph_mutex() {
  static constinit std::mutex mutex;
  return mutex;
}

Node::Node(State state, const Recipe* op, DType type, SizeList sizes)
    : recipe(op), dtype(type), shape(sizes.begin(), sizes.end()), state_(state) {
  tally(Counter::kLiveNodes);
  if (state == State::kPending) tally(Counter::kPendingNodes);
}

Node::~Node() {
  tally(Counter::kLiveNodes, -1);
  if (is_pending()) tally(Counter::kPendingNodes, -1);
}

NodeRef Node::from_buffer(DType dtype, SizeList shape, Buffer buffer) {
  NodeRef node = NodeRef::adopt(new Node(State::kFilled, nullptr, dtype, shape));
  count_new_data(buffer.size());
  node->buffer = std::move(buffer);
  return node;
}

NodeRef Node::from_scalar(Scalar scalar) {
  NodeRef node = NodeRef::adopt(new Node(State::kFilled, nullptr, scalar.dtype(), {}));
  scalar.store(node->data());
  return node;
}

NodeRef Node::stand_in(DType dtype, SizeList shape) {
  return NodeRef::adopt(new Node(State::kStandIn, nullptr, dtype, shape));
}

NodeRef Node::pending(const Recipe& recipe, DType dtype, SizeList shape) {
  return NodeRef::adopt(new Node(State::kPending, &recipe, dtype, shape));
}

void Node::seal() {
  const bool is_risky = is_risky_shape(shape);
  if (is_risky) check_shape(recipe->name, shape);
  op_hash = recipe->hash * kHashFactor;
  for (const uint64_t attribute : attributes()) op_hash = (op_hash + attribute) * kHashFactor;
  uint32_t earlier = 0;
  bool may_fail = recipe->checks || is_risky;
  uint64_t tape_marks = 0;
  BorrowMask needed_borrows = 0;
  for (const NodeRef& operand : operands) {
    earlier = earlier * kHashFactor + operand->hash;
    tape_marks |= operand->tape_mark;
    may_fail |= operand->can_fail.load(std::memory_order_relaxed);
    needed_borrows |= operand->borrows.load(std::memory_order_relaxed);
  }
  hash = op_hash + (earlier << kHashShift);
  can_fail.store(may_fail, std::memory_order_relaxed);
  borrows.store(needed_borrows, std::memory_order_relaxed);
  failures_seen.store(failure_count(), std::memory_order_relaxed);
  reads_before = read_count();
  backlog.store(backlog_of(*this), std::memory_order_relaxed);
  if (tape_marks != 0) Tape::note(*this);
}

int64_t Node::byte_count() const {
  const Size count = ir::product(shape);
  if (!count.is_constant() || count.constant() > kByteCountLimit) return kByteCountLimit;
  return count.constant() * byte_width(dtype);
}

void Node::fill(Buffer result, NodeRefs& released) {
  count_new_data(result.size());
  buffer = std::move(result);
  can_fail.store(false, std::memory_order_relaxed);
  finish(State::kFilled, released);
}

void Node::fail(Failure cause, NodeRefs& released) {
  if (failure != nullptr) {
    released.push_back(std::move(cause.fallback));
    return;
  }
  failure = std::make_unique<Failure>(std::move(cause));
  can_fail.store(true, std::memory_order_relaxed);
  finish(State::kFailed, released);
}

void Node::finish(State state, NodeRefs& released) {
  if (is_pending()) tally(Counter::kPendingNodes, -1);
  stop_watching();
  for (NodeRef& operand : operands) released.push_back(std::move(operand));
  operands.clear();
  bodies.clear();
  borrows.store(0, std::memory_order_relaxed);
  state_.store(state, std::memory_order_release);
}

void Node::start_watching() {
  const std::scoped_lock lock(graph_mutex());
  is_watcher_ = true;
  watcher_link_ = &operands[0]->first_watcher_;
  next_watcher_ = std::exchange(*watcher_link_, this);
  if (next_watcher_ != nullptr) next_watcher_->watcher_link_ = &next_watcher_;
}

void Node::stop_watching() {
  if (!is_watching()) return;
  *watcher_link_ = next_watcher_;
  if (next_watcher_ != nullptr) next_watcher_->watcher_link_ = watcher_link_;
  watcher_link_ = nullptr;
}

NodeRef Node::try_retain() {
  uint64_t counts = counts_.load(std::memory_order_relaxed);
  while (counts != 0 && !counts_.compare_exchange_weak(counts, counts + 1)) {
  }
  return NodeRef::adopt(counts != 0 ? this : nullptr);
}

void Node::destroy(Node* node) {
  // They are listed through their own links, since memory may have run out.
  Node* dying = nullptr;
  const auto condemn = [&](Node* dead) {
    if (dead->is_watcher_) {
      const std::scoped_lock lock(graph_mutex());
      dead->stop_watching();
    }
    dead->next_watcher_ = std::exchange(dying, dead);
  };
  const auto let_go = [&](NodeRef& ref) {
    if (Node* other = ref.detach(); other != nullptr && other->drop(1)) condemn(other);
  };
  condemn(node);
  while (dying != nullptr) {
    node = std::exchange(dying, dying->next_watcher_);
    for (NodeRef& operand : node->operands) let_go(operand);
    if (node->failure != nullptr) let_go(node->failure->fallback);
    delete node;
  }
}

}  // namespace lazuli::lazy
