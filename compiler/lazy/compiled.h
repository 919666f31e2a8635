// Records a function once and replays it:
//
//   auto step = compile([](const Tensor& w, const Tensor& g, const Tensor& rate) { w.sub_(g * rate); });
//   step(w, g, 0.1);
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lazuli/compiler/driver/compile.h"
#include "lazuli/compiler/driver/export.h"
#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli {
namespace lazy {

using Tensors = absl::InlinedVector<Tensor, 4>;

// What a call passes for a Tensor parameter: a tensor, or a number, which the function sees as a scalar
// tensor.
struct TensorArgument : Operand {
  TensorArgument(const Tensor& tensor) : Operand(tensor) {}
  template <Element T>
  TensorArgument(T number) : Operand(Scalar(number).to(dtype_of<T>())) {}
};

// A call's arguments in one row.
struct FlatArguments {
  void add(const Operand& operand) { operands.push_back(operand); }
  void add(const std::vector<Tensor>& list) {
    operands.insert(operands.end(), list.begin(), list.end());
    settings.push_back(std::ssize(list));
  }
  template <Element T>
  void add(T number) {
    settings.push_back(static_cast<int64_t>(Scalar(number).bits()));
  }

  absl::InlinedVector<Operand, 8> operands;
  Ints settings;  // What a recording is specific to: the lengths of lists, and plain numbers.
};

using FlatFunction = absl::FunctionRef<Tensors(TensorList)>;

// The recordings of one function.
class Recordings;
std::shared_ptr<Recordings> make_recordings(const std::vector<Sizes>& shapes);
Tensors call(Recordings& recordings, const FlatArguments& arguments, FlatFunction function);
void export_to(const Recordings& recordings, const ExportOptions& options, const FlatArguments& arguments,
               FlatFunction function);

// Throws if the function gave a parameter another tensor, which its caller would not see.
void check_not_rebound(TensorList parameters, TensorList stand_ins);

inline void flatten_into(Tensors& flat, const Tensor& tensor) { flat.push_back(tensor); }
inline void flatten_into(Tensors& flat, const std::vector<Tensor>& list) {
  flat.insert(flat.end(), list.begin(), list.end());
}
template <typename Tuple, size_t = std::tuple_size<Tuple>::value>
void flatten_into(Tensors& flat, const Tuple& tuple) {
  std::apply([&](const auto&... tensors) { (flat.push_back(tensors), ...); }, tuple);
}

template <typename Result>
Result unflatten(Tensors& flat) {
  if constexpr (std::same_as<Result, Tensor>) {
    return std::move(flat[0]);
  } else if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return {std::make_move_iterator(flat.begin()), std::make_move_iterator(flat.end())};
  } else if constexpr (!std::is_void_v<Result>) {
    Result tuple;
    Tensor* next = flat.data();
    std::apply([&](auto&... tensors) { ((tensors = std::move(*next++)), ...); }, tuple);
    return tuple;
  }
}

// The parameter that stands for an argument, taking its tensors from `next`.
inline Tensor parameter_for(const Operand&, const Tensor*& next) { return *next++; }
inline std::vector<Tensor> parameter_for(const std::vector<Tensor>& list, const Tensor*& next) {
  next += list.size();
  return {next - list.size(), next};
}
template <Element T>
T parameter_for(T number, const Tensor*&) {
  return number;
}

template <typename Parameter>
using ArgumentFor = std::conditional_t<std::same_as<std::decay_t<Parameter>, Tensor>, TensorArgument,
                                       std::decay_t<Parameter>>;

}  // namespace lazy

// A function that is recorded at its first call with each signature, and replayed after that. Its parameters
// are tensors, vectors of tensors or numbers; it returns nothing, a tensor, or a vector, tuple, pair or array
// of them. Copies share the recordings, and any number of threads may call at once.
template <typename Result, typename... Parameters>
class Compiled {
 public:
  Compiled(std::function<Result(Parameters...)> function, const std::vector<Sizes>& shapes)
      : function_(std::move(function)), recordings_(lazy::make_recordings(shapes)) {}

  std::decay_t<Result> operator()(const lazy::ArgumentFor<Parameters>&... arguments) const {
    lazy::FlatArguments flat;
    (flat.add(arguments), ...);
    lazy::Tensors results = lazy::call(*recordings_, flat, flattened(arguments...));
    return lazy::unflatten<std::decay_t<Result>>(results);
  }

  // Writes the function as machine code with a C header, for arguments like these. It does not run. Tensors
  // that it captured are built in, with their present values.
  void export_to(const ExportOptions& options, const lazy::ArgumentFor<Parameters>&... arguments) const {
    lazy::FlatArguments flat;
    (flat.add(arguments), ...);
    lazy::export_to(*recordings_, options, flat, flattened(arguments...));
  }

 private:
  // The function of one row of tensors, which stand for those of these arguments.
  auto flattened(const lazy::ArgumentFor<Parameters>&... arguments) const {
    return [&](TensorList stand_ins) {
      [[maybe_unused]] const Tensor* next = stand_ins.data();
      return invoke(stand_ins, {lazy::parameter_for(arguments, next)...});
    };
  }

  lazy::Tensors invoke(TensorList stand_ins, std::tuple<std::decay_t<Parameters>...> parameters) const {
    lazy::Tensors results;
    if constexpr (std::is_void_v<Result>) {
      std::apply(function_, parameters);
    } else {
      lazy::flatten_into(results, std::apply(function_, parameters));
    }
    lazy::Tensors afterwards;
    const auto add = [&]<typename T>(const T& parameter) {
      if constexpr (!Element<T>) lazy::flatten_into(afterwards, parameter);
    };
    std::apply([&](const auto&... each) { (add(each), ...); }, parameters);
    lazy::check_not_rebound(afterwards, stand_ins);
    return results;
  }

  std::function<Result(Parameters...)> function_;
  std::shared_ptr<lazy::Recordings> recordings_;
};

// A size within inclusive bounds, for the shapes of compile(). Its name is its identity.
Size symbol(const std::string& name, int64_t low = 0, int64_t high = ir::Index::kUnbounded);

// The size as an i64 scalar, for arithmetic with one that may be symbolic.
Tensor size_tensor(Size size);

// `shapes`, if given, has the shape of each tensor argument. One executable then serves all sizes of its
// symbols.
template <typename Function>
  requires requires(Function function) { std::function(function); }
auto compile(Function function, const std::vector<Sizes>& shapes = {}) {
  return Compiled(std::function(std::move(function)), shapes);
}

// Runs a graph that was built and compiled by hand. It changes no argument.
std::vector<Tensor> run(const Executable& executable, TensorList arguments);

}  // namespace lazuli
