/* Asks a confined worker what a module's DWARF says about addresses, and trusts none of its
 * answers. If the worker crashes or hangs, those addresses just get no answer. */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/names.h"

/* The frames are innermost first, and their strings are kept in the name cache. The name of the
 * last may be NULL. */
typedef void AnswerTaker(void *context, uint64_t address, const SourceFrame *frames, size_t count);

typedef struct DebugInfo DebugInfo;

/* All the arguments must outlive it. */
DebugInfo *debug_info_new(const FileSearch *search, NameCache *names, AnswerTaker *take,
                          void *context);
void debug_info_free(DebugInfo *info);

/* Does not wait. `files` are needed only during the call: the worker keeps its own hold on them. */
void debug_info_ask(DebugInfo *info, const DebugFiles *files, const GArray *addresses);

typedef enum {
    DEBUG_INFO_IDLE, /* all that was asked has been answered */
    DEBUG_INFO_BUSY,
    /* The worker is gone, and what was asked is forgotten. */
    DEBUG_INFO_CRASHED,
    DEBUG_INFO_OVERDUE,
    DEBUG_INFO_NOT_CONFINED,
} DebugInfoState;

/* Hands on the answers that have come. With `patient`, it waits for the rest. */
DebugInfoState debug_info_collect(DebugInfo *info, bool patient);
