/* Maps from address ranges to indices, in which a later range replaces what it overlaps.
 *
 * A change makes a new version and leaves the old ones readable, at logarithmic cost. A fork is
 * therefore free, and a sample can be looked up as of its own time, in whatever order it comes.
 * A version is a node's index; 0 is the empty map. All zeroes is an empty store. */
#ifndef HOTPANE_DATA_READERS_PERF_RANGES_H
#define HOTPANE_DATA_READERS_PERF_RANGES_H

#include "model/base/alloc.h"

/* Of a treap: `value` holds from `start` to the next node's. */
struct range_node {
    uint64_t start;
    uint32_t value;
    uint32_t priority;
    uint32_t lower;
    uint32_t higher;
};

typedef VEC(struct range_node) range_store;

/* The version in which `value` covers `start` up to, but not including, `end`. */
uint32_t ranges_assign(range_store *store, uint32_t version, uint64_t start, uint64_t end,
                       uint32_t value);
/* 0 if nothing covers the address. */
uint32_t ranges_find(const range_store *store, uint32_t version, uint64_t address);

#endif
