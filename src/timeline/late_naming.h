/* Names the frames of a saved profile from debug files, which are matched by build id. */
#pragma once

#include "profile/profile.h"
#include "symbols/symbols.h"

/* Tells `on_progress` what stays unnamed, and fails if all that it found is a file of another
 * build. It does nothing without a folder or server to ask. */
bool profile_name_late(Profile *profile, const SymbolOptions *options, GError **error);
