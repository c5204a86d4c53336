/* What a binary shows of the tools that built it, and of the code that they added. */
#ifndef HOTPANE_DATA_SYMBOLS_TOOLCHAIN_H
#define HOTPANE_DATA_SYMBOLS_TOOLCHAIN_H

#include "data/symbols/symbol_table.h"

/* The command that builds well with the user's own compiler. A unit's `producer` may be NULL. */
const char *toolchain_command(Elf *elf, const char *producer);
bool toolchain_is_startup_code(const struct symbol *symbol);
/* Whether it was linked in from libgcc, or from the C or C++ library of a static program. */
bool toolchain_is_runtime_code(Elf *elf, const struct symbol *symbol);

#endif
