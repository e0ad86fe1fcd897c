/* CPython, 3.8 and later. */
#pragma once

#include "runtimes/runtime.h"

extern const RuntimeKind python_runtime;
