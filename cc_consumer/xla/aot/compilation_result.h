// Includes XLA's cpu_aot_compilation_result.h without the thunk.h that it asks for.
//
// thunk.h pulls in xla/tsl/concurrency/future.h, which g++ rejects. Only the name ThunkSequence
// is needed from it, so defining its include guard here keeps it out.
#pragma once

#include <type_traits>

#define XLA_BACKENDS_CPU_RUNTIME_THUNK_H_
namespace xla::cpu {
class ThunkSequence;
}

#include "xla/service/cpu/cpu_aot_compilation_result.h"

namespace rules_jax::xla_library {

template <typename T, typename = void>
constexpr bool kIsDefined = false;
template <typename T>
constexpr bool kIsDefined<T, std::void_t<decltype(sizeof(T))>> = true;

static_assert(!kIsDefined<xla::cpu::ThunkSequence>,
              "XLA's thunk.h was included after all. Define its new include guard in "
              "cc_consumer/xla/aot/compilation_result.h, or delete that file if g++ accepts it");

}  // namespace rules_jax::xla_library
