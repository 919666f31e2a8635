#pragma once

#include <stdexcept>

namespace lazuli {

// What the Tensor API throws. The message starts with the op's name.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lazuli
