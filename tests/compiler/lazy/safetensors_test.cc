#include <sys/stat.h>

#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/process.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

template <typename T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class SafetensorsTest : public testing::Test {
 protected:
  const std::string& file_with(const std::string& header, const std::string& data = "") {
    folder_.write(kName, raw<uint64_t>({header.size()}) + header + data);
    return path_;
  }

  // A header for one tensor "w", and 8 bytes of data.
  const std::string& file_with_entry(const std::string& fields) {
    return file_with("{\"w\":{" + fields + "}}", "12345678");
  }

  static constexpr const char* kName = "model.safetensors";
  const TemporaryFolder folder_;
  const std::string path_ = folder_ / kName;
};

TEST_F(SafetensorsTest, AnyPathAndAnyNameIsOnlyText) {
  const std::string name = "-a 'b' \"c\" $(d); %s\n模型";
  save_safetensors(folder_ / name, {{name, tensor({7}, kInt8)}});
  EXPECT_EQ(load_safetensors(folder_ / name).at(name).item<int>(), 7);
}

TEST_F(SafetensorsTest, WritesWhatTheFormatSays) {
  save_safetensors(path_, {{"a", tensor({7}, kInt8)}, {"b", counting({2})}}, {{"step", "3"}});
  std::string header = R"({"__metadata__":{"step":"3"},"a":{"data_offsets":[8,9],"dtype":"I8","shape":[1]},)"
                       R"("b":{"data_offsets":[0,8],"dtype":"F32","shape":[2]}})";
  header.resize(184, ' ');
  EXPECT_EQ(folder_.read(kName), raw<uint64_t>({184}) + header + raw<float>({0, 1}) + "\7");
  EXPECT_THAT(load_safetensors_metadata(path_), ElementsAre(Pair("step", "3")));
}

TEST_F(SafetensorsTest, KeepsEveryDtype) {
  std::map<std::string, Tensor> saved;
  for (const DTypeInfo& type : kDTypes)
    saved[std::string(type.name)] = tensor({1, 0, 1}, *dtype_named(type.name));
  save_safetensors(path_, saved);
  const std::map<std::string, Tensor> loaded = load_safetensors(path_);
  ASSERT_EQ(loaded.size(), saved.size());
  for (const auto& [name, values] : loaded) {
    EXPECT_EQ(name_of(values.dtype()), name);
    EXPECT_THAT(values, holds({1, 0, 1}));
  }
}

TEST_F(SafetensorsTest, KeepsViewsScalarsEmptyTensorsAndOddNames) {
  const Tensor m = counting({2, 2}) + 1;
  save_safetensors(path_, {{"", m.t()}, {"\"é\"\n", m[1][0]}, {"none", blank({0, 3})}, {"whole", m}});
  EXPECT_THAT(
      load_safetensors(path_),
      ElementsAre(Pair("", holds({1, 3, 2, 4})), Pair("\"é\"\n", AllOf(holds({3}), has_geometry({}, {}))),
                  Pair("none", has_geometry({0, 3}, {3, 1})), Pair("whole", holds({1, 2, 3, 4}))));
  save_safetensors(path_, {});
  EXPECT_THAT(load_safetensors(path_), ElementsAre());
}

TEST_F(SafetensorsTest, ComputesOnDataAtAnyOffsetWithoutACopy) {
  const std::string data = raw(counting({1001}).to_vector<float>());
  const std::string header =
      R"({"__metadata__":null,"w":{"dtype":"F32","shape":[1001],"data_offsets":[0,4004]}})";
  for (int padding = 0; padding < 4; ++padding) {
    const Meter meter;
    const Tensor w = load_safetensors(file_with(header + std::string(padding, ' '), data)).at("w");
    EXPECT_EQ(w.sum().item<float>(), 500500);
    EXPECT_LT(meter.reading().bytes_allocated, 1000);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(w.span<float>().data()) % alignof(float), 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(w.data_ptr<float>()) % alignof(float), 0);
    EXPECT_EQ(w[1000].data_ptr<float>()[0], 1000);
  }
}

TEST_F(SafetensorsTest, AnyNonzeroByteIsTrue) {
  file_with(R"({"w":{"dtype":"BOOL","shape":[3],"data_offsets":[0,3]}})", raw<uint8_t>({0, 1, 254}));
  EXPECT_EQ(load_safetensors(path_).at("w").sum().item<int>(), 2);
}

TEST_F(SafetensorsTest, AWriteChangesNeitherTheFileNorAnotherLoad) {
  save_safetensors(path_, {{"lazy", counting({3})}, {"replayed", counting({3})}});
  const std::string before = folder_.read(kName);
  const std::map<std::string, Tensor> other = load_safetensors(path_);
  const std::map<std::string, Tensor> loaded = load_safetensors(path_);
  loaded.at("lazy")[0] = 9;
  compile([](const Tensor& x) { x[0] = 9; })(loaded.at("replayed"));
  EXPECT_THAT(loaded, testing::Each(Pair(testing::_, holds({9, 1, 2}))));
  EXPECT_THAT(other, testing::Each(Pair(testing::_, holds({0, 1, 2}))));
  EXPECT_EQ(folder_.read(kName), before);
}

TEST_F(SafetensorsTest, ReplacesAMappedFileEvenThroughALink) {
  save_safetensors(path_, {{"w", counting({5000})}});
  std::filesystem::create_symlink(kName, folder_ / "link");
  for (const std::string& path : {path_, folder_ / "link"}) {
    const Tensor old = load_safetensors(path).at("w");
    const float last = old[-1].item<float>();
    save_safetensors(path, {{"w", old.slice(0, 0, 2000) + 1}});
    EXPECT_EQ(old[-1].item<float>(), last);
  }
  EXPECT_EQ(load_safetensors(path_).at("w")[0].item<float>(), 2);
  EXPECT_TRUE(std::filesystem::is_symlink(folder_ / "link"));
  EXPECT_THAT(folder_.names(), ElementsAre("link", kName));
}

TEST_F(SafetensorsTest, AFailedSaveLeavesTheOldFile) {
  const Tensor w = counting({2000});
  save_safetensors(path_, {{"w", tensor(1.0)}});
  EXPECT_REFUSED(save_safetensors(path_, {{"w", Tensor()}}), "the tensor 'w' is undefined");
  EXPECT_REFUSED(save_safetensors(path_, {{"__metadata__", w}}), "keeps the name '__metadata__'");
  EXPECT_REFUSED(save_safetensors(path_, {{"\xff", w}}), "must be UTF-8");
  EXPECT_REFUSED(save_safetensors(path_, {{"w", w.index_select(0, tensor({-1}))}}), "index_select");
  EXPECT_REFUSED(save_safetensors(folder_ / "absent/model", {}), "cannot write");

  {
    // As when the disk is full.
    const ScopedLimit limit(RLIMIT_FSIZE, 4096);
    EXPECT_REFUSED(save_safetensors(path_, {{"w", w}}), "File too large");
  }

  EXPECT_THAT(load_safetensors(path_), ElementsAre(Pair("w", holds({1}))));
  EXPECT_THAT(folder_.names(), ElementsAre(kName));
}

TEST_F(SafetensorsTest, SaysWhatAWrongFileIs) {
  const auto load = [&](const std::string& bytes) { load_safetensors(folder_.write(kName, bytes)); };
  EXPECT_REFUSED(load_safetensors(path_), "cannot open " + path_);
  EXPECT_REFUSED(load_safetensors(folder_.path()), "it is not a regular file");
  EXPECT_REFUSED(load(""), "load_safetensors: cannot read " + path_ + ": it has only 0 bytes");
  EXPECT_REFUSED(load("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
  EXPECT_REFUSED(load("PK\3\4 and so on"), "zip archive");
  EXPECT_REFUSED(load(raw<uint64_t>({UINT64_MAX}) + "{}"), "its header claims 18446744073709551615 bytes");
  EXPECT_REFUSED(load(raw<uint64_t>({3}) + "{}"), "its header needs 3 bytes, and 2 are there");
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_REFUSED(load_safetensors(folder_ / "pipe"), "it is not a regular file");
}

TEST_F(SafetensorsTest, RefusesADamagedHeader) {
  for (const auto& [header, reason] : std::vector<std::pair<std::string, std::string>>{
           {"", "is not JSON"},
           {"{\"w\":{", "is not JSON"},
           {"{\"\xff\":{}}", "is not JSON"},
           {"[]", "its header is not a JSON object"},
           {R"({"w":3})", "'w' in its header is not a JSON object"},
           {R"({"w":{"shape":)" + std::string(50000, '[') + std::string(50000, ']') + "}}",
            "nested too deeply"},
           {R"({"__metadata__":{},"__metadata__":{}})", "has '__metadata__' twice"},
           {R"({"__metadata__":{"step":3}})", "the metadata \"step\" is not a string"}}) {
    EXPECT_REFUSED(load_safetensors(file_with(header)), reason);
  }
}

TEST_F(SafetensorsTest, RefusesADamagedEntry) {
  for (
      const auto& [fields, reason] : std::vector<std::pair<std::string, std::string>>{
          {R"("shape":[2],"data_offsets":[0,8])", "the tensor 'w': its \"dtype\""},
          {R"("dtype":"F8_E4M3","shape":[8],"data_offsets":[0,8])", "no dtype for F8_E4M3"},
          {R"("dtype":"F32","dtype":"I32","shape":[2],"data_offsets":[0,8])", "has \"dtype\" twice"},
          {R"("dtype":"F32","shape":[-2],"data_offsets":[0,8])", "its \"shape\""},
          {R"("dtype":"F32","shape":[2.0],"data_offsets":[0,8])", "its \"shape\""},
          {R"("dtype":"F32","shape":[4611686018427387906,1],"data_offsets":[0,8])", "overflows"},
          {R"("dtype":"F32","shape":[2],"data_offsets":[8])", "a start and an end"},
          {R"("dtype":"F32","shape":[2],"data_offsets":[8,0])", "f32[2] does not fit its bytes"},
          {R"("dtype":"F32","shape":[3],"data_offsets":[0,12])", "it is truncated: the tensor 'w'"},
          {R"("dtype":"F32","shape":[1],"data_offsets":[4,8])", "'w' starts at byte 4"},
          {R"("dtype":"F32","shape":[1],"data_offsets":[0,4])", "its last 4 bytes belong to no tensor"},
          {R"("dtype":"F32","shape":[2],"data_offsets":[0,8]},"x":{"dtype":"U8","shape":[1],"data_offsets":[7,8])",
           "'x' starts at byte 7 of the data, but those before it end at 8"}}) {
    EXPECT_REFUSED(load_safetensors(file_with_entry(fields)), reason);
  }
}

}  // namespace
}  // namespace lazuli::test
