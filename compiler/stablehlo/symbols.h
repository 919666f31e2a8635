#pragma once

#include <string>
#include <vector>

#include "lazuli/ir/binding.h"

namespace lazuli::stablehlo {

// Each `?` of an argument starts as a symbol of its own. What the program then shows of them, such as that
// two are equal, is learnt here, and the translation starts again with the better sizes. An export of
// f(x: [b], y: [2*b]) starts with [size0] and [size1], and ends with [b] and [2 * b].
class Symbols {
 public:
  // The best form known of a `?` that is the n-th of all the arguments' dims.
  ir::Dim dim(int64_t number) const;

  // Each of these tells whether the fact will hold by construction after a new start.
  bool learn_zero(const ir::Index& difference);
  bool learn_not_negative(const ir::Index& slack);
  // One of JAX's dimension variables, which are at least 1, has this value.
  void learn_name(const std::string& name, const ir::Index& value);

  // Keeps an assertion's message, which outlives the assertion once the arguments' shapes express it.
  void remember(ir::SizeAssertion assertion);
  const std::vector<ir::SizeAssertion>& assertions() const { return assertions_; }

  bool has_news() const { return has_news_; }
  // After a few starts nothing more is learnt, and facts become checks at run time.
  void start_again();

 private:
  bool replace(const std::string& name, const ir::Index& value);

  ir::SymbolMap replacements_;
  std::vector<ir::SizeAssertion> assertions_;
  bool has_news_ = false;
  int starts_ = 0;
};

}  // namespace lazuli::stablehlo
