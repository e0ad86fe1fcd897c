/* From the thread id in a lock to the thread that can release it, if there still is one. */
#pragma once

#include "diagnose/gather/inquiry.h"

/* `owner` is 0 if the lock records none. The wait has its kind and address. */
void find_lock_owner(const Inquiry *inquiry, pid_t owner, Wait *wait);
