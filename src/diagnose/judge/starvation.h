/* Finds the processes that are ready to run for much longer than they get to. */
#pragma once

#include "diagnose/diagnosis.h"

void judge_starvation(Diagnosis *diagnosis);
