#pragma once

#include <cstdint>
#include <string>

#include "lazuli/tests/fuzz/readers.h"

namespace lazuli::fuzz {

// The input with a number, a word or a line changed. Unlike a changed byte, that often leaves the syntax
// intact, and so reaches the checks behind it.
std::string edited(const std::string& input, const Strings& dictionary, uint32_t seed);

}  // namespace lazuli::fuzz
