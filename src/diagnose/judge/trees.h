/* From the waits to findings. Following `next` from any thread ends at a root or in a cycle, and
 * the threads that end at the same place are judged together. */
#pragma once

#include "diagnose/diagnosis.h"

/* Leaves out the threads that have a rank already. */
void judge_trees(Diagnosis *diagnosis);
