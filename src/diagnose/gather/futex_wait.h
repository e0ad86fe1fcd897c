/* Which lock, condition or thread is behind a futex. */
#pragma once

#include "diagnose/gather/inquiry.h"

Requester request_futex, request_futex_vector;
Examiner examine_futex, examine_futex_vector;

/* A lock's owner counts only if it is the same at a second reading: else an owner that unlocked
 * and exited just after the first would pass for dead. NULL if the first found no owner. */
const Peek *futex_request_again(const Inquiry *inquiry, Peeks *peeks);
bool futex_has_same_owner(const Inquiry *inquiry, const Peek *again);
