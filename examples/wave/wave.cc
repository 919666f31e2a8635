// A wave passes through two slits. The stencil is written with slices, and each step updates a view in place.
//
//   wave [PICTURE.png]
#include <lazuli/lazuli.h>
#include <png.h>

#include <cstdio>
#include <utility>

namespace lz = lazuli;
using lz::Tensor;

namespace {

constexpr int64_t kHeight = 400;
constexpr int64_t kWidth = 600;
constexpr int kSteps = 800;
constexpr double kSpeed = 0.5;  // In cells for each step; above 0.7 the scheme is unstable.

// The grid without its border, moved by at most one cell.
Tensor inner(const Tensor& grid, int64_t down = 0, int64_t right = 0) {
  return grid.slice(0, 1 + down, kHeight - 1 + down).slice(1, 1 + right, kWidth - 1 + right);
}

Tensor acceleration(const Tensor& u) {
  const Tensor neighbours = inner(u, -1, 0) + inner(u, 1, 0) + inner(u, 0, -1) + inner(u, 0, 1);
  return kSpeed * kSpeed * (neighbours - 4 * inner(u));
}

// The scheme conserves this.
double energy(const Tensor& now, const Tensor& before) {
  return ((inner(now) - inner(before)).square() - inner(now) * acceleration(before)).sum().item<double>();
}

// 1 where the wave can move, and 0 in the border and the wall.
Tensor make_water() {
  const Tensor water = lz::zeros({kHeight, kWidth});
  inner(water).fill_(1);
  const Tensor wall = water.slice(1, 200, 204);
  wall.zero_();
  wall.slice(0, 160, 172).fill_(1);
  wall.slice(0, 228, 240).fill_(1);
  return water;
}

// A few crests, centred on a column.
Tensor crests_at(double column) {
  const Tensor x = lz::arange(kWidth) - column;
  return (x / 3).cos() * (-(x / 50).square()).exp();
}

// Crests are red, troughs are blue, and walls are black.
bool save_picture(const char* path, const Tensor& u, const Tensor& water) {
  const Tensor level = (u * 4).tanh();
  const Tensor colours = lz::stack({1 - (-level).relu(), 1 - level.abs(), 1 - level.relu()}, 2);
  const Tensor pixels = (colours * water.unsqueeze(2) * 255).to(lz::kUInt8);
  png_image image{.version = PNG_IMAGE_VERSION, .width = kWidth, .height = kHeight, .format = PNG_FORMAT_RGB};
  if (png_image_write_to_file(&image, path, 0, pixels.data_ptr<uint8_t>(), 0, nullptr) != 0) return true;
  std::fprintf(stderr, "wave: cannot write %s: %s\n", path, image.message);
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const Tensor water = make_water();
  Tensor now = crests_at(100) * water;
  Tensor before = crests_at(100 - kSpeed) * water;
  const double initial_energy = energy(now, before);

  for (int step = 1; step <= kSteps; ++step) {
    inner(before).copy_((2 * inner(now) - inner(before) + acceleration(now)) * inner(water));
    std::swap(now, before);
    lz::eval({now});
    if (step % 100 == 0) std::printf("step %3d: energy %.3f\n", step, energy(now, before) / initial_energy);
  }

  const char* path = argc > 1 ? argv[1] : "wave.png";
  if (!save_picture(path, now, water)) return 1;
  std::printf("saved %s\n", path);
}
