#include "timeline/own_frame.h"

#include "profile/own_code.h"

const char *site_file(const Site *site)
{
    const CodeRange *range = site_range(site);
    return range && range->module ? module_path(range->module) : "";
}

bool site_is_own(const Site *site, const SourceFrame *frame)
{
    return frame_is_own(site_file(site), frame->name, frame->file);
}

static bool has_python_frame(const CallPath *path)
{
    for (size_t i = 0; path && i < path->depth; i++) {
        const SourceFrame *frame =
            site_range(path->sites[i]) ? NULL : call_path_frames(path, i).frames;
        if (frame && frame_is_python("", frame->name, frame->file))
            return true;
    }
    return false;
}

static PlaceRank rank_of(const Site *site, const SourceFrame *frame, bool under_python)
{
    if (under_python)
        return frame_rank_under_python(site_file(site), frame->name, frame->file);
    return site_is_own(site, frame) ? PLACE_OWN : PLACE_NEVER;
}

bool path_find_own_frame(const CallPath *path, bool (*skips)(const char *function),
                         SourceFrame *frame)
{
    bool under_python = has_python_frame(path);
    PlaceRank best = PLACE_NEVER;
    for (size_t i = 0; path && i < path->depth && best != PLACE_OWN; i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count; j++) {
            PlaceRank rank = rank_of(path->sites[i], &frames.frames[j], under_python);
            if (rank > best && !(skips && skips(frames.frames[j].name))) {
                best = rank;
                *frame = frames.frames[j];
            }
        }
    }
    return best != PLACE_NEVER;
}

bool path_own_frame(const CallPath *path, SourceFrame *frame)
{
    return path_find_own_frame(path, NULL, frame);
}
