/* The tables in which libjvm describes its own structures, and the Layout that they yield. */
#pragma once

#include "runtimes/host.h"
#include "runtimes/hotspot/vm.h"

#define HOTSPOT_STRUCTURES "gHotSpotVMStructs"

typedef struct Tables Tables;

/* They are empty or incomplete until libjvm's constructors have run. `vm` needs no layout. */
Tables *tables_read(const RuntimeHost *host, const Vm *vm);
void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

/* `names` is "Type::member", or several with "|" between them, of which the first that exists
 * counts. Each returns zeros if none does. */
Field tables_field(const Tables *tables, const char *names);
uint64_t tables_address(const Tables *tables, const char *names);
/* A type's size, or a constant. */
uint64_t tables_number(const Tables *tables, const char *names);

/* For a JVM that has started. Leaves the fields of `java` to objects.c.
 * Returns NULL or the first thing missing. */
const char *layout_from_tables(Layout *layout, const Tables *tables, const Vm *vm);
