/* Words for the rows of a table of places, so that no two look the same. */
#pragma once

#include "analysis/grouping.h"

/* The place of a group from samples_places, with the callers that tell it from the other groups
 * that are shown. The caller frees it. */
char *name_place_among(const Group *place, const GPtrArray *shown);
