/* From a thread's system call to its Wait, in two steps with a reading of memory between them. */
#pragma once

#include "diagnose/gather/inquiry.h"

Inquiry inquiry_begin(Lookups *lookups, const ThreadEvidence *thread, Peeks *peeks);
Wait inquiry_conclude(const Inquiry *inquiry);
