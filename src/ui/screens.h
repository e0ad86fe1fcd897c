/* The whole screens of the live view, as styled lines (see styled.h). */
#pragma once

#include "ui/controls.h"
#include "ui/terminal.h"

/* What there is to show. */
typedef struct {
    const char *title;     /* the process */
    const char *condition; /* such as "paused", or "" */
    const Profile *profile;
    const GPtrArray *live; /* of TrackedThread */
} ScreenContent;

/* Both return text that the caller frees. */
char *screen_for_terminal(Controls *controls, const ScreenContent *content, ScreenSize size);
char *screen_for_log(const ScreenContent *content);
