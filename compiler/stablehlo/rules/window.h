// The windows of convolutions and window reductions.
#pragma once

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/windows.h"

namespace lazuli::stablehlo {

// One entry for each dim in each list, but a low and a high one in `padding`.
inline ir::Window make_window(const ir::Shape& sizes, const Ints& strides, const ir::Shape& padding,
                              const Ints& input_dilations, const Ints& window_dilations) {
  ir::Window window;
  for (size_t d = 0; d < sizes.size(); ++d) {
    window.push_back(
        {sizes[d], strides[d], padding[2 * d], padding[2 * d + 1], input_dilations[d], window_dilations[d]});
  }
  return window;
}

}  // namespace lazuli::stablehlo
