/* Folds like threads together, and puts the suspicious first. */
#pragma once

#include "diagnose/diagnosis.h"

void group_threads(Diagnosis *diagnosis);
