/* An event loop with a request under way looks just like an idle one. Its connections tell. */
#pragma once

#include "diagnose/gather/lookups.h"

/* Once its threads have their waits: finds a client that the process keeps waiting, and turns a
 * poll that awaits a server's answer into a wait for that server. */
void examine_connections(Lookups *lookups, ProcessEvidence *process);
