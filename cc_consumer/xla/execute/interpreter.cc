// Walks the unoptimized HLO itself, and has XLA compile each operation alone, unless it is a
// small one. Unlike with XLA's evaluator alone, large ones are fast, and custom calls work.
#include <cstring>
#include <map>
#include <unordered_map>
#include <vector>

#include "cc_consumer/xla/execute/origin.h"
#include "cc_consumer/xla/execute/small_operations.h"
#include "cc_consumer/xla/hlo.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/layout_util.h"
#include "xla/primitive_util.h"
#include "xla/tools/hlo_decomposer.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// An array, a tuple or a token.
struct Value {
  std::shared_ptr<void> data;
  int64_t number = -1;
  std::vector<Value> elements;

  template <typename Function>
  void ForEachArray(Function function) const {
    if (number >= 0) function(*this);
    for (const Value& element : elements) element.ForEachArray(function);
  }
  template <typename T>
  T scalar() const {
    return *static_cast<const T*>(data.get());
  }
};

class Interpreter {
 public:
  Interpreter(RjOnValue on_value, void* context) : on_value_(on_value), context_(context) {}

  absl::StatusOr<Value> Report(const Origin& origin, const xla::Shape& shape,
                               std::shared_ptr<void> data, const std::vector<Value>& operands) {
    std::vector<int64_t> numbers;
    for (const Value& operand : operands) {
      operand.ForEachArray([&](const Value& array) { numbers.push_back(array.number); });
    }
    const std::string dtype(xla::primitive_util::LowercasePrimitiveTypeName(shape.element_type()));
    const RjValue value{
        origin.view(),
        {dtype.c_str(), shape.dimensions().data(), shape.dimensions().size(), nullptr},
        data.get(),
        numbers.data(),
        numbers.size(),
        iterations_.data(),
        iterations_.size()};
    if (!on_value_(context_, &value)) return absl::CancelledError("stopped");
    return Value{std::move(data), next_number_++, {}};
  }

  absl::StatusOr<Value> Run(const xla::HloComputation& computation,
                            const std::vector<Value>& arguments, const Origin& caller) {
    // Each value, and how many instructions have yet to read it.
    std::unordered_map<const HloInstruction*, std::pair<Value, int64_t>> live;
    for (const HloInstruction* instruction : computation.MakeInstructionPostOrder()) {
      std::vector<Value> operands;
      for (const HloInstruction* operand : instruction->operands())
        operands.push_back(live[operand].first);
      for (const HloInstruction* operand : instruction->unique_operands()) {
        if (!--live[operand].second && !operand->IsRoot()) live.erase(operand);
      }
      Value value;
      if (instruction->opcode() == HloOpcode::kParameter) {
        value = arguments[instruction->parameter_number()];
      } else {
        ABSL_ASSIGN_OR_RETURN(value, Step(*instruction, operands, Origin(*instruction, caller)));
      }
      live[instruction] = {std::move(value), instruction->user_count()};
    }
    return live[computation.root_instruction()].first;
  }

 private:
  absl::StatusOr<Value> Step(const HloInstruction& instruction, const std::vector<Value>& operands,
                             const Origin& origin) {
    switch (instruction.opcode()) {
      case HloOpcode::kTuple:
        return Value{nullptr, -1, operands};
      case HloOpcode::kGetTupleElement:
        return operands[0].elements[instruction.tuple_index()];
      case HloOpcode::kOptimizationBarrier:
      case HloOpcode::kAddDependency:
        return operands[0];
      case HloOpcode::kAfterAll:
        return Value{};
      case HloOpcode::kCall:
        return Run(*instruction.to_apply(), operands, origin);
      case HloOpcode::kWhile:
        return Loop(instruction, operands[0], origin);
      case HloOpcode::kConditional:
        return Branch(instruction, operands, origin);
      case HloOpcode::kConstant:
        return Constant(instruction, origin);
      case HloOpcode::kReshape:
        return Report(origin, instruction.shape(), operands[0].data, operands);
      default:
        return Compute(instruction, operands, origin);
    }
  }

  absl::StatusOr<Value> Loop(const HloInstruction& loop, Value state, const Origin& origin) {
    for (iterations_.push_back(0);; ++iterations_.back()) {
      ABSL_ASSIGN_OR_RETURN(const Value goes_on, Run(*loop.while_condition(), {state}, origin));
      if (!goes_on.scalar<uint8_t>()) break;
      ABSL_ASSIGN_OR_RETURN(state, Run(*loop.while_body(), {state}, origin));
    }
    iterations_.pop_back();
    return state;
  }

  // True chooses the first branch, and an index out of range the last.
  absl::StatusOr<Value> Branch(const HloInstruction& choice, const std::vector<Value>& operands,
                               const Origin& origin) {
    const bool is_boolean = choice.operand(0)->shape().element_type() == xla::PRED;
    int index = is_boolean ? !operands[0].scalar<uint8_t>() : operands[0].scalar<int32_t>();
    if (index < 0 || index >= choice.branch_count()) index = choice.branch_count() - 1;
    return Run(*choice.branch_computation(index), {operands[index + 1]}, origin);
  }

  // Reported once, however often a loop meets it.
  absl::StatusOr<Value> Constant(const HloInstruction& constant, const Origin& origin) {
    const auto [found, is_new] = constants_.try_emplace(&constant);
    if (!is_new) return found->second;
    if (!constant.shape().IsArray()) return absl::UnimplementedError("a constant is a tuple");
    const xla::Literal literal =
        constant.literal().Relayout(xla::LayoutUtil::GetDefaultLayoutForShape(constant.shape()));
    std::shared_ptr<void> data = AllocateBuffer(literal.size_bytes());
    if (!data) return absl::ResourceExhaustedError("cannot allocate a constant");
    if (literal.size_bytes()) std::memcpy(data.get(), literal.untyped_data(), literal.size_bytes());
    ABSL_ASSIGN_OR_RETURN(found->second, Report(origin, constant.shape(), data, {}));
    return found->second;
  }

  absl::StatusOr<const RjExecutable*> KernelFor(const HloInstruction& instruction) {
    const RjExecutable*& kernel = kernel_of_[&instruction];
    if (kernel) return kernel;
    const auto module = xla::ExtractInstructionIntoNewModule(instruction);
    // The new module lacks the table of stack frames, and XLA would warn of each use of it.
    for (xla::HloComputation* computation : module->computations()) {
      for (HloInstruction* each : computation->instructions()) each->set_metadata({});
    }
    const auto options =
        xla::HloPrintOptions::Canonical().set_print_backend_config(true).set_print_large_constants(
            true);
    std::unique_ptr<RjExecutable>& shared =
        kernels_[module->entry_computation()->ToString(options)];
    if (!shared) {
      ABSL_ASSIGN_OR_RETURN(shared, CompileComputation(xla::XlaComputation(module->ToProto()), 1));
    }
    return kernel = shared.get();
  }

  absl::StatusOr<Value> Compute(const HloInstruction& instruction,
                                const std::vector<Value>& operands, const Origin& origin) {
    std::vector<RjArgument> arguments;
    for (const Value& operand : operands) arguments.push_back({operand.data.get(), false});
    if (std::shared_ptr<void> data = EvaluateIfSmall(instruction, arguments))
      return Report(origin, instruction.shape(), std::move(data), operands);
    ABSL_ASSIGN_OR_RETURN(const RjExecutable* kernel, KernelFor(instruction));
    using Results = std::vector<std::shared_ptr<void>>;
    Results results;
    const RjOnResult collect = [](void* results, const int64_t*, size_t, void* data) {
      static_cast<Results*>(results)->emplace_back(data, Free());
    };
    ABSL_RETURN_IF_ERROR(kernel->Execute(arguments.data(), collect, &results));

    Value whole;
    auto data = results.begin();
    for (const auto& [index, shape] : xla::ShapeUtil::GetLeafShapes(instruction.shape())) {
      Value* part = &whole;
      for (const size_t position : index) {
        if (part->elements.size() <= position) part->elements.resize(position + 1);
        part = &part->elements[position];
      }
      ABSL_ASSIGN_OR_RETURN(*part, Report(origin, shape, *data++, operands));
    }
    return whole;
  }

  RjOnValue on_value_;
  void* context_;
  int64_t next_number_ = 0;
  std::vector<int64_t> iterations_;
  std::unordered_map<const HloInstruction*, Value> constants_;
  std::unordered_map<const HloInstruction*, const RjExecutable*> kernel_of_;
  std::map<std::string, std::unique_ptr<RjExecutable>> kernels_;  // By their text.
};

// As the values are. A custom call's layout is a contract with its handler.
void MakeRowMajor(xla::HloModule& module) {
  for (xla::HloComputation* computation : module.computations()) {
    for (HloInstruction* each : computation->instructions()) {
      if (each->opcode() != HloOpcode::kCustomCall && each->opcode() != HloOpcode::kConstant)
        xla::LayoutUtil::SetToDefaultLayout(each->mutable_shape());
    }
  }
}

}  // namespace

absl::Status Interpret(const RjSource& source, const RjArgument* arguments, RjOnValue on_value,
                       void* context, int64_t* results, size_t num_results) {
  ABSL_ASSIGN_OR_RETURN(const xla::XlaComputation computation, ReadComputation(source));
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  MakeRowMajor(*module);
  Interpreter interpreter(on_value, context);
  std::vector<Value> inputs;
  for (const HloInstruction* parameter : module->entry_computation()->parameter_instructions()) {
    const std::shared_ptr<void> borrowed(arguments[inputs.size()].data, [](void*) {});
    ABSL_ASSIGN_OR_RETURN(
        Value input, interpreter.Report(Origin(*parameter, {}), parameter->shape(), borrowed, {}));
    inputs.push_back(std::move(input));
  }
  ABSL_ASSIGN_OR_RETURN(const Value result,
                        interpreter.Run(*module->entry_computation(), inputs, {}));
  size_t count = 0;
  result.ForEachArray([&](const Value& array) {
    if (count < num_results) results[count++] = array.number;
  });
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
