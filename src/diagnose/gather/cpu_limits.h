/* Why a process that wants a CPU does not get one. */
#pragma once

#include "diagnose/gather/lookups.h"

/* Does nothing unless its threads spent much of their time waiting for one. */
void examine_cpu_limits(Lookups *lookups, ProcessEvidence *process);
