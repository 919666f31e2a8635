#include "lazuli/runtime/npy.h"

#include <gtest/gtest.h>

#include <cstring>

#include "lazuli/runtime/print.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli {
namespace {

using namespace std::string_literals;
using test::FailsWith;
using test::value_or_throw;

std::string npy_bytes(const std::string& header, const std::string& data, char version = 1) {
  const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header_of(const std::string& descriptor, const std::string& shape,
                      const char* fortran = "False") {
  return "{'descr': '" + descriptor + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class NpyTest : public testing::Test {
 protected:
  absl::StatusOr<Array> read(const std::string& bytes) { return read_npy(folder_.write("a.npy", bytes)); }
  std::string text(const std::string& bytes) { return to_string(value_or_throw(read(bytes))); }

  test::TemporaryFolder folder_;
};

TEST_F(NpyTest, WritesWhatNumPyWrites) {
  const Array array = value_or_throw(read(npy_bytes(header_of("<i2", "(2,)"), "\1\0\2\0"s)));
  ASSERT_TRUE(write_npy(folder_ / "b.npy", array).ok());
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(folder_.read("b.npy"),
            npy_bytes(header + std::string(117 - header.size(), ' ') + "\n", "\1\0\2\0"s));
  EXPECT_THAT(folder_.names(), testing::ElementsAre("a.npy", "b.npy"));
}

TEST_F(NpyTest, EveryDTypeAndRankComesBack) {
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    for (const Ints& sizes : {Ints{}, Ints{3}, Ints{2, 0}, Ints{2, 1, 3}}) {
      const Array array = value_or_throw(Array::allocate(static_cast<DType>(i), sizes));
      std::memset(array.buffer.data(), 1, array.byte_count());
      ASSERT_TRUE(write_npy(folder_ / "a.npy", array).ok());
      EXPECT_EQ(to_string(value_or_throw(read_npy(folder_ / "a.npy"))), to_string(array));
    }
  }
}

TEST_F(NpyTest, ReadsEveryVersionOrderAndSpelling) {
  EXPECT_EQ(text(npy_bytes(header_of("|u1", "(2,)"), "\1\2", 2)), "u8[2] [1, 2]");
  EXPECT_EQ(text(npy_bytes(header_of("|u1", "(2,)"), "\1\2", 3)), "u8[2] [1, 2]");
  EXPECT_EQ(text(npy_bytes(header_of(">i2", "(2,)"), "\1\2\xff\xfe")), "i16[2] [258,  -2]");
  EXPECT_EQ(text(npy_bytes(header_of("|V2", "()"), "\xc0\x3f")), "bf16[] 1.5000");
  EXPECT_EQ(text(npy_bytes(R"({"shape":(1L,),"descr":"u1","fortran_order":False})", "\7")), "u8[1] [7]");
  EXPECT_EQ(text(npy_bytes(header_of("|i1", "(2, 1, 3)", "True"), "\1\4\2\5\3\6")),
            "i8[2, 1, 3]\n[[[1, 2, 3]],\n\n [[4, 5, 6]]]");
  EXPECT_EQ(value_or_throw(read(npy_bytes(header_of("|b1", "(1,)"), "\xff"))).elements<uint8_t>()[0], 1);
}

TEST_F(NpyTest, SaysWhatIsWrongWithAFile) {
  EXPECT_THAT(read(""), FailsWith("a.npy: it is empty"));
  EXPECT_THAT(read("PK\3\4...."), FailsWith(".npz"));
  EXPECT_THAT(read("1,2,3\n4,5,6\n"), FailsWith("not a .npy file"));
  EXPECT_THAT(read(npy_bytes("", "", 4)), FailsWith("version 4.0"));
  EXPECT_THAT(read(npy_bytes(header_of("<f4", "(3,)"), "12345")), FailsWith("f32[3] needs 12 bytes, and 5"));
  EXPECT_THAT(read(npy_bytes(header_of("<c8", "()"), "")), FailsWith("complex numbers of type '<c8'"));
  EXPECT_THAT(read(npy_bytes(header_of("|O", "()"), "")), FailsWith("Python objects"));
  EXPECT_THAT(read(npy_bytes("{'descr': [('a', '<f4')]}", "")), FailsWith("records"));
  EXPECT_THAT(read(npy_bytes("{'descr': '<f4'}", "")), FailsWith("lacks one of"));
  EXPECT_THAT(read(npy_bytes(header_of("<f4", "(-1,)"), "")), FailsWith("expected a size"));
  EXPECT_THAT(read(npy_bytes(header_of("<f4", "(4294967296, 4294967296)"), "")), FailsWith("truncated"));
  EXPECT_THAT(read_npy(folder_ / "missing.npy"), FailsWith("missing.npy: No such file"));
  EXPECT_THAT(read_npy(folder_.path()), FailsWith("Is a directory"));
}

TEST_F(NpyTest, RefusesEveryPrefixOfAFile) {
  const std::string whole = npy_bytes(header_of("<i2", "(2,)"), "abcd");
  for (size_t length = 0; length < whole.size(); ++length) EXPECT_FALSE(read(whole.substr(0, length)).ok());
}

TEST_F(NpyTest, WritesThroughALink) {
  std::filesystem::create_symlink(folder_.write("target", ""), folder_ / "link");
  ASSERT_TRUE(write_npy(folder_ / "link", value_or_throw(Array::allocate(kBool, {0}))).ok());
  EXPECT_EQ(to_string(value_or_throw(read_npy(folder_ / "target"))), "bool[0] []");
}

}  // namespace
}  // namespace lazuli
