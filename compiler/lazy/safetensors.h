// Named tensors in .safetensors files, the format of Hugging Face's models.
#pragma once

#include <map>
#include <string>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli {

// Maps the file, so that only the parts in use are read. A write to a loaded tensor goes to a copy, never to
// the file. While the tensors live, the file may be replaced or removed, but not edited in place.
std::map<std::string, Tensor> load_safetensors(const std::string& path);

// The `metadata` that the file was saved with.
std::map<std::string, std::string> load_safetensors_metadata(const std::string& path);

// Replaces the file atomically: a failure leaves the old one, and tensors loaded from it keep their values.
void save_safetensors(const std::string& path, const std::map<std::string, Tensor>& tensors,
                      const std::map<std::string, std::string>& metadata = {});

}  // namespace lazuli
