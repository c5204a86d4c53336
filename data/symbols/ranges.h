/* Address ranges that may nest or overlap, and which of them hold an address. */
#ifndef HOTPANE_DATA_SYMBOLS_RANGES_H
#define HOTPANE_DATA_SYMBOLS_RANGES_H

#include "model/base/alloc.h"

struct address_range {
    uint64_t start;
    uint64_t end; /* the first address past it */
    uint32_t owner;
    uint32_t enclosing; /* the last range before it that is open at its start, counted from 1 */
};

typedef VEC(struct address_range) range_list;

/* Leaves out an empty range. */
void ranges_add(range_list *ranges, uint64_t start, uint64_t end, uint32_t owner);
/* Call it after the last addition and before a search. */
void ranges_order(range_list *ranges);
/* Those that hold `address`, the latest start first and then the lowest owner; NULL at the end. */
const struct address_range *ranges_first(const range_list *ranges, uint64_t address);
const struct address_range *ranges_next(const range_list *ranges, const struct address_range *range,
                                        uint64_t address);

#endif
