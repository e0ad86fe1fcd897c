/* What poll, select and epoll wait for. */
#pragma once

#include "diagnose/gather/inquiry.h"

Requester request_poll, request_select, request_epoll;
Examiner examine_poll, examine_select, examine_epoll;
