/* Call sites (`dd_callsite`) as stacks.
 *
 * VTune gives loops and inlined calls call sites of their own. A run of them, up to the function
 * that has a real frame, becomes one location with an inline chain. */
#ifndef HOTPANE_DATA_READERS_VTUNE_STACKS_H
#define HOTPANE_DATA_READERS_VTUNE_STACKS_H

#include "data/readers/vtune/code.h"

/* Where a sample at one call site counts. */
struct vtune_attribution {
    uint32_t stack;
    uint32_t charged; /* none if it is `stack` */
    /* The frame whose role makes the time effective, spin or overhead. */
    const struct vtune_place *deciding;
    const struct vtune_place *leaf;
};

void vtune_stacks_open(struct vtune_result *result);
void vtune_stacks_close(struct vtune_result *result);

/* A call site that is not there gives a stack of one unknown location, with its gap. */
struct vtune_attribution vtune_attribute(struct vtune_result *result, int64_t call_site);

#endif
