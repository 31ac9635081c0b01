#include "cc_consumer/xla/aot/reduction_tiling.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/status/status_macros.h"
#include "cc_consumer/xla/reduction_shape.h"
#include "xla/hlo/ir/hlo_casting_utils.h"
#include "xla/hlo/ir/hlo_instructions.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/literal_util.h"
#include "xla/service/hlo_creation_utils.h"
#include "xla/service/while_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

// In elements. A tile fits the second-level cache.
constexpr int64_t kMaxMaterializedElements = 1 << 20, kTileElements = 1 << 17;

int64_t ElementCount(const HloInstruction* array) { return ShapeUtil::ElementsIn(array->shape()); }

HloInstruction* SkipReshapes(HloInstruction* array) {
  while (array->opcode() == HloOpcode::kReshape) array = array->mutable_operand(0);
  return array;
}

// Finds the large arrays that need never be whole, because they are free to compute again or
// because only reductions read them.
class Transients {
 public:
  bool Has(const HloInstruction* array) {
    if (const auto known = known_.find(array); known != known_.end()) return known->second;
    const bool is_transient = Decide(array);
    return known_[array] = is_transient;
  }

 private:
  bool Decide(const HloInstruction* array) {
    if (!array->shape().IsArray() || ElementCount(array) <= kMaxMaterializedElements) return false;
    const HloOpcode opcode = array->opcode();
    if (opcode == HloOpcode::kBroadcast || opcode == HloOpcode::kIota) return true;
    const bool has_tiles = opcode == HloOpcode::kReshape || opcode == HloOpcode::kTranspose ||
                           opcode == HloOpcode::kReduce ||
                           (array->IsElementwise() && array->operand_count());
    return has_tiles && !array->HasSideEffect() && !array->IsRoot() &&
           absl::c_all_of(array->users(), [&](const HloInstruction* user) {
             return user->opcode() == HloOpcode::kReduce || Has(user);
           });
  }

  std::map<const HloInstruction*, bool> known_;
};

// The position of an operand's axis that becomes `axis` of the result, or -1 if it has none.
int64_t SourceAxis(const HloInstruction& array, const HloInstruction& operand, int64_t axis) {
  const int64_t rank = operand.shape().dimensions().size();
  switch (array.opcode()) {
    case HloOpcode::kBroadcast:
      for (int64_t i = 0; i < rank; ++i) {
        if (array.dimensions(i) == axis) return i;
      }
      return -1;
    case HloOpcode::kTranspose:
      return array.dimensions(axis);
    case HloOpcode::kReshape:
      for (const auto& [from, to] :
           ShapeUtil::DimensionsUnmodifiedByReshape(operand.shape(), array.shape())) {
        if (to == axis) return from;
      }
      return -1;
    case HloOpcode::kReduce:
      for (int64_t i = 0; i < rank; ++i) {
        if (!absl::c_linear_search(array.dimensions(), i) && !axis--) return i;
      }
      return -1;
    default:
      return rank ? axis : -1;
  }
}

// Builds a computation of (start, sources...) that works on `size` positions from `start` on.
class TileBuilder {
 public:
  TileBuilder(Transients& transients, int64_t size)
      : transients_(transients),
        size_(size),
        builder_("tile"),
        start_(Add(
            HloInstruction::CreateParameter(0, ShapeUtil::MakeScalarShape(xla::S32), "start"))) {}

  // The tile of `array` along `axis`, or all of it for -1.
  HloInstruction* Tile(HloInstruction* array, int64_t axis) {
    HloInstruction*& tile = tiles_[{array, axis}];
    if (!tile) tile = axis < 0 ? Source(array) : Compute(array, axis);
    return tile;
  }

  HloInstruction* Add(std::unique_ptr<HloInstruction> instruction) {
    return builder_.AddInstruction(std::move(instruction));
  }
  std::unique_ptr<xla::HloComputation> Build(HloInstruction* root) { return builder_.Build(root); }

  const std::vector<HloInstruction*>& sources() const { return sources_; }
  // The most elements that one position has in any of the arrays.
  int64_t widest() const { return widest_; }

 private:
  HloInstruction* Source(HloInstruction* array) {
    sources_.push_back(array);
    return Add(HloInstruction::CreateParameter(sources_.size(), array->shape(), "source"));
  }

  HloInstruction* Compute(HloInstruction* array, int64_t axis) {
    xla::Shape shape = array->shape();
    widest_ = std::max(widest_, ElementCount(array) / shape.dimensions(axis));
    shape.set_dimensions(axis, size_);
    const HloOpcode opcode = array->opcode();
    if (!transients_.Has(array) ||
        (opcode == HloOpcode::kReshape && SourceAxis(*array, *array->operand(0), axis) < 0)) {
      std::vector<HloInstruction*> starts(
          shape.dimensions().size(),
          Add(HloInstruction::CreateConstant(xla::LiteralUtil::Zero(xla::S32))));
      starts[axis] = start_;
      return Add(
          HloInstruction::CreateDynamicSlice(shape, Tile(array, -1), starts, shape.dimensions()));
    }
    if (opcode == HloOpcode::kIota &&
        xla::Cast<xla::HloIotaInstruction>(array)->iota_dimension() == axis) {
      const xla::Shape indices = ShapeUtil::ChangeElementType(shape, xla::S32);
      HloInstruction* offset = Add(HloInstruction::CreateBroadcast(indices, start_, {}));
      HloInstruction* iota = Add(HloInstruction::CreateIota(indices, axis));
      return Add(HloInstruction::CreateConvert(
          shape, Add(HloInstruction::CreateBinary(indices, HloOpcode::kAdd, iota, offset))));
    }
    std::vector<HloInstruction*> operands;
    for (HloInstruction* operand : array->operands())
      operands.push_back(Tile(operand, SourceAxis(*array, *operand, axis)));
    return Add(array->CloneWithNewOperands(shape, operands));
  }

  Transients& transients_;
  int64_t size_, widest_ = 1;
  xla::HloComputation::Builder builder_;
  HloInstruction* start_;
  std::vector<HloInstruction*> sources_;
  std::map<std::pair<HloInstruction*, int64_t>, HloInstruction*> tiles_;
};

// A reduction that is cut along its operand's first axis of more than one position.
class TiledReduction {
 public:
  TiledReduction(HloInstruction* reduce, HloInstruction* operand, std::vector<int64_t> reduced,
                 Transients& transients)
      : reduce_(reduce), operand_(operand), reduced_(std::move(reduced)), transients_(transients) {
    for (; operand->shape().dimensions(axis_) == 1; ++axis_)
      result_axis_ += !absl::c_linear_search(reduced_, axis_);
    is_reduced_ = absl::c_linear_search(reduced_, axis_);
    const xla::PrimitiveType type = reduce->shape().element_type();
    is_compensated_ = is_reduced_ && ReducerOf(*reduce) == HloOpcode::kAdd &&
                      !xla::primitive_util::IsIntegralType(type) && type != xla::PRED;
  }

  absl::StatusOr<HloInstruction*> Emit() {
    TileBuilder survey(transients_, 1);
    survey.Build(ReducedTile(survey));
    const int64_t length = operand_->shape().dimensions(axis_);
    const int64_t size = std::clamp<int64_t>(kTileElements / survey.widest(), 1, length);

    HloInstruction* initial =
        xla::MakeBroadcastHlo(reduce_->mutable_operand(1), {}, reduce_->shape());
    State state = {initial, initial};
    state.insert(state.end(), survey.sources().begin(), survey.sources().end());
    const auto body = [&](HloInstruction* index, const State& now) -> absl::StatusOr<State> {
      ABSL_ASSIGN_OR_RETURN(
          HloInstruction * start,
          xla::MakeBinaryHlo(HloOpcode::kMultiply, index, xla::MakeScalarLike(index, size)));
      return Step(start, size, now);
    };
    ABSL_ASSIGN_OR_RETURN(state, xla::WhileUtil::MakeCountedLoop(reduce_->parent(), length / size,
                                                                 state, body, reduce_->metadata()));
    if (const int64_t rest = length % size) {
      ABSL_ASSIGN_OR_RETURN(
          state,
          Step(xla::MakeR0ConstantHlo<int32_t>(reduce_->parent(), length - rest), rest, state));
    }
    if (!is_compensated_) return state[0];
    // What was rounded off is NaN if the sum is not finite.
    ABSL_ASSIGN_OR_RETURN(HloInstruction * is_number,
                          xla::MakeCompareHlo(xla::ComparisonDirection::kEq, state[1], state[1]));
    return xla::MakeSelectHlo(is_number, Apply<HloOpcode::kAdd>(state[0], state[1]), state[0]);
  }

 private:
  // The result so far, what its additions have rounded off, and the sources of the tiles.
  using State = std::vector<HloInstruction*>;

  HloInstruction* ReducedTile(TileBuilder& builder) const {
    HloInstruction* tile = builder.Tile(operand_, axis_);
    HloInstruction* initial = reduce_->mutable_operand(1);
    // As a constant, it lets the runtime take the tile's reduction.
    initial = initial->IsConstant() ? builder.Add(initial->Clone()) : builder.Tile(initial, -1);
    xla::Shape shape = reduce_->shape();
    if (!is_reduced_) shape.set_dimensions(result_axis_, tile->shape().dimensions(axis_));
    HloInstruction* result = builder.Add(
        HloInstruction::CreateReduce(shape, tile, initial, reduced_, reduce_->to_apply()));
    result->set_metadata(reduce_->metadata());
    return result;
  }

  absl::StatusOr<State> Step(HloInstruction* start, int64_t size, State state) const {
    TileBuilder builder(transients_, size);
    xla::HloComputation* tile =
        reduce_->GetModule()->AddEmbeddedComputation(builder.Build(ReducedTile(builder)));
    State arguments = {start};
    arguments.insert(arguments.end(), state.begin() + 2, state.end());
    HloInstruction* part = start->parent()->AddInstruction(
        HloInstruction::CreateCall(tile->root_instruction()->shape(), arguments, tile));
    if (!is_reduced_) {
      State starts(part->shape().dimensions().size(), xla::MakeScalarLike(start, 0));
      starts[result_axis_] = start;
      ABSL_ASSIGN_OR_RETURN(
          state[0], xla::MakeDynamicUpdateSliceHlo(state[0], part, starts, &reduce_->metadata()));
      return state;
    }
    HloInstruction* before = state[0];
    HloInstruction* after = part->AddInstruction(ApplyReducer(*reduce_, before, part));
    state[0] = after;
    if (is_compensated_) {
      const auto minus = [&](auto* a, auto* b) { return Apply<HloOpcode::kSubtract>(a, b); };
      HloInstruction* taken = minus(after, before);
      HloInstruction* lost_before = minus(before, minus(after, taken));
      HloInstruction* lost = Apply<HloOpcode::kAdd>(lost_before, minus(part, taken));
      state[1] = Apply<HloOpcode::kAdd>(state[1], lost);
    }
    return state;
  }

  // opcodes.h says why the opcode is a constant.
  template <HloOpcode kOpcode>
  HloInstruction* Apply(HloInstruction* a, HloInstruction* b) const {
    return a->parent()->AddInstruction(HloInstruction::CreateBinary(a->shape(), kOpcode, a, b),
                                       &reduce_->metadata());
  }

  HloInstruction *reduce_, *operand_;
  std::vector<int64_t> reduced_;
  Transients& transients_;
  int64_t axis_ = 0, result_axis_ = 0;
  bool is_reduced_, is_compensated_;
};

}  // namespace

bool IsLargeReduction(const HloInstruction& instruction) {
  return ReducerOf(instruction) &&
         ElementCount(instruction.operand(0)) > kMaxMaterializedElements &&
         ReductionLength(instruction) >= kMinReductionLength;
}

absl::StatusOr<bool> TileReduction(HloInstruction* reduce) {
  if (!IsLargeReduction(*reduce)) return false;
  Transients transients;
  HloInstruction *operand = reduce->mutable_operand(0), *computed = SkipReshapes(operand);
  const bool needs_no_scratch = IsSumOfProducts(*reduce) &&
                                !transients.Has(SkipReshapes(operand->mutable_operand(0))) &&
                                !transients.Has(SkipReshapes(operand->mutable_operand(1)));
  if (!transients.Has(operand) || !transients.Has(computed) || needs_no_scratch) return false;

  std::vector<int64_t> reduced(reduce->dimensions().begin(), reduce->dimensions().end());
  if (reduce->shape().dimensions().empty()) {  // The shape then makes no difference.
    operand = computed;
    reduced.resize(operand->shape().dimensions().size());
    absl::c_iota(reduced, 0);
  }
  const auto sizes = operand->shape().dimensions();
  if (*absl::c_max_element(sizes) > INT32_MAX) return false;
  ABSL_ASSIGN_OR_RETURN(HloInstruction * result,
                        TiledReduction(reduce, operand, reduced, transients).Emit());
  ABSL_RETURN_IF_ERROR(reduce->parent()->ReplaceInstruction(reduce, result));
  return true;
}

}  // namespace rules_jax::xla_library
