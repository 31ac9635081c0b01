// The one place that chooses a directory of arch/. What one lacks comes from portable/.
#pragma once

// RJ_PORTABLE asks for the portable code on any processor.
#if defined(__x86_64__) && !defined(RJ_PORTABLE)
#define RJ_ARCH_X86
#include "cc_consumer/native/arch/x86/processor.h"
// Only the microkernels that need these include them, since intrinsics are slow to compile.
#define RJ_MULTIPLY_PAIRS_H "cc_consumer/native/arch/x86/multiply_pairs.h"
#define RJ_TRANSPOSE_H "cc_consumer/native/arch/x86/transpose.h"
#elif defined(__aarch64__) && !defined(RJ_PORTABLE)
#include "cc_consumer/native/arch/arm/aarch64.h"
#define RJ_MULTIPLY_PAIRS_H "cc_consumer/native/arch/arm/multiply_pairs.h"
#define RJ_TRANSPOSE_H "cc_consumer/native/arch/arm/transpose.h"
#else
#if defined(__ARM_ARCH_7EM__) && !defined(RJ_PORTABLE)
#include "cc_consumer/native/arch/arm/cortex_m.h"
#else
#include "cc_consumer/native/arch/portable/processor.h"
#endif
#define RJ_MULTIPLY_PAIRS_H "cc_consumer/native/arch/portable/multiply_pairs.h"
#define RJ_TRANSPOSE_H "cc_consumer/native/arch/portable/transpose.h"
#endif
