/* What a thread's Python frames and its lock say of its wait. */
#pragma once

#include "runtimes/python/stack.h"
#include "runtimes/runtime_wait.h"

/* Leaves out what only the system call or the live process can tell: a timeout, a lock's holder. */
RuntimeWait python_wait_of(const PythonStack *stack);
