#include "runtimes/hotspot/tables.h"

#include <string.h>

enum {
    MOST_ENTRIES = 4096
};

struct Tables {
    GHashTable *numbers, *addresses, *fields; /* by name */
};

typedef struct {
    const RuntimeHost *host;
    const Vm *vm;
    const char *kind;
    uint64_t start, stride;
} Table;

static uint64_t exported(const Table *table, const char *suffix)
{
    g_autofree char *name = g_strconcat("gHotSpotVM", table->kind, suffix, NULL);
    HostSymbol symbol;
    return host_find_symbol(table->host, name, &symbol) ? vm_word(table->vm, symbol.address) : 0;
}

static Table open_table(const RuntimeHost *host, const Vm *vm, const char *kind)
{
    Table table = {host, vm, kind, 0, 0};
    table.start = exported(&table, "s");
    table.stride = exported(&table, "EntryArrayStride");
    return table;
}

static VmName text_at(const Table *table, size_t row, uint64_t column)
{
    return vm_c_string(table->vm, vm_word(table->vm, table->start + row * table->stride + column));
}

static uint64_t number_at(const Table *table, size_t row, uint64_t column, size_t size)
{
    return vm_number(table->vm, table->start + row * table->stride + column, size);
}

static void read_numbers(Tables *tables, Table table, const char *name_column,
                         const char *value_column)
{
    uint64_t names = exported(&table, name_column), values = exported(&table, value_column);
    for (size_t row = 0; row < MOST_ENTRIES; row++) {
        VmName name = text_at(&table, row, names);
        if (!*name.text)
            break;
        g_hash_table_insert(tables->numbers, g_strdup(name.text),
                            GSIZE_TO_POINTER(number_at(&table, row, values, sizeof(int32_t))));
    }
}

/* A pointer has no entry, and a few members have no type; those that we use are all words. */
static uint8_t size_of_type(const Tables *tables, const char *type)
{
    const char *space = strchr(type, ' ');
    if (g_str_has_prefix(type, "const ") || g_str_has_prefix(type, "volatile "))
        type = space + 1;
    uint64_t size = GPOINTER_TO_SIZE(g_hash_table_lookup(tables->numbers, type));
    return size && size < sizeof(uint64_t) ? (uint8_t)size : sizeof(uint64_t);
}

static void read_members(Tables *tables, Table table)
{
    uint64_t owners = exported(&table, "EntryTypeNameOffset");
    uint64_t members = exported(&table, "EntryFieldNameOffset");
    uint64_t types = exported(&table, "EntryTypeStringOffset");
    uint64_t are_static = exported(&table, "EntryIsStaticOffset");
    uint64_t offsets = exported(&table, "EntryOffsetOffset");
    uint64_t addresses = exported(&table, "EntryAddressOffset");
    for (size_t row = 0; row < MOST_ENTRIES; row++) {
        VmName owner = text_at(&table, row, owners), member = text_at(&table, row, members);
        if (!*owner.text)
            break;
        char *name = g_strconcat(owner.text, "::", member.text, NULL);
        if (number_at(&table, row, are_static, sizeof(int32_t))) {
            uint64_t address = number_at(&table, row, addresses, sizeof address);
            g_hash_table_insert(tables->addresses, name, GSIZE_TO_POINTER(address));
        } else {
            VmName type = text_at(&table, row, types);
            Field field = {(uint16_t)number_at(&table, row, offsets, sizeof field.offset),
                           size_of_type(tables, type.text)};
            g_hash_table_insert(tables->fields, name, g_memdup2(&field, sizeof field));
        }
    }
}

Tables *tables_read(const RuntimeHost *host, const Vm *vm)
{
    Tables *tables = g_new(Tables, 1);
    *tables = (Tables){
        .numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    read_numbers(tables, open_table(host, vm, "Type"), "EntryTypeNameOffset", "EntrySizeOffset");
    read_numbers(tables, open_table(host, vm, "IntConstant"), "EntryNameOffset",
                 "EntryValueOffset");
    read_numbers(tables, open_table(host, vm, "LongConstant"), "EntryNameOffset",
                 "EntryValueOffset");
    read_members(tables, open_table(host, vm, "Struct"));
    return tables;
}

void tables_free(Tables *tables)
{
    g_hash_table_unref(tables->numbers);
    g_hash_table_unref(tables->addresses);
    g_hash_table_unref(tables->fields);
    g_free(tables);
}

static void *look_up(GHashTable *table, const char *names)
{
    g_auto(GStrv) choices = g_strsplit(names, "|", 0);
    void *found = NULL;
    for (char **name = choices; *name && !found; name++)
        found = g_hash_table_lookup(table, *name);
    return found;
}

Field tables_field(const Tables *tables, const char *names)
{
    const Field *field = look_up(tables->fields, names);
    return field ? *field : (Field){0};
}

uint64_t tables_address(const Tables *tables, const char *names)
{
    return GPOINTER_TO_SIZE(look_up(tables->addresses, names));
}

uint64_t tables_number(const Tables *tables, const char *names)
{
    return GPOINTER_TO_SIZE(look_up(tables->numbers, names));
}
