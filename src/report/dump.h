/* A diagnosis, for people and for programs. */
#pragma once

#include "diagnose/diagnosis.h"

#include <stdio.h>

typedef struct {
    bool colour;
    bool brief; /* only the grave findings, and a count of the other processes */
    const Filter
        *filter; /* the threads to list, each in full; NULL for all, with the idle folded */
} DumpStyle;

void dump_print_text(const Diagnosis *diagnosis, const DumpStyle *style, FILE *out);
void dump_print_json(const Diagnosis *diagnosis, const Filter *filter, FILE *out);
