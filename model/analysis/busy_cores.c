/* A sample stands for the CPU time that ends at it. These stretches are added into bins of time,
 * and each bin counts for the whole number of cores nearest its mean: one pass, and no sorting. */
#include "model/analysis/busy_cores.h"

#include <stdio.h>

#include "model/query/costs.h"
#include "model/query/totals.h"
#include "model/timeline/derive.h"

/* Finer bins take the jitter between samples for idle time, and coarser ones blur short phases. */
#define BINS_A_SAMPLE 4
#define BIN_LIMIT (1 << 20)
#define CORE_LIMIT 8192
#define IDLE_WORTH_TELLING 0.1

struct run_bins {
    int64_t start;
    double length; /* in nanoseconds */
    double bins_a_nanosecond;
    uint32_t count;
    uint32_t threads;
    double *steps; /* by how much each bin is busier than the one before */
};

struct binning {
    const struct profile *profile;
    uint32_t spin;
    uint32_t overhead;
    struct run_bins *runs;
    struct values last; /* most samples share one list of values */
    double last_seconds;
};

static double effective_seconds(struct binning *binning, struct values values)
{
    const struct profile *profile = binning->profile;
    if (!values_are_shared(values, binning->last))
        binning->last_seconds = zero_if_absent(profile_value(profile, values, METRIC_CPU_TIME)) -
                                zero_if_absent(profile_value(profile, values, binning->spin)) -
                                zero_if_absent(profile_value(profile, values, binning->overhead));
    binning->last = values;
    return binning->last_seconds;
}

static inline void add_step(const struct run_bins *bins, double time, double cores)
{
    const double at = MIN(MAX(time * bins->bins_a_nanosecond, 0), bins->count);
    const uint32_t bin = (uint32_t)at;
    bins->steps[bin] += cores * (1 - (at - bin));
    bins->steps[bin + 1] += cores * (at - bin);
}

static inline void add_sample(struct binning *binning, const struct sample *sample)
{
    const struct run_bins *bins = &binning->runs[binning->profile->tracks.at[sample->track].run];
    const double seconds = effective_seconds(binning, sample->values);
    if (!bins->count || !sample->is_timed || !(seconds > 0))
        return;
    const double end = (double)sample->time - (double)bins->start;
    add_step(bins, end - MIN(seconds * NS_PER_SECOND, bins->length), 1);
    add_step(bins, end, -1);
}

static void add_cost(void *context, const struct cost *cost)
{
    if (cost->sample)
        add_sample(context, cost->sample);
}

/* The mean CPU time of a sample, from a spread of them; NAN if any has no time. */
static double find_period(const struct profile *profile)
{
    const uint32_t stride = profile->samples.count / 4096 | 1;
    double sum = 0;
    double count = 0;
    for (uint32_t i = 0; i < profile->samples.count; i += stride) {
        const struct sample *sample = &profile->samples.at[i];
        const double seconds = profile_value(profile, sample->values, METRIC_CPU_TIME);
        if (seconds > 0 && !sample->is_timed)
            return NAN;
        sum += seconds > 0 ? seconds : 0;
        count += seconds > 0;
    }
    return count > 0 ? sum / count : NAN;
}

static struct run_bins open_bins(const struct run *run, const struct time_range *range,
                                 double period, uint32_t limit)
{
    const int64_t whole = run->end - run->start;
    const int64_t from = range->is_set ? MIN(MAX(range->from, 0), whole) : 0;
    const double length = (double)((range->is_set ? MIN(MAX(range->to, 0), whole) : whole) - from);
    /* It is known how long the pauses were, but not when. */
    if (!run->has_range || length <= 0 || (range->is_set && run->paused_seconds > 0))
        return (struct run_bins){0};
    const double count =
        fmin(fmax(round(length / NS_PER_SECOND / period * BINS_A_SAMPLE), 1), limit);
    return (struct run_bins){
        run->start + from, length, count / length,
        (uint32_t)count,   0,      alloc_zeroed((size_t)count + 2, sizeof(double))};
}

/* Returns false for a run with no CPU time in the scope. */
static bool count_bins(const struct run *run, const struct run_bins *bins, double *seconds)
{
    /* Jitter lets the stretches of one thread overlap. */
    const uint32_t threads = bins->threads ? MIN(bins->threads, CORE_LIMIT) : CORE_LIMIT;
    const uint32_t most = run->cpu_count ? MIN(run->cpu_count, threads) : threads;
    const double width = bins->length / bins->count / NS_PER_SECOND;
    double cores = 0;
    double idle = 0;
    bool has_work = false;
    for (uint32_t i = 0; i < bins->count; i++) {
        cores += bins->steps[i];
        const uint32_t busy = (uint32_t)MIN(MAX(cores + 0.5, 0), most);
        *(busy ? &seconds[busy] : &idle) += width;
        has_work |= cores > 0;
    }
    seconds[0] += has_work ? fmax(idle - fmax(run->paused_seconds, 0), 0) : 0;
    return has_work;
}

double busy_cores_lost_time(const struct profile *profile, const double *totals)
{
    return zero_if_absent(totals_get(profile, totals, profile_find_metric(profile, SPIN_ID))) +
           zero_if_absent(totals_get(profile, totals, profile_find_metric(profile, OVERHEAD_ID)));
}

struct busy_cores busy_cores_find(const struct profile *profile, const struct scope *scope,
                                  struct arena *arena)
{
    const double period = find_period(profile);
    if (!isfinite(period))
        return (struct busy_cores){0};
    struct binning binning = {profile, profile_find_metric(profile, SPIN_ID),
                              profile_find_metric(profile, OVERHEAD_ID),
                              alloc_zeroed(profile->runs.count, sizeof *binning.runs)};
    for (uint32_t i = 1; i < profile->runs.count; i++)
        binning.runs[i] = open_bins(&profile->runs.at[i], &scope->range, period,
                                    BIN_LIMIT / (profile->runs.count - 1) + 1);
    for (uint32_t i = 1; i < profile->tracks.count; i++)
        binning.runs[profile->tracks.at[i].run].threads +=
            profile->tracks.at[i].kind == TRACK_THREAD;
    /* The bins are what bounds the time: a sample after the range may reach back into it. */
    struct scope untimed = *scope;
    untimed.range.is_set = false;
    if (scope->filter_count)
        costs_each(profile, &untimed, false, add_cost, &binning);
    for (uint32_t i = 0; i < profile->samples.count && !scope->filter_count; i++)
        add_sample(&binning, &profile->samples.at[i]);

    double *seconds = arena_alloc(arena, (CORE_LIMIT + 1) * sizeof *seconds);
    struct busy_cores cores = {seconds};
    uint32_t ranks = 0;
    for (uint32_t i = 1; i < profile->runs.count; i++) {
        const struct run *run = &profile->runs.at[i];
        if (binning.runs[i].count && count_bins(run, &binning.runs[i], seconds))
            cores.cpu_count =
                ranks++ == 0 || cores.cpu_count == run->cpu_count ? run->cpu_count : 0;
        free(binning.runs[i].steps);
    }
    free(binning.runs);
    for (uint32_t i = 0; i <= CORE_LIMIT && ranks; i++) {
        seconds[i] /= ranks;
        cores.total += seconds[i];
        cores.count = seconds[i] > 0 ? i + 1 : cores.count;
    }
    cores.is_of_ranks = ranks > 1;
    cores.is_telling =
        cores.count && (cores.total - seconds[0] - seconds[1] >= SHARE_THAT_MATTERS * cores.total ||
                        seconds[0] >= IDLE_WORTH_TELLING * cores.total);
    return cores;
}

uint32_t busy_cores_bands(const struct busy_cores *cores, struct core_band *bands, uint32_t limit)
{
    const uint32_t width = cores->count > limit ? (cores->count - 4) / (limit - 3) + 1 : 1;
    uint32_t count = 0;
    for (uint32_t first = 0; first < cores->count; count++) {
        const uint32_t end = first < 2 || first == cores->count - 1
                                 ? first + 1
                                 : MIN(first + width, cores->count - 1);
        struct core_band *band = &bands[count];
        snprintf(band->title, sizeof band->title, end - first > 1 ? "%u-%u" : "%u", first, end - 1);
        for (band->seconds = 0; first < end; first++)
            band->seconds += cores->seconds[first];
    }
    return count;
}
