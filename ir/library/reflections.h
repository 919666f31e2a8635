// Householder reflections, I - scale * v * v^T. They act on the rows of matrices, which are contiguous.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir::matrices {

struct Reflection {
  Handle vector;  // A row: 0 before `first`, and 1 there.
  Handle scale;
  Handle first;  // The position that it acts from.
};

// What becomes of a row: it ends with the element `end`, at the reflection's first position.
struct ShortenedRow {
  Reflection reflection;
  Handle end;
};

// Reflects the elements of a row from `first` on onto that position. The signs are LAPACK's.
ShortenedRow shorten_row(const Handle& x, const Handle& first);

// Reflects the rows of x from `first_row` on.
Handle reflect_rows(const Handle& x, const Reflection& reflection, const Handle& first_row);
// The same for a reflection in each row of `block`, one after the other.
enum class Order : uint8_t { kForward, kBackward };
Handle reflect_rows_by_block(const Handle& x, const Reflection& block, const Handle& first_row, Order order);
// Reflects the rows and the columns of a symmetric matrix, in the square from the first position on.
Handle reflect_both_sides(const Handle& x, const Reflection& reflection);

// The first `count` columns of the product of reflections, as rows. Reflection k has row k of `vectors` and
// of `scales`, and acts from position k on, or later.
Handle basis_of_reflections(const Handle& vectors, const Handle& scales, const Dim& count);

}  // namespace lazuli::ir::matrices
