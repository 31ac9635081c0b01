#include "cc_consumer/loader/jax_export.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/loader/flatbuffer.h"

namespace rules_jax {
namespace {

using Offset = FlatBuffer::Offset;

// The numbers of fields and enumerators in JAX's schema, which only ever appends to them.
enum ExportedField {
  kInTree = 2,
  kInAvals = 3,
  kOutTree = 4,
  kOutAvals = 5,
  kDevicesShort = 6,
  kPlatforms = 9,
  kOrderedEffects = 10,
  kModule = 13,
  kCallingConvention = 14,
  kKeptInputs = 15,
  kUsesGlobalConstants = 16,
  kDevices = 18,
  kUniqueAvals = 19,
  kInAvalIndices = 22,
  kOutAvalIndices = 23,
};
enum AvalField { kShape = 1, kDType = 2 };
enum TreeField { kKind = 0, kChildren = 1, kKeys = 2 };
enum TreeKind { kLeaf = 0, kDict = 4 };

struct ElementType {
  DType dtype;
  // A random key is an array of this many words.
  int key_words = 0;
};
constexpr ElementType kElementTypes[] = {{DType::kPred},
                                         {DType::kS8},
                                         {DType::kS16},
                                         {DType::kS32},
                                         {DType::kS64},
                                         {DType::kU8},
                                         {DType::kU16},
                                         {DType::kU32},
                                         {DType::kU64},
                                         {DType::kF16},
                                         {DType::kF32},
                                         {DType::kF64},
                                         {DType::kC64},
                                         {DType::kC128},
                                         {DType::kBF16},
                                         {DType::kS4},
                                         {DType::kU4},
                                         {DType::kF8E4M3B11FNUZ},
                                         {DType::kF8E4M3FN},
                                         {DType::kF8E4M3FNUZ},
                                         {DType::kF8E5M2},
                                         {DType::kF8E5M2FNUZ},
                                         {DType::kPred} /* float0 */,
                                         {DType::kF8E4M3},
                                         {DType::kF8E3M4},
                                         {DType::kF8E8M0FNU},
                                         {DType::kF4E2M1FN},
                                         {DType::kU32, 2},
                                         {DType::kU32, 4},
                                         {DType::kU32, 4}};

constexpr uint64_t kOldestConvention = 9, kNewestConvention = 10;
constexpr size_t kMaxRank = 64, kMaxDepth = 64;
constexpr size_t kMaxSignatureBytes = 64 << 20;

constexpr char kDamagedExport[] =
    "this jax.export is cut short or damaged; serialize or copy it again";

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes), buffer_(bytes), root_(buffer_.Root()) {}

  Result<Artifact> Read() {
    Result<Artifact> artifact = ReadUnchecked();
    if (buffer_.is_damaged()) return Error{kDamagedExport};
    return artifact;
  }

 private:
  Offset Field(ExportedField field) { return buffer_.Child(root_, field); }

  Result<Artifact> ReadUnchecked() {
    const std::string_view module = buffer_.Bytes(Field(kModule));
    if (module.empty()) return Error{kDamagedExport};
    RJ_RETURN_IF_ERROR(CheckCallable());
    Artifact artifact;
    artifact.format = kRjStablehlo;
    artifact.code_offset = module.data() - bytes_.data();
    artifact.code_size = module.size();
    artifact.has_open_sizes_inside = buffer_.Number(root_, kUsesGlobalConstants, 1);

    Manifest& manifest = artifact.manifest.emplace();
    manifest.needs_lapack = module.find("lapack_") != module.npos;
    for (size_t i = 0; i < buffer_.Count(Field(kPlatforms)); ++i) {
      RJ_ASSIGN_OR_RETURN(manifest.platforms.emplace_back(), Text(Field(kPlatforms), i));
    }
    Signature& signature = manifest.signature;
    RJ_ASSIGN_OR_RETURN(signature.outputs, Specs(kOutAvals, kOutAvalIndices));
    std::vector<std::string> names;
    RJ_RETURN_IF_ERROR(AddNames(Field(kOutTree), "out", 0, names));
    RJ_RETURN_IF_ERROR(Name(signature.outputs, names, "out."));
    manifest.output_nodes.resize(names.size());

    DeclaredInputs& declared = artifact.declared_inputs.emplace();
    RJ_ASSIGN_OR_RETURN(declared.specs, Specs(kInAvals, kInAvalIndices));
    RJ_ASSIGN_OR_RETURN(names, InputNames());
    RJ_RETURN_IF_ERROR(Name(declared.specs, names, "arg"));
    for (size_t i = 0; i < buffer_.Count(Field(kKeptInputs), 2); ++i) {
      const size_t kept = buffer_.NumberAt(Field(kKeptInputs), i, 2);
      if (kept >= names.size() || (i && kept <= declared.kept.back())) return Error{kDamagedExport};
      declared.kept.push_back(kept);
      signature.inputs.emplace_back(declared.specs[kept]).index = i;
    }
    return artifact;
  }

  Result<> CheckCallable() {
    const uint64_t convention = buffer_.Number(root_, kCallingConvention, 2);
    if (convention < kOldestConvention || convention > kNewestConvention) {
      return Error{"this jax.export has calling convention " + std::to_string(convention) +
                   "; export it with jax_export_calling_convention_version = " +
                   std::to_string(kNewestConvention)};
    }
    const uint64_t devices =
        std::max(buffer_.Number(root_, kDevices, 4), buffer_.Number(root_, kDevicesShort, 2));
    if (devices > 1) {
      return Error{"it was exported for " + std::to_string(devices) +
                   " devices, but a program runs on one; export it without shardings"};
    }
    if (buffer_.Count(Field(kOrderedEffects))) {
      return Error{"it has ordered effects, which only JAX can run; export it without them"};
    }
    return {};
  }

  // Tables may be shared, so a small file could otherwise spell a signature of any size.
  Result<> Spend(size_t size) {
    spent_ += size + 1;
    if (spent_ <= kMaxSignatureBytes) return {};
    return Error{"its signature has more than 64 MB; export a function with fewer arrays"};
  }

  Result<std::string> Text(Offset strings, size_t index) {
    const std::string_view text = buffer_.Bytes(buffer_.ChildAt(strings, index));
    RJ_RETURN_IF_ERROR(Spend(sizeof(std::string) + text.size()));
    return std::string(text);
  }

  // Older versions of JAX list each array's type; newer ones refer to a table of distinct types.
  Result<std::vector<TensorSpec>> Specs(ExportedField listed, ExportedField indexed) {
    const Offset indices = buffer_.Count(Field(indexed)) ? Field(indexed) : 0;
    std::vector<TensorSpec> specs;
    for (size_t i = 0; i < buffer_.Count(indices ? indices : Field(listed)); ++i) {
      const Offset aval =
          indices ? buffer_.ChildAt(Field(kUniqueAvals), buffer_.NumberAt(indices, i, 4))
                  : buffer_.ChildAt(Field(listed), i);
      RJ_ASSIGN_OR_RETURN(specs.emplace_back(), Spec(aval));
      specs.back().index = i;
    }
    return specs;
  }

  Result<TensorSpec> Spec(Offset aval) {
    RJ_RETURN_IF_ERROR(Spend(sizeof(TensorSpec)));
    const uint64_t type = buffer_.Number(aval, kDType, 1);
    if (type >= std::size(kElementTypes)) {
      return Error{"an input or output has a type that this rules_jax does not know (number " +
                   std::to_string(type) + "); convert it inside the function"};
    }
    const Offset sizes = buffer_.Child(aval, kShape);
    if (buffer_.Count(sizes) > kMaxRank) return Error{"an array has more than 64 dimensions"};
    TensorSpec spec;
    spec.dtype = kElementTypes[type].dtype;
    Shape smallest;
    for (size_t axis = 0; axis < buffer_.Count(sizes); ++axis) {
      RJ_ASSIGN_OR_RETURN(std::string text, Text(sizes, axis));
      int64_t size = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
      const bool is_fixed = error == std::errc() && end == text.data() + text.size();
      spec.shape.push_back(is_fixed ? size : TensorSpec::kOpen);
      spec.symbols.push_back(is_fixed ? "" : text);
      smallest.push_back(is_fixed ? size : 1);
    }
    RJ_RETURN_IF_ERROR(CheckedByteSize(spec.dtype, smallest));
    if (const int words = kElementTypes[type].key_words) {
      spec.shape.push_back(words);
      spec.symbols.emplace_back();
    }
    return spec;
  }

  // The dotted name of each leaf of a pytree.
  Result<> AddNames(Offset tree, const std::string& name, size_t depth,
                    std::vector<std::string>& names) {
    if (depth > kMaxDepth) return Error{"its pytrees nest more than 64 deep; flatten them"};
    RJ_RETURN_IF_ERROR(Spend(sizeof(std::string) + name.size()));
    if (buffer_.Number(tree, kKind, 1) != kLeaf) return AddChildren(tree, name + ".", depth, names);
    names.push_back(name);
    return {};
  }

  Result<> AddChildren(Offset tree, const std::string& prefix, size_t depth,
                       std::vector<std::string>& names) {
    const Offset children = buffer_.Child(tree, kChildren);
    for (size_t i = 0; i < buffer_.Count(children); ++i) {
      std::string key = std::to_string(i);
      if (buffer_.Number(tree, kKind, 1) == kDict) {
        RJ_ASSIGN_OR_RETURN(key, Text(buffer_.Child(tree, kKeys), i));
      }
      RJ_RETURN_IF_ERROR(AddNames(buffer_.ChildAt(children, i), prefix + key, depth + 1, names));
    }
    return {};
  }

  // The inputs are the pair (args, kwargs).
  Result<std::vector<std::string>> InputNames() {
    const Offset pair = buffer_.Child(Field(kInTree), kChildren);
    std::vector<std::string> names;
    RJ_RETURN_IF_ERROR(AddChildren(buffer_.ChildAt(pair, 0), "arg", 0, names));
    RJ_RETURN_IF_ERROR(AddChildren(buffer_.ChildAt(pair, 1), "", 0, names));
    return names;
  }

  // Numbers them after `prefix` instead if two have one name, as the keys "a.b" and "a", "b" do.
  static Result<> Name(std::vector<TensorSpec>& specs, const std::vector<std::string>& names,
                       const std::string& prefix) {
    if (names.size() != specs.size()) return Error{kDamagedExport};
    const bool are_distinct = std::set(names.begin(), names.end()).size() == names.size();
    for (TensorSpec& spec : specs) {
      spec.name = are_distinct ? names[spec.index] : prefix + std::to_string(spec.index);
    }
    return {};
  }

  std::string_view bytes_;
  FlatBuffer buffer_;
  Offset root_;
  size_t spent_ = 0;
};

}  // namespace

bool IsJaxExport(std::string_view bytes) {
  // The format has no magic number of its own, so this looks for the module's.
  FlatBuffer buffer(bytes);
  const Offset module = buffer.Child(buffer.Root(), kModule);
  return module && module + 4 <= bytes.size() && StartsWith(bytes.substr(module + 4), kMlirMagic);
}

Result<Artifact> InspectJaxExport(std::string_view bytes) { return Reader(bytes).Read(); }

}  // namespace rules_jax
