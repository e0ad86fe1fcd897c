/* A diagnosis, for people and for programs. */
#pragma once

#include "diagnose/diagnosis.h"

#include <stdio.h>

typedef struct {
    bool colour;
    bool brief; /* only the grave findings, and a count of the other processes */
    /* The threads to list, each in full. If NULL, all are listed, and the idle get a line each. */
    const Filter *filter;
} DumpStyle;

void dump_print_text(const Diagnosis *diagnosis, const DumpStyle *style, FILE *out);
void dump_print_json(const Diagnosis *diagnosis, const Filter *filter, FILE *out);
