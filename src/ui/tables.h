/* The tables of the live view, as styled lines (see styled.h). */
#pragma once

#include "ui/activity.h"

typedef struct {
    GString *text;
    int width;
    const Activity *activity;
} Sheet;

/* Each appends a heading and at most `rows` lines. `selected` may be NULL. */
void table_of_threads(const Sheet *sheet, int first, int rows, const ThreadSet *selected);
void table_of_places(const Sheet *sheet, int rows);
void table_of_functions(const Sheet *sheet, int rows, bool by_total);

void table_of_stacks(GString *text, const ThreadSet *set);
