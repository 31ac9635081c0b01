#include "cc_consumer/native/methods/invoke.h"

#include <string.h>

#include "cc_consumer/native/message.h"
#include "cc_consumer/native/overlaps.h"
#include "cc_consumer/native/parameters.h"

namespace rules_jax::native {
namespace {

// In place of the one input that an output overlaps.
constexpr size_t kSeveral = kNone - 1;

static_assert(sizeof(void*) + sizeof(size_t) + 2 * sizeof(uint32_t) <= kBookkeepingBytes);

bool IsAligned(const void* pointer) { return Address(pointer) % kAlignment == 0; }

Message About(const Method& method, const RulesJaxArrayInfo& array) {
  return Message().Add(method.info->name).Add(": \"").Add(array.name).Add("\" ");
}

Message WithType(Message message, const RulesJaxArrayInfo& array) {
  message.Add(array.dtype ? array.dtype : "its struct").Add(array.dtype ? "[" : "");
  for (size_t axis = 0; axis < array.rank; ++axis)
    message.Add(axis ? "," : "").AddNumber(static_cast<uint64_t>(array.shape[axis]));
  return message.Add(array.dtype ? "]" : "");
}

const char* WrongSize(const Method& method, const RulesJaxArrayInfo& array, size_t bytes) {
  Message message = About(method, array);
  if (bytes == kNotContiguous)
    return message.Add("is not contiguous; use a dense row-major array").text();
  if (bytes == kOtherShape) return WithType(message.Add("has another shape than "), array).text();
  const bool in_elements = array.dtype && bytes % ElementBytes(array) == 0;
  const size_t unit = in_elements ? ElementBytes(array) : 1;
  message.Add("has ").AddNumber(bytes / unit).Add(in_elements ? " elements" : " bytes");
  return WithType(message.Add(", but "), array).Add(" has ").AddNumber(array.bytes / unit).text();
}

// The inputs, or the outputs.
struct Side {
  Extent operator[](size_t index) const { return {buffers[index].data, buffers[index].bytes}; }

  const RulesJaxBuffer* buffers;
  const RulesJaxArrayInfo* arrays;
  size_t count;
};

const char* Check(const Method& method, const Side& side) {
  for (size_t i = 0; i < side.count; ++i) {
    const RulesJaxArrayInfo& array = side.arrays[i];
    if (side.buffers && side.buffers[i].bytes != array.bytes)
      return WrongSize(method, array, side.buffers[i].bytes);
    if (!side.buffers || (array.bytes && !side.buffers[i].data))
      return About(method, array).Add("is null").text();
  }
  return nullptr;
}

class Invocation {
 public:
  Invocation(const Method& method, const Buffers& buffers, char* scratch)
      : method_(method),
        info_(*method.info),
        are_leaves_(buffers.are_leaves),
        inputs_(are_leaves_ ? Side{buffers.inputs, info_.inputs, info_.num_inputs}
                            : Side{buffers.inputs, method.parameters, method.num_arguments}),
        outputs_(are_leaves_ ? Side{buffers.outputs, info_.outputs, info_.num_outputs}
                             : Side{buffers.outputs, method.parameters + method.num_arguments,
                                    method.num_results}),
        scratch_(scratch),
        places_(reinterpret_cast<void**>(scratch + method.bookkeeping)),
        overlapped_(reinterpret_cast<size_t*>(places_ + info_.num_inputs + info_.num_outputs)),
        order_(reinterpret_cast<uint32_t*>(overlapped_ + outputs_.count)) {}

  const char* Run(char* weights, const RulesJaxPool* pool) {
    if (const char* error = Check(method_, inputs_)) return error;
    if (const char* error = Check(method_, outputs_)) return error;
    if (const char* error = FindOverlaps()) return error;
    void** const results = places_ + info_.num_inputs;
    for (size_t i = 0; i < info_.num_inputs; ++i) places_[i] = PlaceInput(i);
    for (size_t o = 0; o < info_.num_outputs; ++o) results[o] = PlaceOutput(o);
    const FloatMode float_mode;
    const char* const error = method_.body(places_, results, scratch_, weights, pool);
    for (size_t o = 0; o < info_.num_outputs; ++o) {
      char* const wanted = CallersOutput(o);
      // A failed call leaves its arguments as they were.
      if (results[o] != wanted && !(error && overlapped_[OutputBuffer(o)] != kNone))
        memcpy(wanted, results[o], info_.outputs[o].bytes);
    }
    return error;
  }

 private:
  const char* FindOverlaps() {
    SortedExtents<Side> outputs(outputs_, outputs_.count, order_);
    if (const uint32_t* pair = outputs.FindOverlappingPair()) {
      Message message = About(method_, outputs_.arrays[pair[0]]).Add("overlaps \"");
      return message.Add(outputs_.arrays[pair[1]].name).Add("\"; give each its own memory").text();
    }
    for (size_t o = 0; o < outputs_.count; ++o) overlapped_[o] = kNone;
    for (size_t i = 0; i < inputs_.count; ++i) {
      outputs.ForEachOverlapping(
          inputs_[i], [&](size_t o) { overlapped_[o] = overlapped_[o] == kNone ? i : kSeveral; });
    }
    return nullptr;
  }

  const Leaf& Input(size_t i) const { return method_.leaves[i]; }
  const Leaf& Output(size_t o) const { return method_.leaves[info_.num_inputs + o]; }
  size_t InputBuffer(size_t i) const { return are_leaves_ ? i : Input(i).parameter; }
  size_t OutputBuffer(size_t o) const {
    return are_leaves_ ? o : Output(o).parameter - method_.num_arguments;
  }

  // Nothing reads or writes an empty array, so any aligned address serves.
  char* CallersInput(size_t i) const {
    if (Input(i).parameter == kNone) return scratch_;
    return static_cast<char*>(inputs_.buffers[InputBuffer(i)].data) +
           (are_leaves_ ? 0 : Input(i).offset);
  }
  char* CallersOutput(size_t o) const {
    if (Output(o).parameter == kNone) return scratch_;
    return static_cast<char*>(outputs_.buffers[OutputBuffer(o)].data) +
           (are_leaves_ ? 0 : Output(o).offset);
  }

  void* PlaceInput(size_t i) const {
    char* const given = CallersInput(i);
    if (IsAligned(given) || Input(i).staging == kNone) return given;
    return memcpy(scratch_ + Input(i).staging, given, info_.inputs[i].bytes);
  }

  // Only a donated input may be overwritten while the method runs, and only by its own output.
  void* PlaceOutput(size_t o) const {
    char* const given = CallersOutput(o);
    if (Output(o).parameter == kNone || Output(o).staging == kNone) return given;
    const size_t overlapped = overlapped_[OutputBuffer(o)], donor = Output(o).donor;
    const bool is_free =
        overlapped == kNone ||
        (donor != kNone && overlapped == InputBuffer(donor) && given == CallersInput(donor));
    return is_free && IsAligned(given) ? given : scratch_ + Output(o).staging;
  }

  const Method& method_;
  const RulesJaxMethodInfo& info_;
  const bool are_leaves_;
  const Side inputs_, outputs_;
  char* const scratch_;
  // Where the method's body finds each leaf.
  void** const places_;
  // For each output buffer, the input buffer that it overlaps.
  size_t* const overlapped_;
  uint32_t* const order_;
};

}  // namespace

const char* Invoke(const Method& method, const Buffers& buffers, void* scratch, char* weights,
                   const RulesJaxPool* pool) {
  if (!scratch) return Message().Add(method.info->name).Add(": the scratch memory is null").text();
  return Invocation(method, buffers, AlignUp(scratch)).Run(weights, pool);
}

}  // namespace rules_jax::native
