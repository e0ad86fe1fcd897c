/* HotSpot, the JVM of OpenJDK and of the JDKs that are built from it. */
#pragma once

#include "runtimes/runtime.h"

extern const RuntimeKind hotspot_runtime;
