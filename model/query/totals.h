/* A row of totals: one number per slot of the profile's metrics, NAN while absent. */
#ifndef HOTPANE_MODEL_QUERY_TOTALS_H
#define HOTPANE_MODEL_QUERY_TOTALS_H

#include <math.h>

#include "model/profile/profile.h"

/* Less of the cost than this changes no answer, and is left unflagged. */
#define SHARE_THAT_MATTERS 0.01

double *totals_new(struct arena *arena, const struct profile *profile);
/* `scale` applies to the metrics that are summed. */
void totals_add(const struct profile *profile, double *totals, struct values values, double scale);
/* A `part` of the values, from 0 to 1, for work that took `seconds`, which weigh its means. */
void totals_add_part(const struct profile *profile, double *totals, struct values values,
                     double scale, double part, double seconds);
/* What a list's value of a mean counts for; above 0. */
double totals_weight(const struct profile *profile, struct values values,
                     const struct metric *metric);
/* For totals_merge, where some slots do not add up. */
void totals_merge_by_metric(const struct profile *profile, double *totals, const double *other);

/* The metric as it is shown; NAN if it is absent or `totals` is NULL. */
double totals_get(const struct profile *profile, const double *totals, uint32_t metric);
/* The part's share of the whole, from 0 to 1; NAN if either is absent or the whole is 0. */
double totals_share(const struct profile *profile, const double *part, const double *whole,
                    uint32_t metric);
bool totals_is_flagged(const struct profile *profile, const double *totals, uint32_t metric);

struct stall {
    uint32_t metric;
    double share; /* of the samples, or of the time with threads loaded; from 0 to 1 */
};

/* Fills `stalls` with the largest reasons, largest first, and returns how many. They are
 * those of samples if there are any, else those of time, whose shares may add up to more than 1. */
uint32_t totals_stalls(const struct profile *profile, const double *totals, struct stall *stalls,
                       uint32_t limit);

static inline void add_present(double *sum, double amount)
{
    *sum = isnan(*sum) ? amount : *sum + amount;
}

static inline void totals_merge(const struct profile *profile, double *totals, const double *other)
{
    if (profile->has_maxima) {
        totals_merge_by_metric(profile, totals, other);
        return;
    }
    /* With no branch: in a tree, no processor can foresee which rows are absent. */
    for (uint32_t slot = 0; slot < profile->slot_count; slot++) {
        const double outcomes[] = {totals[slot] + other[slot], other[slot], totals[slot], NAN};
        totals[slot] = outcomes[(isnan(totals[slot]) != 0) + 2 * (isnan(other[slot]) != 0)];
    }
}

static inline double zero_if_absent(double amount)
{
    return isnan(amount) ? 0 : amount;
}

#endif
