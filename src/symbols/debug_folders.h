/* Finds debug files by their build ids in the user's folders, whatever the files are called. */
#pragma once

#include "symbols/debug_files.h"

/* From each build id to the path of its best file. It reads the headers of every file there. */
GHashTable *debug_folders_index(const FileSearch *search);
