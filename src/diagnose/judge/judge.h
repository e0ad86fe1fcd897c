/* From evidence to a diagnosis. Nothing in this folder reads anything but the evidence. */
#pragma once

#include "diagnose/diagnosis.h"

/* The evidence must have a thread. The diagnosis then has a finding. */
Diagnosis *judge_evidence(const Evidence *evidence);
