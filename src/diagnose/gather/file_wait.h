/* Waits for a file: by its path, through its mapping, or for a lock on it. */
#pragma once

#include "diagnose/gather/inquiry.h"

Requester request_path, request_file_lock;
Examiner examine_path, examine_page_fault, examine_file_lock;
