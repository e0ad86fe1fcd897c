/* What one address in a blob means: the frames that it stands for, and the way to their caller. */
#pragma once

#include "arch/rules.h"
#include "runtimes/hotspot/blob_contents.h"
#include "runtimes/hotspot/methods.h"

#define STUB_FILE "<jvm stub>"

typedef struct {
    bool has_record; /* so Java code can return here */
    RuleSet rules;
    size_t count;
    MixedFrame frames[]; /* innermost first; it owns a reference to their strings */
} Place;

/* `behind` is for a return address. NULL if one of its methods cannot be read. */
Place *place_read(const Vm *vm, Methods *methods, const Blob *blob, const BlobContents *contents,
                  uint64_t address, bool behind);
void place_free(void *item);
