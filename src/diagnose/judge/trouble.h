/* What is wrong with each thread by itself, whatever it waits for. */
#pragma once

#include "diagnose/diagnosis.h"

/* Sets `trouble` and `held_up`. */
void judge_troubles(Diagnosis *diagnosis);

/* For how long it has been in its wait; -1 if that is unknown. */
int64_t wait_age_ns(const ThreadEvidence *thread);
/* Whether that is longer than a healthy wait usually takes. */
bool has_waited_long(const ThreadEvidence *thread);
