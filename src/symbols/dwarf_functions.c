#include "symbols/dwarf_functions.h"

#include "symbols/names.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 256,
    MAX_INLINES = 256,
    MAX_ORIGINS = 8,
    MAX_SCOPES = 16,
};

/* The functions of a unit, or the calls that were inlined directly into a function or call. */
typedef struct {
    RangeIndex *ranges; /* to an index of `entries` */
    GArray *entries;
    bool is_complete;
} Contents;

/* Each table's key is where an entry lies in memory. */
struct FunctionIndex {
    GHashTable *contents, *children, *names;
};

FunctionIndex *function_index_new(void)
{
    FunctionIndex *index = g_new(FunctionIndex, 1);
    *index = (FunctionIndex){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                             g_hash_table_new(NULL, NULL)};
    return index;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, attribute, &(Dwarf_Attribute){0}), &number) ? 0
                                                                                         : number;
}

const char *entry_string(Dwarf_Die *entry, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr(entry, attribute, &(Dwarf_Attribute){0}));
}

void entry_add_ranges(Dwarf_Die *entry, RangeIndex *ranges, uint64_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) /* linkers put discarded code at 0, 1 or -1 */
            range_index_add(ranges, start, end, value);
}

static bool has_code(Dwarf_Die *entry)
{
    return dwarf_hasattr(entry, DW_AT_high_pc) || dwarf_hasattr(entry, DW_AT_ranges);
}

/* Nearly all functions lie in namespaces. The rest, in classes and other functions, are sought
 * only when an address is in none of those. */
static bool may_hold(int tag, int wanted, bool thoroughly)
{
    if (wanted == DW_TAG_inlined_subroutine)
        return tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram;
    return thoroughly || tag == DW_TAG_namespace || tag == DW_TAG_module;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void collect(Contents *contents, Dwarf_Die *parent, int wanted, int depth)
{
    Dwarf_Die entry;
    if (depth > MAX_NESTING || dwarf_child(parent, &entry))
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == wanted && has_code(&entry)) {
            entry_add_ranges(&entry, contents->ranges, contents->entries->len);
            g_array_append_val(contents->entries, entry);
        }
        if (may_hold(tag, wanted, contents->is_complete))
            collect(contents, &entry, wanted, depth + 1);
    } while (!dwarf_siblingof(&entry, &entry));
}

static void fill(Contents *contents, Dwarf_Die *parent, int wanted, bool completely)
{
    *contents =
        (Contents){range_index_new(), g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)), completely};
    collect(contents, parent, wanted, 0);
    range_index_sort(contents->ranges);
}

static Dwarf_Die *find_inside(FunctionIndex *index, Dwarf_Die *parent, int wanted, uint64_t address)
{
    Contents *contents = g_hash_table_lookup(index->contents, parent->addr);
    if (!contents) {
        g_hash_table_insert(index->contents, parent->addr, contents = g_new(Contents, 1));
        fill(contents, parent, wanted, wanted == DW_TAG_inlined_subroutine);
    }
    if (!contents->is_complete && !range_index_find(contents->ranges, address))
        fill(contents, parent, wanted, true);
    const AddressRange *range = range_index_find(contents->ranges, address);
    return range ? &g_array_index(contents->entries, Dwarf_Die, range->value) : NULL;
}

void function_index_find(FunctionIndex *index, Dwarf_Die *unit, uint64_t address, GArray *calls)
{
    for (Dwarf_Die *call = find_inside(index, unit, DW_TAG_subprogram, address);
         call && calls->len < MAX_INLINES;
         call = find_inside(index, call, DW_TAG_inlined_subroutine, address))
        g_array_append_val(calls, *call);
}

static bool follow_origin(Dwarf_Die *entry)
{
    Dwarf_Attribute origin;
    return (dwarf_attr(entry, DW_AT_abstract_origin, &origin) ||
            dwarf_attr(entry, DW_AT_specification, &origin)) &&
           dwarf_formref_die(&origin, entry);
}

/* Leaves `entry` at the declaration. The name is not yet qualified. */
static FunctionName describe(Dwarf_Die *entry)
{
    FunctionName function = {0};
    Dwarf_Die origin = *entry;
    int origins = 0;
    do {
        *entry = origin;
        if (!function.linkage_name)
            function.linkage_name = entry_string(entry, DW_AT_linkage_name)
                                        ?: entry_string(entry, DW_AT_MIPS_linkage_name);
        if (!function.name)
            function.name = entry_string(entry, DW_AT_name);
        if (!function.line)
            function.line = entry_number(entry, DW_AT_decl_line) & INT_MAX;
    } while (++origins < MAX_ORIGINS && follow_origin(&origin));
    return function;
}

/* Moves `parent` to its child that is or encloses `inner`. */
static bool step_towards(FunctionIndex *index, Dwarf_Die *parent, const Dwarf_Die *inner)
{
    RangeIndex *children = g_hash_table_lookup(index->children, parent->addr);
    if (!children) {
        g_hash_table_insert(index->children, parent->addr, children = range_index_new());
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
            range_index_add(children, (uintptr_t)child.addr, 0, dwarf_dieoffset(&child));
    }
    const AddressRange *child = range_index_floor(children, (uintptr_t)inner->addr);
    return child && dwarf_offdie(dwarf_cu_getdwarf(parent->cu), child->value, parent);
}

/* Moves `entry` to the namespace, class or function around it. */
static bool step_outwards(FunctionIndex *index, Dwarf_Die *entry)
{
    Dwarf_Die scope, parent = {0};
    if (!dwarf_diecu(entry, &scope, NULL, NULL))
        return false;
    for (int depth = 0; depth < MAX_NESTING && step_towards(index, &scope, entry); depth++) {
        if (scope.addr == entry->addr) {
            *entry = parent;
            return parent.addr;
        }
        if (dwarf_tag(&scope) != DW_TAG_lexical_block)
            parent = scope;
    }
    return false;
}

static bool is_in_flat_language(Dwarf_Die *entry)
{
    int language = dwarf_srclang(dwarf_diecu(entry, &(Dwarf_Die){0}, NULL, NULL));
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go;
}

static void prepend_scope(GString *name, const char *scope)
{
    g_string_prepend_len(g_string_prepend(name, "::"), scope,
                         (ssize_t)strnlen(scope, MAX_NAME_LENGTH));
}

/* gcc gives no linkage name to what is private to a file, so that must be named by its scopes. */
static const char *qualified_name(FunctionIndex *index, Dwarf_Die *entry, const char *plain_name)
{
    if (is_in_flat_language(entry))
        return plain_name;
    GString *name = g_string_new_len(plain_name, (ssize_t)strnlen(plain_name, MAX_NAME_LENGTH));
    for (int i = 0; i < MAX_SCOPES && step_outwards(index, entry); i++) {
        FunctionName scope = describe(entry);
        if (dwarf_tag(entry) == DW_TAG_subprogram && name_is_mangled(scope.linkage_name)) {
            g_autofree char *function = name_for_people(scope.linkage_name);
            prepend_scope(name, function);
            break;
        }
        if (!scope.name && dwarf_tag(entry) == DW_TAG_namespace)
            scope.name = "(anonymous namespace)";
        else if (!scope.name)
            scope.name = g_str_has_prefix(name->str, "operator()") ? "{lambda}" : "{unnamed type}";
        prepend_scope(name, scope.name);
    }
    return g_string_free(name, FALSE);
}

const FunctionName *function_index_name(FunctionIndex *index, Dwarf_Die *call)
{
    Dwarf_Die entry = *call;
    /* All inlined calls of a function share its name. */
    if (dwarf_tag(call) == DW_TAG_inlined_subroutine && !follow_origin(&entry))
        entry = *call;
    FunctionName *function = g_hash_table_lookup(index->names, entry.addr);
    if (function)
        return function;
    g_hash_table_insert(index->names, entry.addr, function = g_new(FunctionName, 1));
    *function = describe(&entry);
    if (name_is_mangled(function->linkage_name))
        function->name = NULL;
    else if (function->name)
        function->name = qualified_name(index, &entry, function->name);
    return function;
}
