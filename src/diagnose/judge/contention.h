/* Finds the locks that threads queue for, although they do change hands. */
#pragma once

#include "diagnose/diagnosis.h"

/* Comes after the waits are linked. It unlinks the queue, which is no chain. */
void judge_contention(Diagnosis *diagnosis);
