// Sweeps run from the top of the band to its last open row, so all matrices of a batch take the same steps.
#include "lazuli/ir/library/qr_iteration.h"

#include <cfloat>
#include <cmath>

#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir::matrices {
namespace {

// For one value. Two are usual, and steeply graded singular values take a few dozen.
constexpr int kMostSweeps = 1000;
// The squares of larger numbers are normal.
constexpr double kTooSmallToTurn = 1e-150;

// It takes (x, z) to (length, 0).
struct Rotation {
  Handle cosine;
  Handle sine;
  Handle length;

  Handle first(const Handle& a, const Handle& b) const { return cosine * a + sine * b; }
  Handle second(const Handle& a, const Handle& b) const { return cosine * b - sine * a; }
  Rotation in(DType dtype) const { return {convert(cosine, dtype), convert(sine, dtype), length}; }
};

Rotation rotation_of(const Handle& x, const Handle& z) {
  const Handle is_idle = lt(abs(z), kTooSmallToTurn);
  const Handle length = sqrt(x * x + z * z);
  return {select(is_idle, 1, x / length), select(is_idle, 0, z / length), select(is_idle, x, length)};
}

// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
Handle wilkinson_shift(const Handle& a, const Handle& b, const Handle& c) {
  const Handle half_gap = (a - c) / 2;
  const Handle radius = sqrt(half_gap * half_gap + b * b);
  return c - b * b / (half_gap + select(lt(half_gap, 0), -radius, radius));
}

// What a sweep does at row i.
struct Turn {
  Handle diagonal;
  Handle coupling;
  std::vector<Rotation> rotations;  // Of rows i and i + 1, for each basis.
  Handles carried;
};

Handles state_of(const Band& band) { return concatenated({band.diagonal, band.couplings}, band.bases); }

Band band_in(const Handles& state, const Band& like) {
  return {state[0], state[1], {state.begin() + 2, state.begin() + 2 + std::ssize(like.bases)}};
}

// Takes a turn at each row up to `last`, below which the band is cut.
Band sweep(const Band& band, const Handle& last, const Handles& carried,
           absl::FunctionRef<Turn(const Handle& i, std::span<const Handle> carried)> turn_at) {
  // Each basis has one row on its way down.
  Handles start = state_of(band);
  const size_t first_moving = start.size();
  for (const Handle& basis : band.bases) start.push_back(row(basis, zero_index(last)));
  const auto step = [&](const Handle& i, const Handles& state) {
    const Turn turn = turn_at(i, std::span(state).subspan(start.size()));
    Band next = band_in(state, band);
    next.diagonal = with_rows(next.diagonal, i, turn.diagonal);
    next.couplings = with_rows(next.couplings, i, turn.coupling);
    Handles moving;
    for (Handle& basis : next.bases) {
      const Rotation rotation = turn.rotations[moving.size()].in(basis.dtype());
      const Handle& arriving = state[first_moving + moving.size()];
      const Handle below = row(basis, i + 1);
      basis = with_rows(basis, i, rotation.first(arriving, below));
      moving.push_back(rotation.second(arriving, below));
    }
    return concatenated(concatenated(state_of(next), moving), turn.carried);
  };
  return band_in(repeat(last + 1, 1, concatenated(start, carried), step), band);
}

Band symmetric_sweep(const Band& band, const Handle& last, const Handle& /*tolerance*/) {
  const Handle shift =
      wilkinson_shift(row(band.diagonal, last - 1), row(band.couplings, last), row(band.diagonal, last));
  const Handle zero = zeros_beside(shift, 1, 1);
  const Handles start = {row(band.diagonal, zero_index(last)) - shift, zero + 1, zero};
  // The band less the shift is factored as Q * R, and R * Q is formed one row behind.
  return sweep(band, last, start, [&](const Handle& i, std::span<const Handle> carried) -> Turn {
    const Handle& pivot = carried[0];
    const Rotation before{.cosine = carried[1], .sine = carried[2]};
    const Handle coupling = row(band.couplings, i + 1);
    const Rotation rotation = rotation_of(pivot, coupling);
    const Handle beside = before.cosine * coupling;
    const Handle below = row(band.diagonal, i + 1) - shift;
    return {before.cosine * pivot + rotation.sine * rotation.first(beside, below) + shift,
            before.sine * rotation.length,
            {rotation},
            {rotation.second(beside, below), rotation.cosine, rotation.sine}};
  });
}

// Golub and Kahan's step: rotations from the right and the left in turn chase a bulge down the band.
Band bidiagonal_sweep(const Band& band, const Handle& last, const Handle& tolerance) {
  // A zero would stop the bulge.
  const auto diagonal = [&](const Handle& i) {
    const Handle value = row(band.diagonal, i);
    return select(lt(abs(value), tolerance), tolerance, value);
  };
  const Handle above = diagonal(last - 1);
  const Handle corner = diagonal(last);
  const Handle link = row(band.couplings, last);
  const Handle shift = wilkinson_shift(above * above + link * link, link * corner, corner * corner);
  const Handle top = zero_index(last);
  const Handle zero = zeros_beside(shift, 1, 1);
  const Handles start = {diagonal(top), row(band.couplings, top + 1), zero, zero};
  return sweep(band, last, start, [&](const Handle& i, std::span<const Handle> carried) -> Turn {
    const Handle& pivot = carried[0];
    const Handle& beside = carried[1];
    const Handle& behind = carried[2];
    const Handle& bulge = carried[3];
    // Where the band is cut, the shift starts a new bulge.
    const Handle is_cut = eq(behind, 0) & eq(bulge, 0);
    const Rotation right =
        rotation_of(select(is_cut, pivot * pivot - shift, behind), select(is_cut, pivot * beside, bulge));
    const Handle below = diagonal(i + 1);
    const Rotation left = rotation_of(right.first(pivot, beside), right.sine * below);
    const Handle upper = right.second(pivot, beside);
    const Handle lower = right.cosine * below;
    const Handle ahead = row(band.couplings, i + 2);
    return {left.length,
            select(is_cut, 0, right.length),
            {left, right},
            {left.second(upper, lower), left.cosine * ahead, left.first(upper, lower), left.sine * ahead}};
  });
}

// Sweeps until the last coupling is negligible, and then goes on with the one before it.
Band deflate(const Band& band, Band (*sweep_to)(const Band&, const Handle& last, const Handle& tolerance)) {
  const Dim size = row_count(band.diagonal);
  const Handle peak = maximum(largest_magnitude(band.diagonal), largest_magnitude(band.couplings));
  const Handle tolerance = peak * (DBL_EPSILON / 2);
  const auto matter = [&](const Handle& couplings) { return gt(abs(couplings), tolerance); };
  const auto settle_row = [&](const Handle& settled, const Handles& before) {
    const Handle last = index_of(settled, size - 1) - settled;
    const auto is_open = [&](const Handles& state) {
      return matter(row(band_in(state, band).couplings, last));
    };
    const auto goes_on = [&](const Handles& state) {
      return reduce(reshape(is_open(state), {-1}), {0}, Combiner::kOr) & lt(state.back(), kMostSweeps);
    };
    // A matrix that has settled is cut everywhere, so that nothing turns.
    const auto sweep_once = [&](const Handles& state) {
      const Band now = band_in(state, band);
      const Handle open = is_open(state);
      const Handle couplings = select(open & matter(now.couplings), now.couplings, 0);
      const Band next = sweep_to({now.diagonal, couplings, now.bases}, last, tolerance);
      const Band kept = {select(open, next.diagonal, now.diagonal),
                         select(open, next.couplings, now.couplings), next.bases};
      return concatenated(state_of(kept), {state.back() + 1});
    };
    const Handles start = concatenated(state_of(band_in(before, band)), {zero_index(last)});
    return state_of(band_in(while_loop(start, goes_on, sweep_once), band));
  };
  Band result = band_in(repeat(max(size - 1, 0), state_of(band), settle_row), band);
  result.diagonal = select(le(largest_magnitude(result.couplings), tolerance), result.diagonal, NAN);
  return result;
}

}  // namespace

Band diagonalize_symmetric(const Band& band) { return deflate(band, symmetric_sweep); }
Band diagonalize_bidiagonal(const Band& band) { return deflate(band, bidiagonal_sweep); }

}  // namespace lazuli::ir::matrices
