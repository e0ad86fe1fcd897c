/* Refines a wait by what the thread's language runtime knows of it. */
#pragma once

#include "diagnose/gather/inquiry.h"

Examiner examine_runtime;
