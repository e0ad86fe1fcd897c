/* What is at the other end of the descriptor that a thread waits on. */
#pragma once

#include "diagnose/gather/inquiry.h"

Examiner examine_descriptor, examine_splice;

/* Fills in the object and the parties, and raises the concern if it is a wait for an answer. */
void describe_descriptor(const Inquiry *inquiry, int descriptor, const char *link, bool writing,
                         Wait *wait);
/* NULL unless the link names a socket that the kernel lists. */
const Socket *inquiry_socket(const Inquiry *inquiry, const char *link);
