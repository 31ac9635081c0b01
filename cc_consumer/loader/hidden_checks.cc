#include "cc_consumer/loader/hidden_checks.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/checks.h"

namespace rules_jax {
namespace {

Result<std::string> DescribeFailedCheck(const HiddenChecks& checks,
                                        const std::vector<DeviceTensor>& results) {
  std::vector<Tensor> tensors(results.size());
  std::vector<std::vector<native::CheckArray>> arrays;
  std::vector<native::CheckSlot> slots;
  for (const std::vector<size_t>& indices : checks.slots) {
    auto& own = arrays.emplace_back();
    for (const size_t index : indices) {
      Tensor& tensor = tensors[index];
      RJ_ASSIGN_OR_RETURN(tensor, results[index].ToHost());
      own.push_back({static_cast<const char*>(tensor.bytes()), DTypeName(tensor.dtype()),
                     results[index].shape().size(), results[index].shape().data()});
    }
    slots.push_back({own.data(), own.size()});
  }

  std::vector<std::vector<native::CheckPart>> parts;
  std::vector<native::CheckMessage> messages;
  for (const HiddenChecks::Message& message : checks.messages) {
    auto& own = parts.emplace_back();
    for (const HiddenChecks::Part& part : message.parts) {
      own.push_back({part.value ? nullptr : part.text.c_str(), part.value.value_or(0), part.index,
                     part.notation, part.precision});
    }
    for (const int64_t code : message.codes) {
      messages.push_back({code, message.source.c_str(), own.data(), own.size()});
    }
  }
  return std::string(
      native::FailedCheck(slots.data(), slots.size(), messages.data(), messages.size()));
}

}  // namespace

Result<> TakeHiddenChecks(const HiddenChecks& checks, std::vector<DeviceTensor>& results) {
  // Unless a check has failed, only these flags leave a plugin's device.
  for (const std::vector<size_t>& slot : checks.slots) {
    RJ_ASSIGN_OR_RETURN(const Tensor failed, results[slot[0]].ToHost());
    if (!*static_cast<const char*>(failed.bytes())) continue;
    RJ_ASSIGN_OR_RETURN(std::string message, DescribeFailedCheck(checks, results));
    return Error{std::move(message)};
  }
  results.resize(results.size() - checks.num_outputs);
  return {};
}

}  // namespace rules_jax
