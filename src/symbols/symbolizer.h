/* The part of a Symbolizer that only code which seeks files needs. */
#pragma once

#include "symbols/debug_files.h"

const FileSearch *symbolizer_search(const Symbolizer *symbolizer);
