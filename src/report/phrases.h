/* The wording that the text formats share. The caller frees each `char *`. */
#pragma once

#include "analysis/ranking.h"
#include "analysis/thread_set.h"
#include "base/text.h"
#include "report/view.h"

/* "38%" or "2.5%"; never 0% or 100% unless that is exact. */
ShortText phrase_percent(int64_t part, int64_t whole);
int phrase_count_lines(const char *text);
/* Cut in the middle to at most `width` characters. */
char *phrase_shortened(const char *text, long width);
/* As text_duration, but "0" for none. */
ShortText phrase_time(int64_t ns);
/* " (15% kernel, 80% queued)", to follow a function's name; "" if those parts are small. */
char *phrase_function_modes(const FunctionTime *time, bool of_total);
/* "62% running (20% queued), 38% sleeping". */
char *phrase_states(const Group *group);
/* "running", "queued for a CPU" or "sleeping in read". */
char *phrase_state(const Labels *labels);
/* Whether the wait says more than the call does: epoll's descriptor does not. */
bool names_a_wait(const Labels *labels);
/* "reading from 10.0.0.5:5432", or the state where no wait is known. */
char *phrase_wait(const Labels *labels);
/* Groups the samples for which that phrase is the same. */
GroupKey key_wait(const Sample *sample);
/* What sets a sample apart in a split. */
char *phrase_split(const Labels *labels, Split split);
/* "query (db.c:42)", for a line of a screen. A `line` of 0 is left out. */
char *phrase_function(const Function *function, int line);
/* "query (db.c:42) < handle": a stack's place, and callers up to this many own frames in all. */
char *phrase_place(const Stack *stack, unsigned frames);
/* Sentences on how a base was scaled, and on what a filter left out. */
char *phrase_comparison(const Profile *profile, const Profile *base);
char *phrase_filter(const Profile *profile);
/* "worker-* (500 threads)" or "main (thread 1234)". */
char *phrase_thread_set(const ThreadSet *set);
