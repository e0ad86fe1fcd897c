/* A process's memory mappings at one moment. Immutable, so threads may share it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start, end, offset;
    dev_t device;
    ino_t inode; /* 0 for anonymous memory */
    bool readable, writable, executable, shared;
    const char *path; /* as the kernel prints it, with "\012" and " (deleted)"; "" if none */
} Mapping;

typedef struct {
    size_t count;
    Mapping *mappings; /* in order of address, none overlapping */
    char *text;        /* holds the paths */
} Maps;

/* Takes the text of /proc/PID/maps, and ownership of it. Malformed lines are skipped. */
Maps *maps_parse(char *text);
Maps *maps_ref(Maps *maps);
void maps_unref(Maps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_unref)

/* The mapping that holds the address, or NULL. */
const Mapping *maps_find(const Maps *maps, uint64_t address);
/* The same, else the next one above it, or NULL. */
const Mapping *maps_find_from(const Maps *maps, uint64_t address);

bool maps_have_same_code(const Maps *a, const Maps *b);

/* These mappings, and others that were made since, in that order. `maps` may be NULL. */
Maps *maps_with(const Maps *maps, const Mapping *added, size_t count);
