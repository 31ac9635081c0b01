#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "cc_consumer/formats/stored_tensor.h"

namespace rules_jax {

// The arrays of one argument: one .safetensors or .npz file, several, or those that an index names.
class Checkpoint {
 public:
  struct Array {
    Result<Tensor> Read() const;
    const Shape& shape() const;
    std::string TypeString() const;

    std::string path;
    // Those of a .npz are read as it is listed.
    std::variant<StoredTensor, Tensor> value;
  };

  static Result<Checkpoint> Open(const std::vector<std::string>& paths);

  std::map<std::string, Array>& arrays() { return arrays_; }
  // Call it after the last Read. It fails if any of the files was written to in the meantime.
  Result<> CheckUnchanged() const;

 private:
  struct Source {
    std::string path;
    File file;
  };

  // Returns the path under which the file was first added.
  Result<std::string> Add(const std::string& path, bool may_be_index);
  Result<> List(const std::string& path, const File& file, bool may_be_index);
  Result<> AddShards(const std::string& path, const File& index);
  template <typename Value>
  Result<> Insert(const std::string& path, Result<std::map<std::string, Value>> values);

  std::vector<Source> sources_;
  std::map<std::string, Array> arrays_;
};

}  // namespace rules_jax
