// What the samples of the docs may use without including it, and the fixture that they run in.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "lazuli/lazuli.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {

// A page's samples run in an empty folder. One that throws fails the test.
class SampleTest : public testing::Test {
 protected:
  SampleTest() { std::filesystem::current_path(folder_.path()); }
  ~SampleTest() override { std::filesystem::current_path(start_); }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
  TemporaryFolder folder_;
};

}  // namespace lazuli::test
