/* Makes a watch, with its first processes, and frees it. */
#pragma once

#include "capture/watch.h"

/* The calling thread must be the only one. */
void watch_open(Watch *watch, const SamplerSettings *settings);
void watch_close(Watch *watch);
