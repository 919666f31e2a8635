// The readers of tensor files. What they read must come back alike once it is saved.
#include <absl/strings/str_split.h>

#include "lazuli/compiler/lazy/error.h"
#include "lazuli/compiler/lazy/safetensors.h"
#include "lazuli/runtime/npy.h"
#include "lazuli/tests/fuzz/readers.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::fuzz {
namespace {

const test::TemporaryFolder& work_folder() {
  static const test::TemporaryFolder kFolder;
  return kFolder;
}

// A scalar, an empty array and one of three dims, in each dtype.
std::vector<Array> sample_arrays() {
  std::vector<Array> arrays;
  for (const DTypeInfo& row : kDTypes) {
    for (const char* rest : {"[] 1", "[2, 0] []", "[2, 1, 3] [1, 0, 0, 1, 1, 0]"})
      arrays.push_back(test::array_of(std::string(row.name) + rest));
  }
  return arrays;
}

void check_same(const Array& copy, const Array& original) {
  const std::string difference = test::difference(copy, original);
  if (!difference.empty()) throw std::logic_error("after saving, " + difference);
}

std::string npy_bytes(const Array& array) {
  const absl::Status status = write_npy(work_folder() / "saved", array);
  if (!status.ok()) throw std::logic_error(status.ToString());
  return work_folder().read("saved");
}

bool check_npy(std::string_view bytes) {
  const absl::StatusOr<Array> array = read_npy(work_folder().write("input", std::string(bytes)));
  if (!array.ok()) return false;
  check_same(test::value_or_throw(read_npy(work_folder().write("input", npy_bytes(*array)))), *array);
  return true;
}

Strings npy_seeds() {
  Strings seeds;
  for (const Array& array : sample_arrays()) seeds.push_back(npy_bytes(array));
  return seeds;
}

Strings npy_dictionary() {
  return absl::StrSplit("'descr': 'fortran_order': 'shape': True False >f8 |b1 =i2 V2 c8 O U3 M8 [( L (), PK",
                        ' ');
}

bool check_safetensors(std::string_view bytes) {
  const std::string input = work_folder().write("input", std::string(bytes));
  std::map<std::string, Tensor> tensors;
  try {
    tensors = load_safetensors(input);
  } catch (const Error&) {
    return false;
  }
  const std::map<std::string, std::string> metadata = load_safetensors_metadata(input);
  const std::string saved = work_folder() / "saved";
  save_safetensors(saved, tensors, metadata);
  const std::map<std::string, Tensor> copies = load_safetensors(saved);
  if (copies.size() != tensors.size() || load_safetensors_metadata(saved) != metadata)
    throw std::logic_error("saving changes the names or the metadata");
  for (const auto& [name, tensor] : tensors) check_same(copies.at(name).to_array(), tensor.to_array());
  return true;
}

Strings safetensors_seeds() {
  Strings seeds;
  const Tensor bias = Tensor(test::array_of("i16[2] [1, 2]"));
  for (const Array& array : sample_arrays()) {
    save_safetensors(work_folder() / "saved", {{"w", Tensor(array)}, {"bias", bias}}, {{"step", "1"}});
    seeds.push_back(work_folder().read("saved"));
  }
  return seeds;
}

Strings safetensors_dictionary() {
  return absl::StrSplit(
      R"("__metadata__": "dtype": "shape": "data_offsets": BOOL U8 I64 F16 BF16 F64 F8_E4M3 null true {} [] 1e3 )"
      R"(\u0000 \ud800 \" "x":{"dtype":"U8","shape":[0],"data_offsets":[0,0]},)",
      ' ');
}

}  // namespace

const Reader kNpyReader = {"npy", check_npy, npy_seeds, npy_dictionary, 8};
const Reader kSafetensorsReader = {"safetensors", check_safetensors, safetensors_seeds,
                                   safetensors_dictionary, 0};

}  // namespace lazuli::fuzz
