/* The table of functions that Go's runtime needs, and that so survives `-ldflags=-s`. */
#pragma once

#include "target/module.h"

/* The name of the Go function that holds the address, or NULL. It knows Go 1.18 and later. */
const char *go_function_name(Module *module, uint64_t address);
