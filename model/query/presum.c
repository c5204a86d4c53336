#include "model/query/presum.h"

#include "model/base/errand.h"
#include "model/query/cache.h"
#include "model/query/totals.h"

enum {
    /* How many of a key's latest rows a sample is tried against. */
    CANDIDATE_LIMIT = 8,
    LOOK_AHEAD = 48,
    /* With fewer to a stack, as in a large CPU program, sums by stack cost more than they save. */
    SAMPLES_TO_A_STACK = 8,
};

/* What a sample must share with a row besides its key. */
struct traits {
    uint32_t owner;   /* a run; by stack, a track */
    uint32_t charged; /* a location; by stack, a stack */
    uint32_t gaps;
};

/* A row while it is being summed. Most samples share one list of values, so they are only counted.
 */
struct group {
    struct traits traits;
    struct values values; /* of its first sample */
    uint32_t repeats;     /* later samples with that very list */
    uint32_t earlier;     /* the group before it with the same key, + 1 */
    uint32_t first;       /* sample */
    uint32_t sums;        /* where the other samples' amounts are, + 1 */
};

struct summer {
    struct profile *profile;
    enum presum_kind kind;
    struct sample_range from; /* the samples, or their sums by stack */
    uint32_t *latest;         /* by key: a group + 1 */
    VEC(struct group) groups;
    VEC(double) sums;
};

static bool are_same_gaps(const struct profile *profile, uint32_t a, uint32_t b)
{
    const struct gap_link *links = profile->gap_links.at;
    while (a != b && links[a].gap == links[b].gap) {
        a = links[a].next;
        b = links[b].next;
    }
    return a == b;
}

static inline bool can_add(const struct profile *profile, struct values a, struct values b)
{
    if (a.count != b.count)
        return false;
    for (uint32_t i = 0; i < a.count; i++) {
        const uint32_t metric = profile->values.at[a.first + i].metric;
        if (metric != profile->values.at[b.first + i].metric ||
            profile->metrics.at[metric].combine != COMBINE_SUM)
            return false;
    }
    return true;
}

/* Spares most samples a look at their values: a list that was added once can be added again. */
static bool repeats(const struct group *group, struct values values)
{
    return group->repeats && values_are_shared(values, group->values);
}

static inline void add_values(struct summer *summer, struct group *group, struct values values)
{
    if (values.first == group->values.first) {
        group->repeats++;
        return;
    }
    if (!group->sums) {
        group->sums = summer->sums.count + 1;
        for (uint32_t i = 0; i < values.count; i++)
            VEC_PUSH(&summer->sums, 0);
    }
    for (uint32_t i = 0; i < values.count; i++)
        summer->sums.at[group->sums - 1 + i] += summer->profile->values.at[values.first + i].amount;
}

/* Returns its group. Key 0 is never merged. */
__attribute__((always_inline)) static inline uint32_t
add_sample(struct summer *summer, uint32_t index, uint32_t key, struct traits traits)
{
    const struct profile *profile = summer->profile;
    const struct values values = summer->from.at[index].values;
    uint32_t candidate = key ? summer->latest[key] : 0;
    for (uint32_t tries = 0; candidate && tries < CANDIDATE_LIMIT; tries++) {
        struct group *group = &summer->groups.at[candidate - 1];
        if (group->traits.owner == traits.owner && group->traits.charged == traits.charged &&
            are_same_gaps(profile, group->traits.gaps, traits.gaps) &&
            (repeats(group, values) || can_add(profile, group->values, values))) {
            add_values(summer, group, values);
            return candidate - 1;
        }
        candidate = group->earlier;
    }
    const struct group group = {traits, values, .earlier = summer->latest[key], .first = index};
    summer->latest[key] = VEC_PUSH(&summer->groups, group) + 1;
    return summer->groups.count - 1;
}

static bool is_worthwhile(const struct summer *summer)
{
    return summer->groups.count <= summer->profile->samples.count / 2;
}

static void sum_by_code(struct summer *summer)
{
    const struct profile *profile = summer->profile;
    const struct sample *samples = summer->from.at;
    const struct stack *stacks = profile->stacks.at;
    index_list *row_of = &profile->cache->presums.code_row_of;
    const bool is_of_samples = samples == profile->samples.at;
    VEC_RESERVE(row_of, is_of_samples ? summer->from.count : 0);
    for (uint32_t i = 0; i < summer->from.count && is_worthwhile(summer); i++) {
        /* Each sample leads to a stack, a location and a group, all far apart in memory. */
        if (i + LOOK_AHEAD < summer->from.count) {
            const uint32_t far = samples[i + LOOK_AHEAD].stack;
            __builtin_prefetch(&stacks[far]);
            if (far < profile->stack_gaps.count)
                __builtin_prefetch(&profile->stack_gaps.at[far]);
            __builtin_prefetch(&summer->latest[stacks[samples[i + LOOK_AHEAD / 2].stack].location]);
            const uint32_t ahead =
                summer->latest[stacks[samples[i + LOOK_AHEAD / 4].stack].location];
            if (ahead)
                __builtin_prefetch(&summer->groups.at[ahead - 1]);
        }
        const struct sample *sample = &samples[i];
        const uint32_t leaf = stacks[sample->stack].location;
        const struct traits traits = {profile->tracks.at[sample->track].run,
                                      sample->charged ? stacks[sample->charged].location : leaf,
                                      profile_stack_gaps(profile, sample->stack)};
        const uint32_t key = sample->task || sample->launch || !traits.charged ? 0 : leaf;
        const uint32_t row = add_sample(summer, i, key, traits);
        if (is_of_samples)
            row_of->at[row_of->count++] = row;
    }
}

static void sum_by_track(struct summer *summer)
{
    for (uint32_t i = 0; i < summer->from.count && is_worthwhile(summer); i++) {
        const struct sample *sample = &summer->from.at[i];
        add_sample(summer, i, sample->task || sample->launch ? 0 : sample->track,
                   (struct traits){0});
    }
}

static void sum_by_stack(struct summer *summer)
{
    for (uint32_t i = 0; i < summer->from.count && is_worthwhile(summer); i++) {
        const struct sample *sample = &summer->from.at[i];
        add_sample(summer, i, sample->task || sample->launch ? 0 : sample->stack,
                   (struct traits){sample->track, sample->charged});
    }
}

static struct sample finish_row(const struct summer *summer, const struct group *group)
{
    struct profile *profile = summer->profile;
    struct sample row = summer->from.at[group->first];
    if (!group->repeats && !group->sums)
        return row;
    row.values.first = profile->values.count;
    for (uint32_t i = 0; i < row.values.count; i++) {
        struct value value = profile->values.at[group->values.first + i];
        value.amount *= (double)group->repeats + 1;
        value.amount += group->sums ? summer->sums.at[group->sums - 1 + i] : 0;
        VEC_PUSH(&profile->values, value);
    }
    return row;
}

static struct summer open_summer(struct profile *profile, enum presum_kind kind)
{
    return (struct summer){profile, kind, presum_rows(profile, PRESUM_BY_STACK)};
}

/* It leaves the profile's own arrays as they are, so several can run at once. */
static void sum_samples(void *context)
{
    struct summer *summer = context;
    const struct profile *profile = summer->profile;
    const struct {
        size_t key_count;
        void (*sum)(struct summer *summer);
    } ways[] = {[PRESUM_BY_CODE] = {profile->locations.count, sum_by_code},
                [PRESUM_BY_TRACK] = {profile->tracks.count, sum_by_track},
                [PRESUM_BY_STACK] = {profile->stacks.count, sum_by_stack}};
    summer->latest = alloc_zeroed(ways[summer->kind].key_count, sizeof *summer->latest);
    VEC_RESERVE(&summer->groups, 1);
    VEC_RESERVE(&summer->sums, 1);
    ways[summer->kind].sum(summer);
    free(summer->latest);
}

static void close_summer(struct summer *summer)
{
    struct presums *presums = &summer->profile->cache->presums;
    for (uint32_t i = 0; i < summer->groups.count && is_worthwhile(summer); i++)
        VEC_PUSH(&presums->rows[summer->kind], finish_row(summer, &summer->groups.at[i]));
    VEC_FREE(&summer->groups);
    VEC_FREE(&summer->sums);
}

static void add_launch(struct profile *profile, struct launch_sum *sum, uint32_t launch)
{
    if (!sum->totals) {
        sum->totals = totals_new(&profile->cache->presums.arena, profile);
        totals_add(profile, sum->totals, profile->launches.at[sum->first].values, 1);
    }
    totals_add(profile, sum->totals, profile->launches.at[launch].values, 1);
    sum->count++;
    sum->longest = MAX(sum->longest, profile->launches.at[launch].duration);
}

static void sum_launches(struct profile *profile)
{
    struct presums *presums = &profile->cache->presums;
    const uint32_t count = profile->launches.count;
    bool *is_sampled = alloc_zeroed(count, sizeof *is_sampled);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        is_sampled[profile->samples.at[i].launch] = true;
    struct number_map rows = {0};
    VEC_PUSH(&presums->launch_row_of, 0);
    for (uint32_t i = 1; i < count && presums->launches.count <= count / 2; i++) {
        const struct launch *launch = &profile->launches.at[i];
        const uint64_t key[] = {
            pair_key(launch->task, launch->track), pair_key(launch->thread, launch->stack),
            pair_key(launch->site, launch->tensor_operator),
            pair_key(is_sampled[i] ? i : 0, launch->join * 2 + launch->is_unmeasured)};
        uint32_t *row = number_map_slot(&rows, hash_bytes(key, sizeof key));
        if (*row)
            add_launch(profile, &presums->launches.at[*row - 1], i);
        else
            *row = VEC_PUSH(&presums->launches, (struct launch_sum){i, 1, launch->duration}) + 1;
        VEC_PUSH(&presums->launch_row_of, *row - 1);
    }
    if (presums->launches.count > count / 2) {
        VEC_FREE(&presums->launches);
        VEC_FREE(&presums->launch_row_of);
        arena_free(&presums->arena);
    }
    number_map_free(&rows);
    free(is_sampled);
}

void presums_free(struct presums *presums)
{
    for (enum presum_kind kind = 0; kind < PRESUM_KINDS; kind++)
        VEC_FREE(&presums->rows[kind]);
    VEC_FREE(&presums->launches);
    VEC_FREE(&presums->launch_row_of);
    arena_free(&presums->arena);
    VEC_FREE(&presums->code_row_of);
    free(presums->same_stacks);
    VEC_FREE(&presums->paths.samples);
    VEC_FREE(&presums->paths.ends);
}

static uint32_t count_ranks(const struct profile *profile)
{
    bool *has_cost = alloc_zeroed(profile->runs.count, sizeof *has_cost);
    const struct launch_likes likes = cache_launch_likes(profile);
    const struct track *tracks = profile->tracks.at;
    for (uint32_t i = 0; i < likes.sum_count; i++)
        has_cost[tracks[profile->launches.at[likes.sums[i].first].track].run] = true;
    for (uint32_t i = 1; !likes.sum_count && i < profile->launches.count; i++)
        has_cost[tracks[profile->launches.at[i].track].run] = true;
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_TRACK);
    for (uint32_t i = 0; i < rows.count; i++)
        has_cost[tracks[rows.at[i].track].run] |= !rows.at[i].launch;
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->runs.count; i++)
        count += has_cost[i];
    free(has_cost);
    return count;
}

void presums_build(struct profile *profile)
{
    struct presums *presums = &cache_of(profile)->presums;
    if (presums->is_built)
        return;
    presums->is_built = true;
    const bool is_large = profile->samples.count >= PRESUM_LEAST_COUNT;
    struct summer by_stack = open_summer(profile, PRESUM_BY_STACK);
    struct errand errand = {sum_samples, &by_stack};
    if (is_large && profile->samples.count / SAMPLES_TO_A_STACK >= profile->stacks.count)
        errand_start(&errand, profile->may_use_threads);
    if (profile->launches.count > PRESUM_LEAST_COUNT)
        sum_launches(profile);
    errand_finish(&errand);
    close_summer(&by_stack);

    struct summer by_code = open_summer(profile, PRESUM_BY_CODE);
    struct summer by_track = open_summer(profile, PRESUM_BY_TRACK);
    errand.context = &by_track;
    errand_start(&errand, profile->may_use_threads && is_large);
    sum_samples(&by_code);
    errand_finish(&errand);
    close_summer(&by_code);
    close_summer(&by_track);
    if (profile->runs.count > 2)
        presums->rank_count = count_ranks(profile);
}

void presums_rebuild_by_code(struct profile *profile)
{
    profile->cache->presums.rows[PRESUM_BY_CODE].count = profile->cache->presums.code_row_of.count =
        0;
    struct summer by_code = open_summer(profile, PRESUM_BY_CODE);
    sum_samples(&by_code);
    close_summer(&by_code);
}

struct sample_range presum_rows(const struct profile *profile, enum presum_kind kind)
{
    const struct cache *cache = profile->cache;
    if (cache && !cache->presums.rows[kind].count)
        kind = PRESUM_BY_STACK;
    return cache && cache->presums.rows[kind].count
               ? (struct sample_range){cache->presums.rows[kind].at,
                                       cache->presums.rows[kind].count}
               : (struct sample_range){profile->samples.at, profile->samples.count};
}

const uint32_t *presum_code_rows(const struct profile *profile)
{
    const struct cache *cache = profile->cache;
    return cache && cache->presums.rows[PRESUM_BY_CODE].count && cache->presums.code_row_of.count
               ? cache->presums.code_row_of.at
               : NULL;
}

static uint64_t location_print(const struct profile *profile, uint32_t index)
{
    const struct location *location = &profile->locations.at[index];
    const uint32_t any_step =
        profile->functions.at[profile_frame(profile, index, 0).function].any_step;
    if (any_step)
        return any_step;
    return location->frame_count ? hash_bytes(&profile->frames.at[location->first_frame],
                                              location->frame_count * sizeof(struct frame))
                                 : (uintptr_t)profile->modules.at[location->module].name;
}

void presum_compare_stacks(struct profile *profile)
{
    struct presums *presums = &cache_of(profile)->presums;
    if (presums->has_compared_stacks)
        return;
    presums->has_compared_stacks = true;
    const struct stack *stacks = profile->stacks.at;
    bool *calls = alloc_zeroed(profile->stacks.count, sizeof *calls);
    for (uint32_t i = 1; i < profile->stacks.count; i++)
        calls[stacks[i].parent] = true;
    for (uint32_t i = 0; i < presums->launches.count; i++)
        calls[profile->launches.at[presums->launches.at[i].first].stack] = true;
    for (uint32_t i = 1; i < profile->launches.count && !presums->launches.count; i++)
        calls[profile->launches.at[i].stack] = true;
    uint32_t *same_locations = alloc_zeroed(profile->locations.count, sizeof *same_locations);
    struct number_map firsts = {0};
    bool has_twins = false;
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        const uint32_t location = stacks[i].location;
        if (!calls[i] || same_locations[location])
            continue;
        uint32_t *first = number_map_slot(&firsts, location_print(profile, location));
        has_twins |= *first != 0;
        same_locations[location] = *first = *first ? *first : location;
    }
    number_map_free(&firsts);

    uint32_t *same = has_twins ? alloc_zeroed(profile->stacks.count, sizeof *same) : NULL;
    for (uint32_t i = 1; same && i < profile->stacks.count; i++) {
        uint32_t *first =
            calls[i] ? number_map_slot(&firsts, pair_key(same[stacks[i].parent],
                                                         same_locations[stacks[i].location]))
                     : &same[i];
        same[i] = *first = *first ? *first : i;
    }
    presums->same_stacks = same;
    number_map_free(&firsts);
    free(same_locations);
    free(calls);
}

uint32_t presum_same_stack(const struct profile *profile, uint32_t stack)
{
    return profile->cache && profile->cache->presums.same_stacks
               ? profile->cache->presums.same_stacks[stack]
               : stack;
}

static bool has_plain_samples(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->samples.count && profile->launches.count <= 1; i++) {
        const struct sample *sample = &profile->samples.at[i];
        if (sample->task || (sample->charged && sample->charged != sample->stack))
            return false;
    }
    return profile->launches.count <= 1;
}

/* A radix sort: each pass writes to few enough places to stay in the cache. */
static void sort_by_callers(struct path_list *paths, uint32_t highest)
{
    enum {
        DIGIT_BITS = 8,
        DIGITS = 1 << DIGIT_BITS,
    };
    const uint32_t count = paths->samples.count;
    struct path_sample *from = paths->samples.at;
    struct path_sample *to = alloc_resize(NULL, paths->samples.capacity, sizeof *to);
    for (uint32_t shift = 0; shift < 32 && highest >> shift; shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {0};
        for (uint32_t i = 0; i < count; i++)
            places[(from[i].callers >> shift) % DIGITS + 1]++;
        for (uint32_t digit = 0; digit < DIGITS; digit++)
            places[digit + 1] += places[digit];
        for (uint32_t i = 0; i < count; i++)
            to[places[(from[i].callers >> shift) % DIGITS]++] = from[i];
        paths->samples.at = to;
        to = from;
        from = paths->samples.at;
    }
    free(to);
}

static void list_paths(const struct profile *profile, struct path_list *paths)
{
    const struct sample *samples = profile->samples.at;
    VEC_RESERVE(&paths->samples, profile->samples.count);
    /* Two loops, since misses overlap only in a short one. */
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct stack stack = profile->stacks.at[samples[i].stack];
        paths->samples.at[i] = (struct path_sample){presum_same_stack(profile, stack.parent),
                                                    stack.location, samples[i].values};
    }
    paths->samples.count = profile->samples.count;
    struct number_map ends = {0};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        uint32_t *end =
            number_map_slot(&ends, pair_key(paths->samples.at[i].end, samples[i].track));
        if (!*end)
            *end = VEC_PUSH(&paths->ends, samples[i]) + 1;
        paths->samples.at[i].end = *end - 1;
    }
    number_map_free(&ends);
    sort_by_callers(paths, profile->stacks.count);
}

const struct path_list *presum_paths(struct profile *profile)
{
    struct presums *presums = &cache_of(profile)->presums;
    if (!presums->has_tried_paths && has_plain_samples(profile))
        list_paths(profile, &presums->paths);
    presums->has_tried_paths = true;
    return presums->paths.samples.count ? &presums->paths : NULL;
}
