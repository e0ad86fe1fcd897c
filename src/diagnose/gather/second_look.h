/* After the waits have been examined: how long each thread has been blocked, and whether it stayed
 * in its wait meanwhile. Only then does a wait prove anything. */
#pragma once

#include "diagnose/evidence.h"

void take_second_look(Evidence *evidence);
