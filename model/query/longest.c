#include "model/query/longest.h"

#include "model/query/filter.h"
#include "model/query/pace.h"

enum standing {
    FILTERED_OUT,
    WITHOUT_GPU_TIME, /* as are transfers */
    WITH_GPU_TIME,
};

struct candidate {
    uint32_t launch;
    enum standing standing;
    int64_t duration;
};

ORDER(longest_first, struct candidate, FALLING(standing), FALLING(duration), RISING(launch))
ORDER(in_order, uint32_t, COMPARE(*a, *b))

struct search {
    const struct profile *profile;
    struct launch_likes likes;
    uint8_t *standings; /* by pre-sum */
    VEC(struct candidate) candidates;
    uint32_t count; /* of the launches in scope */
};

static void note_sum(void *context, const struct cost *cost)
{
    struct search *search = context;
    const struct profile *profile = search->profile;
    const struct launch *launch = &profile->launches.at[cost->launch];
    const bool has_time =
        profile->tasks.at[launch->task].kind == TASK_KERNEL && !launch->is_unmeasured;
    if (cost->is_launch)
        search->standings[search->likes.rows[cost->launch]] =
            has_time ? WITH_GPU_TIME : WITHOUT_GPU_TIME;
}

static void keep_longest(struct search *search)
{
    VEC_SORT(&search->candidates, longest_first, NULL);
    search->candidates.count = MIN(search->candidates.count, LONGEST_COUNT);
}

static bool outdoes(enum standing standing, int64_t duration, struct candidate other)
{
    return standing != other.standing ? standing > other.standing : duration > other.duration;
}

static void scan_launches(struct search *search, struct time_range range)
{
    const struct profile *profile = search->profile;
    const struct launch *launches = profile->launches.at;
    const struct launch_likes likes = search->likes;
    const uint32_t end = profile->launches.count;
    struct candidate least = {0};
    uint32_t count = 0;
    for (uint32_t i = 1; i < end && pace_goes_on(profile, "Ranking launches", i, end); i++) {
        const struct launch *launch = &launches[i];
        const enum standing standing = search->standings[likes.rows[i]];
        /* With no range, the launch itself must stay unread. */
        if (!standing || (range.is_set && !time_range_takes(profile, &range, launch->track,
                                                            launch->is_timed, launch->start)))
            continue;
        count++;
        /* Most launches need not be fetched from memory. */
        if (!outdoes(standing, likes.sums[likes.rows[i]].longest, least) ||
            !outdoes(standing, launch->duration, least))
            continue;
        if (VEC_PUSH(&search->candidates, (struct candidate){i, standing, launch->duration}) ==
            2 * LONGEST_COUNT) {
            keep_longest(search);
            least = search->candidates.at[LONGEST_COUNT - 1];
        }
    }
    search->count = count;
    keep_longest(search);
}

/* Whether a launch's row is ranked by its duration, and its pre-sum says if the filters keep it. */
static bool can_choose(const struct profile *profile, const struct query *query)
{
    const struct scope *scope = &query->scope;
    return profile->launches.count > LONGEST_FROM_COUNT && profile->primary == METRIC_GPU_TIME &&
           !query_estimates_time(profile, query) && !scope->is_per_launch &&
           !scope->prefers_steps && !scope_filters_by(scope, BY_LAUNCH) &&
           !scope_filters_by(scope, BY_STEP);
}

struct table *table_of_longest(const struct profile *profile, const struct scope *scope)
{
    const struct query query = {*scope, {{BY_LAUNCH}, 1}};
    const struct launch_likes likes = cache_launch_likes(profile);
    if (!likes.rows || !can_choose(profile, &query))
        return table_query(profile, &query);
    struct search search = {profile, likes, alloc_zeroed(likes.sum_count, 1)};
    struct scope untimed = *scope;
    untimed.range.is_set = false;
    costs_each_by(profile, &untimed, false, &(struct grouping){0}, note_sum, &search);
    scan_launches(&search, scope->range);
    index_list launches = {0};
    for (uint32_t i = 0; i < search.candidates.count; i++)
        VEC_PUSH(&launches, search.candidates.at[i].launch);
    VEC_SORT(&launches, in_order, NULL);
    struct table *table =
        search.count > LONGEST_FROM_COUNT ? table_of_launches(profile, scope, &launches) : NULL;
    const uint32_t metric = table ? totals_main_metric(profile, table->sum) : METRIC_NONE;
    if (metric == METRIC_GPU_TIME || metric == METRIC_TRANSFER_TIME) {
        table->left_out = search.count - launches.count;
    } else {
        table_free(table);
        table = table_query(profile, &query);
    }
    VEC_FREE(&launches);
    VEC_FREE(&search.candidates);
    free(search.standings);
    return table;
}
