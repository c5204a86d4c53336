/* The self time of host spans as samples, so that a trace fills Bottom-up and Top-down. */
#ifndef HOTPANE_DATA_READERS_HOST_TIME_H
#define HOTPANE_DATA_READERS_HOST_TIME_H

#include "data/readers/host_stacks.h"

/* Elapsed time inside a span, waiting included: not `cpu_time`. */
uint32_t host_time_metric(struct profile *profile);
/* Each moment of a thread goes to the span that started last among those that are open. */
void host_time_add_samples(struct host_stacks *stacks);
/* One call whose place in time is not known. `seconds` may be NAN. */
void host_time_add_untimed(struct profile *profile, uint32_t track, uint32_t location,
                           double seconds);

#endif
