#include "cc_consumer/formats/foreign_weights.h"

#include <sys/stat.h>

#include "cc_consumer/formats/file.h"

namespace rules_jax {
namespace {

using Clue = std::pair<std::string_view, std::string_view>;

constexpr Clue kStarts[] = {
    {"\x80\x02", "a pickle, such as an old PyTorch checkpoint"},
    {"\x80\x03", "a pickle"},
    {"\x80\x04", "a pickle"},
    {"\x80\x05", "a pickle"},
    {"\x89HDF", "an HDF5 file, such as Keras writes"},
    {"\x93NUMPY", "a .npy file, whose array has no name"},
    {"\x1f\x8b", "compressed with gzip"},
    {"\xff\xfe", "UTF-16 text, not UTF-8"},
    {"\xfe\xff", "UTF-16 text, not UTF-8"},
    {"GGUF", "a GGUF file"},
    {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the file itself"},
    {"<!", "a web page, perhaps from a failed download"},
    {"<html", "a web page, perhaps from a failed download"},
};

// These formats start with no magic number.
constexpr Clue kExtensions[] = {
    {".msgpack", "a Flax msgpack checkpoint"},
    {".onnx", "an ONNX model"},
    {".tflite", "a TensorFlow Lite model"},
};

constexpr Clue kEntries[] = {
    {"/data.pkl", "a PyTorch checkpoint"},
    {".weights.h5", "a Keras model"},
};

constexpr std::string_view kOrbaxFiles[] = {"/_METADATA", "/_CHECKPOINT_METADATA",
                                            "/manifest.ocdbt"};

bool EndsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

}  // namespace

Error NotWeights(std::string_view what) {
  return Error{"it is " + std::string(what) +
               ". Weights are .safetensors or .npz files, or a .safetensors.index.json"};
}

Result<> RefuseOrbax(const std::string& path) {
  const char* what = nullptr;
  for (const std::string_view name : kOrbaxFiles) {
    if (EndsWith("/" + path, name)) what = "part of an Orbax checkpoint";
  }
  if (struct stat status; !stat(path.c_str(), &status) && S_ISDIR(status.st_mode)) {
    what = "a directory";
  }
  if (!what) return {};
  return Error{path + ": " + NotWeights(what).message +
               ". Convert an Orbax checkpoint with `jax_to_safetensors DIRECTORY --output=FILE`, "
               "or with the Bazel rule jax_to_safetensors"};
}

std::string_view ForeignFile(const std::string& path, std::string_view start) {
  if (start.empty()) return "empty";
  for (const auto& [magic, what] : kStarts) {
    if (StartsWith(start, magic)) return what;
  }
  for (const auto& [extension, what] : kExtensions) {
    if (EndsWith(path, extension)) return what;
  }
  return "cut short, or in an unknown format";
}

std::string_view ForeignArchive(std::string_view entry) {
  for (const auto& [suffix, what] : kEntries) {
    if (EndsWith(entry, suffix)) return what;
  }
  return {};
}

}  // namespace rules_jax
