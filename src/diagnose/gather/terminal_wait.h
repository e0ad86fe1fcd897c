/* Why a write to a terminal blocks. */
#pragma once

#include "diagnose/gather/inquiry.h"

bool path_is_terminal(const char *path);
void describe_terminal_write(const Inquiry *inquiry, const char *path, Wait *wait);
