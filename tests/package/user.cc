#include <lazuli/lazuli.h>

#include <vector>

int main() {
  const lazuli::Tensor x = lazuli::zeros({2, 2});
  x.select(1, 0).add_(3);
  return (x + 1).to_vector<float>() == std::vector<float>{4, 1, 4, 1} ? 0 : 1;
}
