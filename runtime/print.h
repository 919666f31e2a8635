#pragma once

#include <iosfwd>
#include <string>

#include "lazuli/runtime/array.h"

namespace lazuli {

// For people: floats are rounded, and an array of over 1000 elements shows only the ends of each dim.
//
//   f32[2, 2]
//   [[ 1.5000, -2.0000],
//    [ 0.2500,     inf]]
std::string to_string(const Array& array);
std::ostream& operator<<(std::ostream& stream, const Array& array);

}  // namespace lazuli
