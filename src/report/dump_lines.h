/* What the parts of a dump's text share: sentences on threads, and their layout. */
#pragma once

#include "diagnose/diagnosis.h"

#include <stdio.h>

enum {
    DUMP_MOST_LINES = 12,       /* of like things; the JSON has them all */
    DUMP_WIDEST_SENTENCE = 100, /* in columns; what follows a wider one is out of line */
};

typedef struct {
    FILE *out;
    const char *grave, *notable, *good, *bold, *faint, *plain;
} DumpPrinter;

/* Threads of which the same thing is to be said. */
typedef struct {
    char *key;
    GPtrArray *threads;
} LikeThreads;

typedef char *ThreadWords(const ThreadReport *thread);

/* LikeThreads, in the order in which each first comes. */
GPtrArray *dump_fold(const GPtrArray *threads, ThreadWords *key_of);
/* Counts the threads of those that come after the first `shown`. */
void dump_print_rest(const DumpPrinter *printer, const GPtrArray *folded, unsigned shown);
/* What follows a tab is set in one column. */
void dump_print_aligned(const DumpPrinter *printer, const GPtrArray *lines, const char *indent,
                        int widest);

/* The caller frees each. */
char *dump_names(const GPtrArray *threads, unsigned most);
char *dump_source(const SourceFrame *frame);
ThreadWords dump_doing, dump_doing_and_place;
char *dump_line_about(const GPtrArray *threads);
