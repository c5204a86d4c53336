/* Keeps results that are opened together from falsifying each other. */
#ifndef HOTPANE_DATA_LOAD_TOGETHER_H
#define HOTPANE_DATA_LOAD_TOGETHER_H

#include "model/profile/profile.h"

/* The metrics as the results so far define them; `present` marks those that they have figures of.
 * All zeroes before the first. */
struct agreement {
    VEC(struct metric) metrics;
    VEC(struct metric) common; /* as they are before any reader */
    uint32_t value_count;
};

/* Before each result: lets its reader define and adjust metrics as if it were alone. */
void agreement_open(struct agreement *agreement, struct profile *profile);
/* After it: a result has a say only in the metrics that it has figures of, and a threshold on which
 * those results disagree is not applied. */
void agreement_close(struct agreement *agreement, struct profile *profile);
void agreement_free(struct agreement *agreement);

/* Leaves in METRIC_SAMPLES only the samples of profile_event and its like. Those of other events
 * get metrics of their own, and a gap says so. */
void separate_events(struct profile *profile);

#endif
