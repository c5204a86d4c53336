/* Symbols from the two text formats that name code with no ELF file: the kernel's kallsyms, and
 * the perf-PID.map of a just-in-time compiler. */
#ifndef HOTPANE_DATA_READERS_PERF_SYMBOL_LIST_H
#define HOTPANE_DATA_READERS_PERF_SYMBOL_LIST_H

#include "model/base/arena.h"

struct listed_symbol {
    uint64_t start;
    uint64_t size; /* kallsyms has none */
    const char *name;
    uint32_t line;
    bool is_code;
    bool is_in_module; /* of the kernel */
};

/* All zeroes is empty. */
struct symbol_list {
    VEC(struct listed_symbol) symbols; /* by start, then by line */
    struct arena names;
};

enum symbol_format {
    SYMBOLS_KALLSYMS,
    SYMBOLS_JIT_MAP,
};

/* False, with errno set, unless `path` is a plain file that can be read. */
bool symbol_list_read(struct symbol_list *list, const char *path, enum symbol_format format);
/* How many symbols start at or before the address. */
uint32_t symbol_list_count_to(const struct symbol_list *list, uint64_t address);
void symbol_list_free(struct symbol_list *list);

#endif
