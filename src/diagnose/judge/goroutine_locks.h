/* Findings on goroutines that wait for a sync.Mutex or sync.RWMutex. Those record no owner. */
#pragma once

#include "diagnose/diagnosis.h"

void judge_goroutine_locks(Diagnosis *diagnosis);
