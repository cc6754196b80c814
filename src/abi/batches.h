/* Calls of the exported batches. */
#pragma once

#include "abi/binding.h"
#include "abi/frame.h"

/* As dispatch. */
const void *dispatch_batch(const struct frame *frame, const struct binding *binding);
