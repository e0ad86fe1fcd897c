/* Threads that differ only by a number in their names are one pool. */
#pragma once

/* The name with each serial number as "*": "worker-12" gives "worker-*". The caller frees it. */
char *pool_name(const char *thread);
