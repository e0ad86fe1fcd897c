/* Who waits for whom. A wait may have several parties, and any thread of a process may act for it,
 * so a cycle alone proves nothing: threads are deadlocked only if no path from them leads to a
 * thread that can go on. */
#pragma once

#include "diagnose/diagnosis.h"

/* Sets `knot` and `next`, once each thread has its `trouble`. */
void link_waits(Diagnosis *diagnosis);
