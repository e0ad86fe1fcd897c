/* The tables of the live view, as styled lines (see styled.h). */
#pragma once

#include "ui/thread_list.h"

typedef struct {
    GString *text;
    int width;
    const ThreadList *list;
} TableContext;

/* Each appends a heading and at most `rows` lines. `selected` may be NULL. */
void table_of_threads(const TableContext *table, int first, int rows, const ThreadSet *selected);
void table_of_places(const TableContext *table, int rows);
void table_of_functions(const TableContext *table, int rows, bool by_total);

void table_of_stacks(GString *text, const ThreadSet *set);
