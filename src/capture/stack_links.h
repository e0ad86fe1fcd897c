/* Where a program's call chains pass from one stack to another, as when Go or OCaml calls C. Walks
 * find these places, and from then on the other stack is copied too. A link only says what to copy,
 * so a stale one makes no stack wrong. Plain data: one thread adds, and any may read. */
#pragma once

#include "capture/snapshot.h"

#include <stdatomic.h>

typedef enum {
    LINK_IN_REGISTER, /* register `place` points into the other stack */
    LINK_ON_STACK,    /* the word does that lies `place` past the end of the return address */
    /* That word points to a goroutine, and its neighbour is the depth of its stack. */
    LINK_TO_GOROUTINE,
} StackLinkKind;

typedef struct {
    uint64_t pc; /* of the frame that switched stacks; 0 for no link */
    StackLinkKind kind;
    int32_t place;
} StackLink;

enum {
    STACK_LINK_SLOTS = 512,
    GOROUTINE_STACK_TOP = 8, /* its offset in the runtime's record of a goroutine */
};

/* All zeros at first. */
typedef struct {
    _Atomic unsigned count;
    struct {
        _Atomic uint64_t pc;
        StackLinkKind kind;
        int32_t place;
    } slots[STACK_LINK_SLOTS];
} StackLinks;

static inline bool stack_links_are_full(const StackLinks *links)
{
    return links->count == STACK_LINK_SLOTS / 2;
}

/* False if it was known, or there is no room. */
bool stack_links_add(StackLinks *links, StackLink link);

/* Memory that a snapshot still lacks. A size of 0 means the stack that has this SP, to its top. */
typedef struct {
    uint64_t address;
    size_t size;
} WantedRange;

typedef struct {
    size_t count;
    WantedRange ranges[SNAPSHOT_PARTS];
} WantedRanges;

/* Adds where the links in one part of a snapshot lead, as far as there is room. */
void stack_links_follow(const StackLinks *links, const Snapshot *snapshot, size_t part,
                        int memory_fd, WantedRanges *wanted);
/* Whether a snapshot of a single stack needs another, which only a stop can give it. */
bool stack_links_need_stop(const StackLinks *links, const Snapshot *snapshot);
