/* Which children could end a wait. */
#pragma once

#include "diagnose/gather/inquiry.h"

Examiner examine_wait4, examine_waitid, examine_vfork;
