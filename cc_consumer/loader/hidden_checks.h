// The checkify.check calls that the export handled. Their outcome is a program's last outputs.
#pragma once

#include <vector>

#include "cc_consumer/device_tensor.h"
#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax {

// Fails with the message of a failed check, or else removes the hidden outputs from `results`.
Result<> TakeHiddenChecks(const HiddenChecks& checks, std::vector<DeviceTensor>& results);

// An RjOnPrint.
void PrintLine(RjBytes description, const RjShape* shapes, const void* const* data, size_t count);

}  // namespace rules_jax
