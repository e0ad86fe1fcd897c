/* Where the single-stepper begins. */
#pragma once

#ifdef __aarch64__
#define breakpoint() __asm__ volatile("brk 0")
#else
#define breakpoint() __asm__ volatile("int3")
#endif
