#include "capture/process_code.h"

#include "base/clock.h"

enum {
    MOST_ADDED = 1024
};

static void free_path(void *mapping)
{
    g_free((char *)((Mapping *)mapping)->path);
}

void process_code_clear(ProcessCode *code)
{
    g_clear_pointer(&code->image, image_unref);
    g_clear_pointer(&code->maps, maps_unref);
    g_clear_pointer(&code->plan, copy_plan_unref);
    g_clear_pointer(&code->added, g_array_unref);
}

/* Takes over the references. */
static void replace(ProcessCode *code, Image *image, Maps *maps, CopyPlan *plan)
{
    process_code_clear(code);
    code->image = image;
    code->maps = maps;
    code->plan = plan;
    code->is_new = false;
}

static void apply_added(ProcessCode *code)
{
    if (!code->added)
        return;
    const Mapping *added = (const Mapping *)(void *)code->added->data;
    Maps *maps = maps_with(code->maps, added, code->added->len);
    /* An exec maps the program first. */
    Image *image = code->is_new ? image_inherit(code->image, code->pid, added[0].start)
                                : image_ref(code->image);
    code->announced &= maps_have_same_code(code->maps, maps);
    replace(code, image, maps, copy_plan_ref(code->plan));
}

bool process_code_announce(ProcessCode *code)
{
    apply_added(code);
    if (!code->maps || code->is_new)
        return false;
    if (!code->announced)
        channel_send(code->channel, &(Event){EVENT_MAPS, code->pid,
                                             .code = {code->image, code->maps, code->plan}});
    return code->announced = true;
}

void process_code_set(ProcessCode *code, Image *image, Maps *maps, CopyPlan *plan, int64_t read_ns)
{
    apply_added(code);
    bool same = code->maps && maps_have_same_code(code->maps, maps);
    code->read_ns = read_ns;
    code->read_end_ns = clock_now_ns();
    if ((code->maps && !same) || code->lacks_records)
        code->changed_ns = code->read_end_ns;
    code->lacks_records = false;
    code->version += !same;
    code->announced &= same && plan == code->plan;
    replace(code, image_ref(image), maps_ref(maps), copy_plan_ref(plan));
    process_code_announce(code);
}

void process_code_fork(ProcessCode *child, ProcessCode *parent)
{
    apply_added(parent);
    child->lacks_records = parent->lacks_records;
    if (parent->maps)
        replace(child, image_inherit(parent->image, child->pid, parent->image->code_start),
                maps_ref(parent->maps), copy_plan_new());
}

void process_code_exec(ProcessCode *code)
{
    channel_send(code->channel, &(Event){.kind = EVENT_EXEC, code->pid, code->pid});
    if (!code->image)
        return;
    replace(code, image_ref(code->image), maps_with(NULL, NULL, 0), copy_plan_new());
    code->is_new = true;
    code->announced = false;
}

/* Between the last record and a read of /proc, other code can have come and gone again. */
static void note_earlier(ProcessCode *code, const Mapping *mapping)
{
    const Mapping *now = maps_find(code->maps, mapping->start);
    if (!now || now->inode != mapping->inode ||
        (now->inode && now->start - now->offset != mapping->start - mapping->offset))
        code->changed_ns = code->read_end_ns;
}

void process_code_add(ProcessCode *code, const Mapping *mapping, int64_t mapped_ns)
{
    if (!code->maps)
        return;
    if (mapped_ns <= code->read_ns) {
        note_earlier(code, mapping);
        return;
    }
    /* A JIT turns its pages writable and back again all the time. */
    const Mapping *known = code->added ? NULL : maps_find(code->maps, mapping->start);
    if (known && known->executable && !known->inode && !mapping->inode &&
        mapping->end <= known->end)
        return;
    if (!code->added) {
        code->added = g_array_new(FALSE, FALSE, sizeof(Mapping));
        g_array_set_clear_func(code->added, free_path);
    }
    code->version++;
    Mapping own = *mapping;
    own.path = g_strdup(mapping->path);
    g_array_append_val(code->added, own);
    if (code->added->len == MOST_ADDED)
        apply_added(code);
}
