// The kernels that XLA leaves to a runtime. None allocates, locks or makes a system call, but for
// what a pool does. Each is an object file of its own, so a binary links only those that it calls.
// Generated sources include this, so it includes little. Sizes and strides count elements.
#pragma once

#include <string.h>

#include "cc_consumer/native/kernels/attention.h"
#include "cc_consumer/native/kernels/bit_packing.h"
#include "cc_consumer/native/kernels/convolution.h"
#include "cc_consumer/native/kernels/factorizations.h"
#include "cc_consumer/native/kernels/fft.h"
#include "cc_consumer/native/kernels/lanes.h"
#include "cc_consumer/native/kernels/launch.h"
#include "cc_consumer/native/kernels/matmul.h"
#include "cc_consumer/native/kernels/read.h"
#include "cc_consumer/native/kernels/reduce.h"
#include "cc_consumer/native/kernels/sort.h"
#include "cc_consumer/native/kernels/spectral.h"
#include "cc_consumer/native/kernels/strided_copy.h"
#include "cc_consumer/native/library.h"
