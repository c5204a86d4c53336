/* The resolver's gaps: for each step that can fail, its evidence and its fix. */
#ifndef HOTPANE_DATA_SYMBOLS_EXPLAIN_H
#define HOTPANE_DATA_SYMBOLS_EXPLAIN_H

#include "data/symbols/binary.h"

/* Adds to a gap the paths that were tried, and what was wrong with each. */
void explain_search(const struct binary *binary, const struct lookup *lookup, uint32_t gap);
/* For a module whose build is not here: `module-missing` or `module-mismatch`. */
uint32_t explain_absent_module(const struct binary *binary);
/* For a function that the result names but gives no line, in such a module. */
uint32_t explain_recorded_without_lines(const struct binary *binary);
uint32_t explain_offset_outside(const struct binary *binary, uint64_t offset);
/* `names` are those of the functions, joined. */
uint32_t explain_merged(const struct binary *binary, const char *names, uint64_t address);
/* Attaches to a location the gaps for all that its resolution lacks. `symbol` may be NULL. */
void explain_location(const struct binary *binary, uint32_t location, const struct symbol *symbol,
                      const struct resolution *resolution);

#endif
