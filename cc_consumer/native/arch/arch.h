// The one place that chooses a directory of arch/. Each of them provides the same things.
#pragma once

// RJ_PORTABLE asks for the portable code on any processor.
#if defined(__x86_64__) && !defined(RJ_PORTABLE)
#define RJ_ARCH_X86
#include "cc_consumer/native/arch/x86/processor.h"
// Only the microkernels that need these include them, since intrinsics are slow to compile.
#define RJ_MULTIPLY_PAIRS_H "cc_consumer/native/arch/x86/multiply_pairs.h"
#define RJ_TRANSPOSE_H "cc_consumer/native/arch/x86/transpose.h"
#else
#define RJ_ARCH_PORTABLE
#include "cc_consumer/native/arch/portable/processor.h"
#define RJ_MULTIPLY_PAIRS_H "cc_consumer/native/arch/portable/multiply_pairs.h"
#define RJ_TRANSPOSE_H "cc_consumer/native/arch/portable/transpose.h"
#endif
