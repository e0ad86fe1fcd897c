/* Finds the loop that an instruction of a compiled method is in. */
#pragma once

#include "runtimes/hotspot/blob_contents.h"

/* The records of the loop's polls for a safepoint, if it has any and makes no call. */
size_t loop_find_polls(const BlobContents *contents, uint64_t address, const Record **polls,
                       size_t most);
