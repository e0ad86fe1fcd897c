/* Which System V semaphore a thread waits for, and who used it last. */
#pragma once

#include "diagnose/gather/inquiry.h"

Requester request_semop;
Examiner examine_semop;
