/* Reads the goroutines of a dump's Go processes. */
#pragma once

#include "diagnose/gather/gather.h"

/* Where some wait for a lock, it watches them a little longer, to see whether they get it. */
void gather_goroutines(Evidence *evidence, const EvidenceSources *sources);
