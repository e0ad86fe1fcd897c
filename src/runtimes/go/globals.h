/* Finds the runtime's variables by what they hold, since a stripped program has no symbols. */
#pragma once

#include "runtimes/go/process.h"

/* The address of runtime.allgs, or 0, as before the runtime has started. */
uint64_t go_find_goroutine_list(const GoProcess *go);
/* The strings of runtime.waitReasonStrings; none if that is not found. */
GPtrArray *go_read_wait_reasons(const GoProcess *go);
