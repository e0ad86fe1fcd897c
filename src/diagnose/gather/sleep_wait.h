/* How long a sleep lasts. */
#pragma once

#include "diagnose/gather/inquiry.h"

Requester request_sleep;
Examiner examine_sleep;
