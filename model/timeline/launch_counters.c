#include "model/timeline/launch_counters.h"

#include <math.h>

#include "model/base/text.h"
#include "model/query/cache.h"
#include "model/query/totals.h"

/* Times and what a launch was given, such as its size or registers, are not counted by hardware. */
static bool is_counter(const struct profile *profile, uint32_t index)
{
    const struct metric *metric = &profile->metrics.at[index];
    if (!metric->present || metric->prominence == SHOW_NEVER)
        return false;
    return string_starts_with(metric->id, "counter.") ||
           (index >= METRIC_INSTRUCTIONS && metric->unit != UNIT_SECONDS &&
            metric->combine != COMBINE_MAXIMUM && metric->numerator != METRIC_BYTES &&
            !string_equal(metric->group, "Launch") && !string_equal(metric->group, "Resources"));
}

double launch_counter_value(const struct profile *profile, uint32_t launch, uint32_t metric)
{
    const struct metric *about = &profile->metrics.at[metric];
    const struct values values = profile->launches.at[launch].values;
    if (about->combine != COMBINE_RATIO)
        return profile_value(profile, values, metric);
    const double ratio = profile_value(profile, values, about->numerator) /
                         profile_value(profile, values, about->denominator);
    return isfinite(ratio) ? ratio * (about->scale != 0 ? about->scale : 1) : NAN;
}

void launch_counters_read(const struct launch_counters *counters, uint32_t launch,
                          value_list *values)
{
    const struct profile *profile = counters->profile;
    const struct launch *row = &profile->launches.at[launch];
    const uint32_t run = profile->tracks.at[row->track].run;
    values->count = 0;
    for (uint32_t i = 0; i < row->values.count; i++) {
        const struct value value = profile->values.at[row->values.first + i];
        if (counters->is_listed[value.metric] &&
            !number_map_get(&counters->in_series, pair_key(run, value.metric)))
            VEC_PUSH(values, value);
    }
    for (uint32_t i = 0; i < counters->metrics.count; i++) {
        const uint32_t metric = counters->metrics.at[i];
        if (profile->metrics.at[metric].combine != COMBINE_RATIO || !counters->is_listed[metric] ||
            number_map_get(&counters->in_series, pair_key(run, metric)))
            continue;
        const struct value value = {metric, launch_counter_value(profile, launch, metric)};
        if (!isnan(value.amount))
            VEC_PUSH(values, value);
    }
}

static void mark_series(struct launch_counters *counters)
{
    const struct profile *profile = counters->profile;
    struct number_map metric_by_id = {0};
    for (uint32_t i = 1; i < profile->metrics.count; i++)
        *number_map_slot(&metric_by_id, (uintptr_t)profile->metrics.at[i].id) = i;
    for (uint32_t i = 0; i < profile->series.count; i++) {
        const struct series *series = &profile->series.at[i];
        const uint32_t run = profile->tracks.at[series->track].run;
        const uint32_t metric = number_map_get(&metric_by_id, (uintptr_t)series->id);
        /* The series of a bandwidth stands for its bytes too. */
        *number_map_slot(&counters->in_series, pair_key(run, metric)) = 1;
        if (series->unit == UNIT_BYTES_PER_SECOND)
            *number_map_slot(&counters->in_series,
                             pair_key(run, profile->metrics.at[metric].numerator)) = 1;
    }
    number_map_free(&metric_by_id);
}

static void list_metrics(struct launch_counters *counters)
{
    counters->metrics.count = 0;
    for (uint32_t i = 1; i < counters->profile->metrics.count; i++)
        if (counters->is_listed[i])
            VEC_PUSH(&counters->metrics, i);
}

/* Spares a pass over millions of launches for a metric that only samples have. */
static bool may_be_on_launches(const struct profile *profile, uint32_t metric)
{
    const struct launch_likes likes = cache_launch_likes(profile);
    for (uint32_t i = 0; i < likes.sum_count; i++)
        if (!isnan(likes.sums[i].totals
                       ? totals_get(profile, likes.sums[i].totals, metric)
                       : launch_counter_value(profile, likes.sums[i].first, metric)))
            return true;
    return !likes.rows;
}

struct launch_counters launch_counters_find(const struct profile *profile)
{
    struct launch_counters counters = {profile};
    counters.is_listed = alloc_zeroed(profile->metrics.count, sizeof *counters.is_listed);
    for (uint32_t i = 1; i < profile->metrics.count; i++)
        counters.is_listed[i] = is_counter(profile, i) && may_be_on_launches(profile, i);
    list_metrics(&counters);
    mark_series(&counters);
    bool *has_data = alloc_zeroed(profile->metrics.count, sizeof *has_data);
    value_list values = {0};
    for (uint32_t i = 1, found = 0; found < counters.metrics.count && i < profile->launches.count;
         i++) {
        launch_counters_read(&counters, i, &values);
        for (uint32_t k = 0; k < values.count; k++) {
            found += !has_data[values.at[k].metric] && values.at[k].amount != 0;
            has_data[values.at[k].metric] |= values.at[k].amount != 0;
        }
    }
    VEC_FREE(&values);
    free(counters.is_listed);
    counters.is_listed = has_data;
    list_metrics(&counters);
    return counters;
}

void launch_counters_free(struct launch_counters *counters)
{
    VEC_FREE(&counters->metrics);
    free(counters->is_listed);
    number_map_free(&counters->in_series);
}
