// Random programs of views and writes, against an eager model. Each runs at several sizes, so that its graphs
// are generalized, and with its evaluations in different places.
#include <memory>
#include <random>

#include "lazuli/ir/geometry.h"
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

// A tensor, and what its storage must hold.
struct Twin {
  Tensor tensor;
  std::shared_ptr<Floats> storage;

  static Twin of(const Tensor& fresh, Floats values) {
    return {fresh, std::make_shared<Floats>(std::move(values))};
  }

  std::vector<int64_t> addresses() const {
    std::vector<int64_t> list;
    const ir::Geometry geometry{tensor.sym_sizes().copy(), SizeList(tensor.strides()).copy(),
                                tensor.storage_offset()};
    ir::for_each_address(geometry, [&](int64_t address) { list.push_back(address); });
    return list;
  }

  Floats values() const {
    Floats list;
    for (const int64_t address : addresses()) list.push_back((*storage)[address]);
    return list;
  }

  void set(const Floats& values) const {
    auto next = values.begin();
    for (const int64_t address : addresses()) (*storage)[address] = *next++;
  }
};

class Program {
 public:
  Program(uint32_t seed, int64_t rows, int64_t columns) : random_(seed) {
    const Tensor data = counting({rows, columns});
    twins_.push_back(Twin::of(data, data.to_vector<float>()));
  }

  // Evaluates something after the steps that `evaluations` has a bit for.
  void check(int steps, uint32_t evaluations) {
    for (int step = 0; step < steps; ++step) {
      take_step();
      const Tensor chosen = pick().tensor;
      if ((evaluations >> step & 1) != 0) eval({chosen});
    }
    std::vector<Tensor> all;
    for (const Twin& twin : twins_) all.push_back(twin.tensor);
    eval(all);
    for (const Twin& twin : twins_) ASSERT_THAT(twin.tensor, holds(twin.values()));
  }

 private:
  // Each takes one draw whatever the sizes are, so that the program has the same ops at every size.
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % 1024) * limit / 1024; }
  Twin pick() { return twins_[below(std::ssize(twins_))]; }

  Twin random_view(Twin twin) {
    const Tensor& x = twin.tensor;
    const int64_t dim = below(2);
    const int64_t start = below(x.size(dim) / 2 + 1);
    const Tensor views[] = {x.t(), x.slice(dim, start), x.slice(dim, start, std::nullopt, 2),
                            x.slice(dim, 0, -1), x.diagonal(start).unsqueeze(dim)};
    twin.tensor = views[below(std::ssize(views))];
    return twin;
  }

  void take_step() {
    const Twin twin = random_view(pick());
    Floats values = twin.values();
    switch (below(6)) {
      case 0:
        return twins_.push_back(twin);
      case 1:
        for (float& value : values) value = value * 2 + 1;
        return twins_.push_back(Twin::of(twin.tensor * 2 + 1, values));
      case 2:
        return twins_.push_back(Twin::of(twin.tensor.clone(), values));
      case 3:
        twin.tensor.fill_(-1);
        return twin.set(Floats(values.size(), -1));
      case 4:
        twin.tensor.add_(3);
        for (float& value : values) value += 3;
        return twin.set(values);
      default:
        return copy_common_corner(twin, random_view(pick()));
    }
  }

  static void copy_common_corner(Twin to, Twin from) {
    for (const int64_t dim : {0, 1}) {
      const int64_t length = std::min(to.tensor.size(dim), from.tensor.size(dim));
      to.tensor = to.tensor.narrow(dim, 0, length);
      from.tensor = from.tensor.narrow(dim, 0, length);
    }
    to.tensor.copy_(from.tensor);
    to.set(from.values());
  }

  std::mt19937 random_;
  std::vector<Twin> twins_;
};

void check_program(uint32_t seed) {
  constexpr int kSteps = 8;
  constexpr std::pair<int64_t, int64_t> kSizes[] = {{9, 7}, {12, 8}, {17, 9}, {1, 16}, {0, 3}, {10, 33}};
  for (const uint32_t evaluations : {0U, 1U << seed % kSteps}) {
    for (const auto& [rows, columns] : kSizes) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << " at " << rows << " by " << columns);
      Program(seed, rows, columns).check(kSteps, evaluations);
    }
  }
}

TEST(PropertyTest, ProgramsAgreeWithAnEagerModel) {
  for (uint32_t seed = 0; seed < 6; ++seed) check_program(seed);
}

TEST(PropertyTest, AConstantHashChangesNothing) {
  lazy::ProgramCache::shared().reset([](const lazy::Structure&) -> uint64_t { return 0; });
  for (uint32_t seed = 4; seed < 8; ++seed) check_program(seed);
  lazy::ProgramCache::shared().reset();
}

}  // namespace
}  // namespace lazuli::test
