/* Gives call paths their names, as the stacks of a profile. */
#pragma once

#include "profile/profile.h"
#include "timeline/call_path.h"

typedef struct Naming Naming;

/* `main_program` may be NULL. The paths that it is given must live as long as it does. */
Naming *naming_new(Profile *profile, const CodeRange *main_program);
void naming_free(Naming *naming);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Naming, naming_free)

const Stack *naming_stack(Naming *naming, const CallPath *path);

const Location *location_from_names(Profile *profile, const Binary *binary, uint64_t address,
                                    SourceFrames names);
