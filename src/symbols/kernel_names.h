/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct KernelNames KernelNames;

/* Takes the text of that file, which may be NULL, and ownership of it. */
KernelNames *kernel_names_parse(char *text);
KernelNames *kernel_names_read(void);
void kernel_names_free(KernelNames *names);

/* The functions of a call chain, leaf first, as a list that the caller frees. It is empty if the
 * kernel hides its addresses. */
char **kernel_names_of(const KernelNames *names, const uint64_t *addresses, size_t count);
