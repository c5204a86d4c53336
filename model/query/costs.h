/* The stream of costs that every query reads: samples and launches, filtered, with GPU time shared
 * out where the query looks inside kernels. Because all queries read it, their totals agree. */
#ifndef HOTPANE_MODEL_QUERY_COSTS_H
#define HOTPANE_MODEL_QUERY_COSTS_H

#include "model/query/presum.h"
#include "model/query/walk.h"

struct cost {
    struct walk at;              /* the frame that is charged */
    uint32_t leaf;               /* the location that was running */
    const struct sample *sample; /* NULL for a launch */
    uint32_t stack;              /* as recorded; none for a launch */
    uint32_t track;
    uint32_t task;
    uint32_t launch;
    struct values values;
    struct values lent; /* by a kernel report; it has `lent_part` of them */
    double lent_part;
    const double *totals; /* in place of `values`, for many costs that were added up */
    uint32_t time_metric; /* GPU or transfer time that `values` lacks, if any */
    double seconds;
    double scale;
    bool is_launch;
};

typedef void cost_visitor(void *context, const struct cost *cost);

/* With `by_code`, or a filter on code, a launch yields only its time: through its samples if it has
 * any. Otherwise it yields all its metrics. */
void costs_each(const struct profile *profile, const struct scope *scope, bool by_code,
                cost_visitor *visit, void *context);
/* Faster, for a visitor that adds costs up: the launches of a task that have a thread, stack,
 * operator and queue in common may come as one of them, as may the samples of one stack and track.
 * It keeps steps and launches apart if `grouping` does. */
void costs_each_by(const struct profile *profile, const struct scope *scope, bool by_code,
                   const struct grouping *grouping, cost_visitor *visit, void *context);
/* Like costs_each, for other samples than the profile's own. */
void costs_each_of(const struct profile *profile, const struct scope *scope, bool by_code,
                   struct sample_range samples, cost_visitor *visit, void *context);
/* Like costs_each, but much faster, for a visitor that adds costs up by these keys and looks at no
 * callers: samples that neither the keys nor the scope tell apart may come as one cost. With a key
 * of code, they also have the same location and gaps. */
void costs_each_summed(const struct profile *profile, const struct scope *scope,
                       const struct grouping *grouping, cost_visitor *visit, void *context);
/* The costs of these launches alone, which are in order, and of their samples. */
void costs_each_in(const struct profile *profile, const struct scope *scope,
                   const index_list *launches, cost_visitor *visit, void *context);

static inline bool time_range_takes(const struct profile *profile, const struct time_range *range,
                                    uint32_t track, bool is_timed, int64_t time)
{
    if (!range->is_set)
        return true;
    const int64_t since_start = time - profile->runs.at[profile->tracks.at[track].run].start;
    return is_timed && since_start >= range->from && since_start < range->to;
}

/* Unfiltered, and without a share of its kernel's time. */
struct cost sample_cost(const struct profile *profile, const struct scope *scope,
                        const struct sample *sample);
uint32_t cost_step(const struct profile *profile, const struct cost *cost);
void cost_add(const struct profile *profile, const struct cost *cost, double *totals);
/* A summed metric of the cost; 0 if it has none. */
double cost_amount(const struct profile *profile, const struct cost *cost, uint32_t metric);

/* Whether any sample or launch has a time, so that a time range can select it. */
bool profile_is_timed(const struct profile *profile);
/* Whether a time range leaves out cost because it has no time. */
bool profile_has_untimed_cost(const struct profile *profile);

#endif
