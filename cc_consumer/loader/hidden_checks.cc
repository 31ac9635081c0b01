#include "cc_consumer/loader/hidden_checks.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/checks.h"

namespace rules_jax {
namespace {

std::vector<native::CheckPart> ViewsOf(const std::vector<HiddenChecks::Part>& parts) {
  std::vector<native::CheckPart> views;
  for (const HiddenChecks::Part& part : parts) {
    views.push_back({part.value ? nullptr : part.text.c_str(), part.value.value_or(0), part.index,
                     part.notation, part.precision, part.padding, part.width});
  }
  return views;
}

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
    const auto& own = parts.emplace_back(ViewsOf(message.parts));
    for (const int64_t code : message.codes) {
      messages.push_back({code, message.source.c_str(), own.data(), own.size()});
    }
  }
  return std::string(
      native::FailedCheck(slots.data(), slots.size(), messages.data(), messages.size()));
}

}  // namespace

void PrintLine(RjBytes description, const RjShape* shapes, const void* const* data, size_t count) {
  const Result<Json> json = Json::Parse({description.data, description.size});
  if (!json.ok()) return;
  const std::vector<HiddenChecks::Part> parts = ParseMessageParts(*json);
  std::vector<native::CheckArray> values;
  for (size_t i = 0; i < count; ++i)
    values.push_back(
        {static_cast<const char*>(data[i]), shapes[i].dtype, shapes[i].rank, shapes[i].dims});
  native::Print(ViewsOf(parts).data(), parts.size(), values.data(), count);
}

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
