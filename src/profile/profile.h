/* The one profile model: named stacks and the time spent in them. Every view is made from it.
 * A profile owns all that it points to. Equal things are stored once, so pointers compare, and
 * all its strings are printable (see text_printable). */
#pragma once

#include "profile/labels.h"

#include <stdint.h>

/* Each `index` is the item's place in its array of the Profile. */
typedef struct {
    uint32_t index;
    const char *name, *system_name, *file;
    int start_line;
    bool unnamed; /* it stands for code with no symbol */
} Function;

typedef struct {
    uint32_t index;
    uint64_t start, end, offset;
    const char *path, *build_id;
} Binary;

typedef struct {
    const Function *function;
    int line;
} Line;

typedef struct {
    uint32_t index;
    const Binary *binary; /* NULL for markers, generated code and the kernel */
    uint64_t address;
    const Line *own_line; /* the first that is the program's own, or NULL; see own_code.h */
    uint32_t line_count;  /* at least 1 */
    Line lines[];         /* innermost inline first */
} Location;

typedef struct {
    uint32_t index;
    uint32_t depth;
    const Location *locations[]; /* leaf first */
} Stack;

typedef struct {
    const Stack *stack;
    Labels labels;
    int64_t count, wall_ns;
} Sample;

/* A stretch in which a thread that normally comes back to its loop did not. */
typedef struct {
    Sample sample; /* what the thread mostly did, and the stall's length; no part of any total */
    int64_t start_unix_ns;
    int64_t start_ns; /* on the clock of the profile's slices, if it has any */
    bool unfinished;  /* the recording or the thread ended first */
} Stall;

/* When a process was watched, from the start of the recording. */
typedef struct {
    pid_t pid;
    const char *name;
    int64_t start_ns, wall_ns;
} Lifetime;

/* A part of one sample's time, which was spent between two moments of the recording. */
typedef struct {
    uint32_t sample; /* an index of timed_samples */
    uint32_t start_ms, end_ms;
    float wall_ns;
} Slice;

/* How the recording went. Zero where unknown. */
typedef struct {
    int64_t start_unix_ns, duration_ns, period_ns;
    int64_t ticks_due, ticks_taken, ticks_late;
    int64_t cpu_wait_ns; /* the part of the running time that was spent waiting for a CPU */
    int64_t calls_cut;   /* transfers that returned a short count because of a stop */
    int64_t left_out_ns; /* by the filter */
    int64_t stalls;      /* how many there were */
    int64_t whole_runs;  /* of a launched program, from its start to its exit; 0 for a window */
} RecordingFacts;

enum {
    MOST_STALLS = 100,
    MOST_LIFETIMES = 20,
};

typedef struct ProfileIndex ProfileIndex;

typedef struct {
    GPtrArray *samples, *stacks, *locations, *functions;
    GPtrArray *binaries; /* the main program first */
    RecordingFacts facts;
    const char *command;        /* what was profiled; "" if unknown */
    const char *method;         /* how running threads were sampled, and why; "" if unknown */
    GPtrArray *notes;           /* sentences on what limited the recording, and the cure */
    const char *filter;         /* the options that left time out; "" if none */
    GArray *stalls, *lifetimes; /* the longest of each, longest first */
    /* For a page that is written while recording: the same time again, as Samples and their Slices.
     * No file keeps these. */
    GArray *timed_samples, *slices;
    double scale; /* what a base's times were multiplied by, for a comparison; else 1 */
    ProfileIndex *index;
} Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Each returns the profile's own copy, made if there is none. Strings may hold any bytes, and
 * `index` is ignored. Functions, binaries, locations and stacks passed in must be this profile's.
 */
const char *profile_string(Profile *profile, const char *bytes);
const Function *profile_function(Profile *profile, const Function *function);
const Binary *profile_binary(Profile *profile, const Binary *binary);
const Location *profile_location(Profile *profile, const Binary *binary, uint64_t address,
                                 const Line *lines, size_t line_count);
/* For one of the FRAME_ markers, and for an address with no symbol. `binary` may be NULL. */
const Location *profile_marker(Profile *profile, const char *marker);
const Location *profile_unnamed_location(Profile *profile, const Binary *binary, uint64_t address);
Labels profile_labels(Profile *profile, const Labels *labels);
const Stack *profile_stack(Profile *profile, const Location *const *locations, size_t depth);

/* Returns what profile_location gives for the location that takes the former's place. */
typedef const Location *LocationMaker(void *context, Profile *profile, const Location *former);
void profile_replace_locations(Profile *profile, LocationMaker *make, void *context);

/* Adds to the sample with this stack and these labels. */
void profile_add(Profile *profile, const Stack *stack, const Labels *labels, int64_t count,
                 int64_t wall_ns);
void profile_add_note(Profile *profile, const char *note);
void profile_add_filter(Profile *profile, const char *options);
/* Each keeps only the longest. The strings may be anybody's. */
void profile_add_stall(Profile *profile, Stall stall);
void profile_add_lifetime(Profile *profile, Lifetime lifetime);

/* How much more time it can take, so that no sum overflows. */
int64_t profile_room_ns(const Profile *profile);
/* Drops the other samples and stalls, and counts their time as left out. */
void profile_keep(Profile *profile, bool (*keeps)(const void *, const Stack *, const Labels *),
                  const void *context);
