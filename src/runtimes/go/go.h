/* Go. Its threads' stacks are native ones, so this adds only which threads are idle, and the
 * goroutines: see goroutines.h. */
#pragma once

#include "runtimes/runtime.h"

extern const RuntimeKind go_runtime;
