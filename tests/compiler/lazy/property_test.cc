// Random programs of views and writes, against an eager model. Each runs at several sizes, so that its graphs
// are generalized, and with its evaluations in different places. LAZULI_TEST_SEEDS=first:end picks other
// seeds.
#include <memory>
#include <random>

#include "lazuli/ir/geometry.h"
#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {
namespace {

using Integers = std::vector<int64_t>;

// A tensor of whole numbers, and what its storage must hold.
struct Twin {
  Tensor tensor;
  std::shared_ptr<Integers> storage;

  static Twin of(const Tensor& fresh, const Integers& values) {
    Twin twin{fresh, std::make_shared<Integers>(values.size())};
    twin.set(values);
    return twin;
  }

  Integers addresses() const {
    Integers list;
    const ir::Geometry geometry{tensor.sym_sizes().copy(), SizeList(tensor.strides()).copy(),
                                tensor.storage_offset()};
    ir::for_each_address(geometry, [&](int64_t address) { list.push_back(address); });
    return list;
  }

  Integers values() const {
    Integers list;
    for (const int64_t address : addresses()) list.push_back((*storage)[address]);
    return list;
  }

  // Each value is rounded or wrapped to the dtype.
  void set(const Integers& values) const {
    auto next = values.begin();
    for (const int64_t address : addresses())
      (*storage)[address] = static_cast<int64_t>(Scalar(*next++).to(tensor.dtype()).to_double());
  }

  Twin with(Tensor view) const { return {std::move(view), storage}; }
};

class Program {
 public:
  Program(uint32_t seed, int64_t rows, int64_t columns) : random_(seed) {
    constexpr DType kTypes[] = {kFloat32, kInt64, kBFloat16, kFloat32, kUInt8,
                                kFloat64, kInt32, kFloat16,  kInt16};
    Integers values(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) values[i] = i % 101;
    twins_.push_back(
        Twin::of(tensor(values).to(kTypes[seed % std::size(kTypes)]).view({rows, columns}), values));
    eval({twins_.front().tensor});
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
    for (const Twin& twin : twins_) ASSERT_EQ(twin.tensor.to_vector<int64_t>(), twin.values());
  }

 private:
  // Each takes one draw whatever the sizes are, so that the program has the same ops at every size.
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % 1024) * limit / 1024; }
  Twin pick() { return twins_[below(std::ssize(twins_))]; }

  Twin random_view(const Twin& twin) {
    const Tensor& x = twin.tensor;
    const int64_t dim = below(2);
    const int64_t start = below(x.size(dim) / 2 + 1);
    const int64_t half = x.size(1) / 2;
    const Tensor views[] = {x,
                            x.t(),
                            x.slice(dim, start),
                            x.slice(dim, start, std::nullopt, 2),
                            x.slice(dim, 0, -1),
                            x.diagonal(start).unsqueeze(dim),
                            x.narrow(1, 0, 2 * half).unflatten(1, {half, 2}).select(2, dim)};
    return twin.with(views[below(std::ssize(views))]);
  }

  void take_step() {
    const Twin twin = random_view(pick());
    const Tensor& x = twin.tensor;
    Integers values = twin.values();
    switch (below(9)) {
      case 0:
        return twins_.push_back(twin);
      case 1:
        for (int64_t& value : values) value = value * 2 + 1;
        return twins_.push_back(Twin::of(x * 2 + 1, values));
      case 2:
        return twins_.push_back(Twin::of(x.clone(), values));
      case 3:
        x.fill_(7);
        return twin.set(Integers(values.size(), 7));
      case 4:
        x.add_(3);
        for (int64_t& value : values) value += 3;
        return twin.set(values);
      case 5:
        x.masked_fill_(x > 40, 5);
        for (int64_t& value : values) value = value > 40 ? 5 : value;
        return twin.set(values);
      case 6:
        return write_rows_in_reverse(twin);
      default:
        return write_common_corner(twin, random_view(pick()));
    }
  }

  static void write_rows_in_reverse(const Twin& twin) {
    const Tensor& x = twin.tensor;
    const Integers before = twin.values();
    Integers after;
    for (auto row = before.end(); row != before.begin(); row -= x.size(1))
      after.insert(after.end(), row - x.size(1), row);
    x.index_copy_(0, arange(x.size(0)).flip(0), x);
    twin.set(after);
  }

  // The source may repeat its first row.
  void write_common_corner(Twin to, Twin from) {
    if (below(4) == 0 && from.tensor.size(0) > 0)
      from.tensor = from.tensor.narrow(0, 0, 1).expand({to.tensor.size(0), -1});
    for (const int64_t dim : {0, 1}) {
      const int64_t length = std::min(to.tensor.size(dim), from.tensor.size(dim));
      to.tensor = to.tensor.narrow(dim, 0, length);
      from.tensor = from.tensor.narrow(dim, 0, length);
    }
    Integers values = from.values();
    if (below(2) == 0) {
      to.tensor.copy_(from.tensor);
    } else {
      to.tensor.add_(from.tensor);
      std::ranges::transform(values, to.values(), values.begin(), std::plus());
    }
    to.set(values);
  }

  std::mt19937 random_;
  std::vector<Twin> twins_;
};

void check_program(uint32_t seed) {
  constexpr int kSteps = 8;
  constexpr std::pair<int64_t, int64_t> kSizes[] = {{9, 7}, {12, 8}, {17, 9}, {1, 16}, {0, 3}, {70, 133}};
  for (const uint32_t evaluations : {0U, 1U << seed % kSteps}) {
    for (const auto& [rows, columns] : kSizes) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << " at " << rows << " by " << columns);
      Program(seed, rows, columns).check(kSteps, evaluations);
    }
  }
}

class ViewProgramTest : public testing::TestWithParam<uint64_t> {};

TEST_P(ViewProgramTest, AgreesWithAnEagerModel) { check_program(GetParam()); }

INSTANTIATE_TEST_SUITE_P(Seeds, ViewProgramTest, testing::ValuesIn(test_seeds(9)),
                         testing::PrintToStringParamName());

TEST(PropertyTest, AConstantHashChangesNothing) {
  lazy::ProgramCache::shared().reset([](const lazy::Structure&) -> uint64_t { return 0; });
  for (uint32_t seed = 4; seed < 8; ++seed) check_program(seed);
  lazy::ProgramCache::shared().reset();
}

}  // namespace
}  // namespace lazuli::test
