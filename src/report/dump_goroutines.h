/* The part of a dump that lists goroutines. */
#pragma once

#include "report/dump_lines.h"

#include <jansson.h>

void dump_print_goroutines(const DumpPrinter *printer, const Evidence *evidence);

typedef json_t *FramesJson(const CallPath *path);
json_t *dump_goroutines_json(const Evidence *evidence, FramesJson *frames_json);
