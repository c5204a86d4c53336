#include "model/timeline/timeline_filter.h"

#include "model/query/pace.h"

enum {
    LOOK_AHEAD = 64
};

struct keeper {
    const struct profile *profile;
    struct sieve *sieve;
    struct kept_rows rows;
    bool *leads;               /* by span: to a launch that is kept */
    struct number_map tasks;   /* by task and run, for samples that name no launch */
    struct number_map joins;   /* by join and host stack, for lent samples */
    struct number_map samples; /* if it goes by sums */
};

static uint64_t join_key(const struct profile *profile, const struct launch *launch)
{
    const uint32_t parts[] = {launch->task, launch->join,
                              presum_same_stack(profile, launch->stack)};
    return hash_bytes(parts, sizeof parts);
}

static uint64_t sample_key(const struct sample *sample)
{
    const uint32_t parts[] = {sample->stack, sample->track, sample->charged};
    return sample->charged ? hash_bytes(parts, sizeof parts) : pair_key(parts[0], parts[1]);
}

static void keep_cost(void *context, const struct cost *cost)
{
    struct keeper *keeper = context;
    const struct profile *profile = keeper->profile;
    if (cost->launch)
        *kept_answer(keeper->rows.launches, cost->launch) = true;
    if (cost->sample && !keeper->rows.is_by_sums)
        keeper->rows.samples[cost->sample - profile->samples.at] = true;
    else if (cost->sample && !cost->task)
        *number_map_slot(&keeper->samples, sample_key(cost->sample)) = 1;
    if (cost->lent.count && !cost->is_launch)
        *number_map_slot(&keeper->joins, join_key(profile, &profile->launches.at[cost->launch])) =
            1;
    if (cost->task && !cost->launch)
        *number_map_slot(&keeper->tasks,
                         pair_key(cost->task, profile->tracks.at[cost->track].run)) = 1;
}

static bool keeps_through_samples(struct keeper *keeper, uint32_t index)
{
    const struct profile *profile = keeper->profile;
    const struct launch *launch = &profile->launches.at[index];
    return number_map_get(&keeper->tasks,
                          pair_key(launch->task, profile->tracks.at[launch->track].run)) ||
           (number_map_get(&keeper->joins, join_key(profile, launch)) &&
            sieve_admits(keeper->sieve, launch->track, index));
}

static void keep_launches(struct keeper *keeper)
{
    const struct profile *profile = keeper->profile;
    const struct kept_launches kept = keeper->rows.launches;
    const bool has_lenders = keeper->tasks.count || keeper->joins.count;
    const struct launch_likes likes = cache_launch_likes(profile);
    const uint32_t count = kept.answer_of ? likes.sum_count : profile->launches.count;
    for (uint32_t i = kept.answer_of ? 0 : 1; has_lenders && i < count; i++)
        kept.answers[i] = kept.answers[i] ||
                          keeps_through_samples(keeper, kept.answer_of ? likes.sums[i].first : i);
    for (uint32_t i = 1; profile->spans.count > 1 && i < profile->launches.count; i++)
        if (launch_is_kept(kept, i))
            keeper->leads[profile->launches.at[i].call] = true;
}

static void keep_spans(struct keeper *keeper)
{
    const struct profile *profile = keeper->profile;
    /* By stack. Most lie on one thread at a time. */
    struct answer {
        uint32_t track;
        bool is_kept;
    } *answers = alloc_zeroed(profile->stacks.count, sizeof *answers);
    bool *kept = keeper->rows.spans;
    bool *leads = keeper->leads;
    const struct span *spans = profile->spans.at;
    const uint32_t count = profile->spans.count;
    for (uint32_t i = 1; i < count && pace_goes_on(profile, "Filtering", i, count); i++) {
        const struct span *span = &spans[i];
        struct answer *answer = &answers[span->stack];
        __builtin_prefetch(&spans[MIN(i + LOOK_AHEAD, count - 1)]);
        if (answer->track != span->track || !keeper->rows.is_by_sums) {
            const struct sample place = {span->stack, .track = span->track, .is_timed = true,
                                         .time = span->start};
            const struct cost cost = sample_cost(profile, keeper->sieve->scope, &place);
            *answer = (struct answer){span->track, sieve_passes(keeper->sieve, &cost, SIEVE_ALL)};
        }
        kept[i] |= answer->is_kept | leads[i];
        for (uint32_t outer = leads[i] ? span->parent : 0; outer && !leads[outer];
             outer = spans[outer].parent)
            kept[outer] = leads[outer] = true;
    }
    free(answers);
}

struct kept_rows kept_rows_find(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    const struct scope *scope = sieve->scope;
    if (!scope->filter_count)
        return (struct kept_rows){0};
    const bool is_by_sums = !scope_needs_times(scope) && !scope_filters_by(scope, BY_LAUNCH);
    const uint32_t *sum_of = is_by_sums ? cache_launch_likes(profile).rows : NULL;
    const uint32_t count = sum_of ? cache_launch_likes(profile).sum_count : profile->launches.count;
    struct keeper keeper = {profile,
                            sieve,
                            {{alloc_zeroed(count, sizeof(bool)), sum_of},
                             alloc_zeroed(profile->spans.count, sizeof(bool)),
                             alloc_zeroed(profile->samples.count, sizeof(bool)),
                             is_by_sums},
                            alloc_zeroed(profile->spans.count, sizeof(bool))};
    if (keeper.rows.is_by_sums)
        costs_each_by(profile, scope, false, &(struct grouping){0}, keep_cost, &keeper);
    else
        costs_each(profile, scope, false, keep_cost, &keeper);
    for (uint32_t i = 0; keeper.samples.count && i < profile->samples.count; i++)
        keeper.rows.samples[i] =
            number_map_get(&keeper.samples, sample_key(&profile->samples.at[i]));
    keep_launches(&keeper);
    keep_spans(&keeper);
    free(keeper.leads);
    number_map_free(&keeper.tasks);
    number_map_free(&keeper.joins);
    number_map_free(&keeper.samples);
    return keeper.rows;
}
