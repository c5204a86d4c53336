/* Which launches, spans and samples a scope's filters leave on the timeline. */
#ifndef HOTPANE_MODEL_TIMELINE_TIMELINE_FILTER_H
#define HOTPANE_MODEL_TIMELINE_TIMELINE_FILTER_H

#include "model/query/filter.h"

/* All zeroes keeps all. */
struct kept_launches {
    bool *answers;
    const uint32_t *answer_of; /* by launch: its pre-sum; NULL if each has its own */
};

static inline bool *kept_answer(struct kept_launches kept, uint32_t launch)
{
    return &kept.answers[kept.answer_of ? kept.answer_of[launch] : launch];
}

static inline bool launch_is_kept(struct kept_launches kept, uint32_t launch)
{
    return !kept.answers || *kept_answer(kept, launch);
}

/* By row. All are NULL if there are no filters. */
struct kept_rows {
    struct kept_launches launches;
    bool *spans;
    bool *samples;   /* it says nothing of those of GPU code */
    bool is_by_sums; /* no filter tells the launches or samples of one pre-sum apart */
};

/* A launch stays if any of its cost does, and so do the calls that led to it. */
struct kept_rows kept_rows_find(struct sieve *sieve);

#endif
