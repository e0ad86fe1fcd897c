/* What the files of this folder share of a Symbolizer. */
#pragma once

#include "symbols/debug_files.h"

const FileSearch *symbolizer_search(const Symbolizer *symbolizer);
