#include "model/query/costs.h"

#include "model/query/filter.h"
#include "model/query/pace.h"
#include "model/query/totals.h"

/* The launches of one task in one run, and the samples that name the task but no launch. */
struct pool {
    double weight;
    double seconds;
    uint32_t borrowers; /* the head of a list, + 1 */
    bool has_callers;   /* then its samples are shared among the launches, to keep those */
};

/* Launches of one join or pool that the query cannot tell apart. */
struct borrower {
    uint32_t launch; /* the first */
    uint32_t next;   /* in its list, + 1 */
    double launches;
    double seconds;
};

/* What the stream knows of a join. */
struct loan {
    double weight;      /* of its lent samples */
    uint32_t borrowers; /* the head of a list, + 1 */
};

struct stream {
    const struct profile *profile;
    const struct scope *scope;
    cost_visitor *visit;
    void *context;
    bool by_code;
    struct sample_range samples;
    const index_list *launches; /* NULL for all */
    double *launch_weights;
    double *launch_counts; /* by task, if costs are per launch */
    uint32_t *usual_steps; /* by run, if costs are per step */
    VEC(struct pool) pools;
    struct number_map pool_rows;
    struct sieve sieve;
    const struct grouping *grouping;
    bool sees_callers;  /* the visitor or a filter does */
    bool sums_launches; /* neither of them tells single ones apart */
    struct loan *loans; /* by join */
    VEC(struct borrower) borrowers;
    struct bytes_map borrower_rows;
};

static const struct grouping no_grouping;

bool profile_is_timed(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->launches.count; i++)
        if (profile->launches.at[i].is_timed)
            return true;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (profile->samples.at[i].is_timed)
            return true;
    return false;
}

bool profile_has_untimed_cost(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->launches.count; i++)
        if (!profile->launches.at[i].is_timed)
            return true;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (!profile->samples.at[i].is_timed && !profile->samples.at[i].launch)
            return true;
    return false;
}

static bool takes_launch(const struct stream *stream, uint32_t index)
{
    const struct launch *launch = &stream->profile->launches.at[index];
    return time_range_takes(stream->profile, &stream->scope->range, launch->track, launch->is_timed,
                            launch->start);
}

static bool takes_sample(const struct stream *stream, const struct sample *sample)
{
    if (sample_is_lent(stream->profile, sample))
        return true;
    return sample->launch ? takes_launch(stream, sample->launch)
                          : time_range_takes(stream->profile, &stream->scope->range, sample->track,
                                             sample->is_timed, sample->time);
}

uint32_t cost_step(const struct profile *profile, const struct cost *cost)
{
    if (profile->steps.count <= 1 || cost->launch)
        return profile->steps.count > 1 ? profile_launch_step(profile, cost->launch) : 0;
    return cost->sample && cost->sample->is_timed
               ? profile_step_at(profile, profile->tracks.at[cost->track].run, cost->sample->time)
               : 0;
}

static void emit(struct stream *stream, struct cost *cost)
{
    const double count = stream->launch_counts ? stream->launch_counts[cost->task] : 0;
    cost->scale = count > 0 ? 1 / count : 1;
    if (stream->usual_steps) {
        const struct loop_step *step = &stream->profile->steps.at[cost_step(stream->profile, cost)];
        cost->scale = step->is_usual ? 1.0 / stream->usual_steps[step->run] : 0;
    }
    if (!stream->scope->filter_count || sieve_passes(&stream->sieve, cost, SIEVE_ALL))
        stream->visit(stream->context, cost);
}

static uint64_t pool_key(const struct profile *profile, uint32_t task, uint32_t track)
{
    return pair_key(task, profile->tracks.at[track].run);
}

static struct pool *find_pool(const struct stream *stream, uint32_t task, uint32_t track)
{
    const uint32_t row = number_map_get(&stream->pool_rows, pool_key(stream->profile, task, track));
    return row ? &stream->pools.at[row - 1] : NULL;
}

static double weight_of(const struct profile *profile, const struct sample *sample)
{
    return fmax(profile_value(profile, sample->values, profile->code_metric), 0);
}

static void weigh_samples(struct stream *stream)
{
    const struct profile *profile = stream->profile;
    for (uint32_t i = 0; i < stream->samples.count; i++) {
        const struct sample *sample = &stream->samples.at[i];
        const double weight = sample->task ? weight_of(profile, sample) : 0;
        if (sample_is_lent(profile, sample)) {
            stream->loans[profile->launches.at[sample->launch].join].weight += weight;
            continue;
        }
        if (weight == 0 || !takes_sample(stream, sample))
            continue;
        if (sample->launch) {
            stream->launch_weights[sample->launch] += weight;
            continue;
        }
        uint32_t *row =
            number_map_slot(&stream->pool_rows, pool_key(profile, sample->task, sample->track));
        if (!*row)
            *row = VEC_PUSH(&stream->pools, (struct pool){.seconds = NAN}) + 1;
        stream->pools.at[*row - 1].weight += weight;
    }
}

static uint32_t time_metric_of(const struct profile *profile, uint32_t task)
{
    return profile->tasks.at[task].kind == TASK_KERNEL ? METRIC_GPU_TIME : METRIC_TRANSFER_TIME;
}

static double launch_seconds(const struct profile *profile, const struct launch *launch)
{
    return profile_value(profile, launch->values, time_metric_of(profile, launch->task));
}

static double part_of_join(const struct join *join, double launches, double seconds)
{
    const double part = join->is_by_time ? seconds / join->seconds : launches / join->launches;
    return part > 0 ? fmin(part, 1) : 0;
}

static double launch_count(const struct profile *profile, const struct launch *launch)
{
    return zero_if_absent(profile_value(profile, launch->values, METRIC_LAUNCHES));
}

static bool tells_apart(const struct stream *stream, enum group_key key)
{
    return grouping_has(stream->grouping, key) || scope_filters_by(stream->scope, key);
}

/* As much of a launch's stack as the query can see. */
static uint32_t host_key(const struct stream *stream, uint32_t stack)
{
    const struct profile *profile = stream->profile;
    if (stream->sees_callers)
        return stream->scope->joins_steps ? presum_same_stack(profile, stack) : stack;
    if (stream->scope->stack_mode != STACKS_USER_ONLY)
        return 0;
    const struct stack host = profile->stacks.at[stack];
    return walk_start(profile, stream->scope, host.location, host.parent, 0, 0).location;
}

/* Launches times lent samples would be too many costs, so launches are added up first. */
static void add_borrower(struct stream *stream, struct borrower own, uint32_t *head)
{
    const uint32_t index = own.launch;
    const struct profile *profile = stream->profile;
    const struct launch *launch = &profile->launches.at[index];
    if (stream->scope->filter_count && !sieve_admits(&stream->sieve, launch->track, index))
        return;
    const bool by_step = tells_apart(stream, BY_STEP);
    const uint32_t step = by_step || stream->usual_steps ? profile_launch_step(profile, index) : 0;
    const uint32_t key[] = {launch->join,
                            launch->task,
                            head == &stream->loans[launch->join].borrowers,
                            launch->track,
                            launch->thread,
                            host_key(stream, launch->stack),
                            launch->tensor_operator,
                            by_step ? step : profile->steps.at[step].is_usual,
                            tells_apart(stream, BY_LAUNCH) ? index : 0};
    uint32_t *row = bytes_map_slot(&stream->borrower_rows, key, sizeof key);
    if (!*row)
        *row = *head = VEC_PUSH(&stream->borrowers, (struct borrower){index, *head}) + 1;
    stream->borrowers.at[*row - 1].launches += own.launches;
    stream->borrowers.at[*row - 1].seconds += zero_if_absent(own.seconds);
}

static inline struct cost launch_cost(const struct profile *profile, const struct scope *scope,
                                      uint32_t index)
{
    const struct launch *launch = &profile->launches.at[index];
    return (struct cost){
        .at = walk_start(profile, scope, launch->site, 0, profile->tasks.at[launch->task].function,
                         launch->stack),
        .leaf = launch->site,
        .track = launch->track,
        .task = launch->task,
        .launch = index,
        .is_launch = true,
    };
}

static struct borrower as_borrower(const struct profile *profile, uint32_t index,
                                   const double *totals)
{
    const struct launch *launch = &profile->launches.at[index];
    if (!totals)
        return (struct borrower){index, 0, launch_count(profile, launch),
                                 launch_seconds(profile, launch)};
    return (struct borrower){index, 0, zero_if_absent(totals_get(profile, totals, METRIC_LAUNCHES)),
                             totals_get(profile, totals, time_metric_of(profile, launch->task))};
}

/* With `totals`, it stands for all the launches that those add up. */
static void stream_launch(struct stream *stream, uint32_t index, const double *totals)
{
    const struct profile *profile = stream->profile;
    const struct launch *launch = &profile->launches.at[index];
    struct cost cost = launch_cost(profile, stream->scope, index);
    if (!stream->by_code) {
        const struct join *join = &profile->joins.at[launch->join];
        cost.values = totals ? (struct values){0} : launch->values;
        cost.totals = totals;
        cost.lent = join->values;
        if (launch->join) {
            const struct borrower own = as_borrower(profile, index, totals);
            cost.lent_part = part_of_join(join, own.launches, own.seconds);
        }
        emit(stream, &cost);
        return;
    }
    cost.time_metric = time_metric_of(profile, launch->task);
    const struct borrower own = as_borrower(profile, index, totals);
    cost.seconds = own.seconds;
    if (launch->join)
        add_borrower(stream, own, &stream->loans[launch->join].borrowers);
    if (isnan(cost.seconds) || stream->launch_weights[index] > 0 ||
        stream->loans[launch->join].weight > 0)
        return;
    struct pool *pool = find_pool(stream, launch->task, launch->track);
    if (!pool) {
        emit(stream, &cost);
        return;
    }
    add_present(&pool->seconds, cost.seconds);
    pool->has_callers |= launch->stack != 0;
    add_borrower(stream, own, &pool->borrowers);
}

/* By sum of launches: whether the filters that take or leave it whole take it. NULL if there is no
 * such short cut, as where a launch that they leave still gives its time to samples. */
static bool *sift_launch_sums(const struct stream *stream, const struct presums *presums)
{
    const struct profile *profile = stream->profile;
    struct scope whole = *stream->scope;
    whole.filter_count = 0;
    for (uint32_t i = 0; i < stream->scope->filter_count; i++)
        if (stream->scope->filters[i].key != BY_LAUNCH && stream->scope->filters[i].key != BY_STEP)
            scope_add_filter(&whole, stream->scope->filters[i]);
    if (!whole.filter_count || !presums->launches.count || stream->pools.count ||
        profile->joins.count > 1)
        return NULL;
    struct sieve sieve = {profile, &whole};
    bool *passes = alloc_zeroed(presums->launches.count, sizeof *passes);
    for (uint32_t i = 0; i < presums->launches.count; i++) {
        const struct cost cost = launch_cost(profile, &whole, presums->launches.at[i].first);
        passes[i] = sieve_passes(&sieve, &cost, SIEVE_ALL);
    }
    sieve_free(&sieve);
    return passes;
}

/* The one that the filters ask for, unless the others could give their time to its samples. */
static uint32_t sole_launch(const struct stream *stream)
{
    const struct profile *profile = stream->profile;
    for (uint32_t i = 0; i < stream->scope->filter_count; i++) {
        const struct filter *filter = &stream->scope->filters[i];
        /* Several names of one key would be alternatives. */
        const uint32_t launch =
            filter->is_negated || filter->match == MATCH_NAME ? 0 : filter_launch(filter);
        if (launch && launch < profile->launches.count && !stream->pools.count &&
            profile->joins.count <= 1)
            return launch;
    }
    return 0;
}

static void stream_launches(struct stream *stream)
{
    const struct profile *profile = stream->profile;
    const struct presums *presums =
        profile->cache ? &profile->cache->presums : &(struct presums){0};
    uint32_t sole = sole_launch(stream);
    const index_list *chosen = sole ? &(index_list){&sole, 1} : stream->launches;
    if (chosen) {
        for (uint32_t i = 0; i < chosen->count; i++)
            if (takes_launch(stream, chosen->at[i]))
                stream_launch(stream, chosen->at[i], NULL);
        return;
    }
    if (stream->sums_launches && presums->launches.count) {
        for (uint32_t i = 0; i < presums->launches.count &&
                             pace_goes_on(profile, "Adding up", i, presums->launches.count);
             i++)
            stream_launch(stream, presums->launches.at[i].first, presums->launches.at[i].totals);
        return;
    }
    bool *passes = sift_launch_sums(stream, presums);
    for (uint32_t i = 1; i < profile->launches.count &&
                         pace_goes_on(profile, "Adding up", i, profile->launches.count);
         i++)
        if ((!passes || passes[presums->launch_row_of.at[i]]) && takes_launch(stream, i))
            stream_launch(stream, i, NULL);
    free(passes);
}

static void share_time(const struct stream *stream, const struct sample *sample, struct cost *cost)
{
    const struct profile *profile = stream->profile;
    const struct pool own = {stream->launch_weights[sample->launch],
                             launch_seconds(profile, &profile->launches.at[sample->launch])};
    const struct pool *pool =
        sample->launch ? &own : find_pool(stream, sample->task, sample->track);
    if (!pool || !(pool->weight > 0) || isnan(pool->seconds))
        return;
    cost->time_metric = time_metric_of(profile, sample->task);
    cost->seconds = pool->seconds * (weight_of(profile, sample) / pool->weight);
}

inline struct cost sample_cost(const struct profile *profile, const struct scope *scope,
                               const struct sample *sample)
{
    const bool is_redirected = sample->charged && scope->stack_mode != STACKS_ALL;
    const struct stack charged =
        profile->stacks.at[is_redirected ? sample->charged : sample->stack];
    return (struct cost){
        .at = walk_start(profile, scope, charged.location, charged.parent,
                         profile->tasks.at[sample->task].function,
                         profile->launches.at[sample->launch].stack),
        .leaf = profile->stacks.at[sample->stack].location,
        .sample = sample,
        .stack = sample->stack,
        .track = sample->track,
        .task = sample->task,
        .launch = sample->launch,
        .values = sample->values,
    };
}

/* `share` is that of the sample in the time of its kernel, and `whole` has the borrowers' sums. */
static void lend_sample(struct stream *stream, const struct sample *sample, double share,
                        uint32_t borrowers, const struct join *whole)
{
    const struct profile *profile = stream->profile;
    for (uint32_t row = borrowers; row; row = stream->borrowers.at[row - 1].next) {
        const struct borrower *borrower = &stream->borrowers.at[row - 1];
        struct sample own = *sample;
        own.launch = borrower->launch;
        own.track = profile->launches.at[own.launch].track;
        struct cost cost = sample_cost(profile, stream->scope, &own);
        cost.sample = sample;
        cost.values = (struct values){0};
        cost.lent = sample->values;
        cost.lent_part = part_of_join(whole, borrower->launches, borrower->seconds);
        if (!isnan(share))
            cost.time_metric = time_metric_of(profile, sample->task);
        cost.seconds = borrower->seconds * share;
        emit(stream, &cost);
    }
}

/* Without a look inside the kernels there are no borrowers: the launches have brought its sums. */
static void stream_lent_sample(struct stream *stream, const struct sample *sample)
{
    const struct profile *profile = stream->profile;
    const uint32_t join = profile->launches.at[sample->launch].join;
    const struct loan loan = stream->loans[join];
    if (loan.borrowers)
        lend_sample(stream, sample, weight_of(profile, sample) / loan.weight, loan.borrowers,
                    &profile->joins.at[join]);
}

static void stream_sample(struct stream *stream, const struct sample *sample)
{
    if (sample_is_lent(stream->profile, sample)) {
        stream_lent_sample(stream, sample);
        return;
    }
    const struct pool *pool =
        sample->task && !sample->launch ? find_pool(stream, sample->task, sample->track) : NULL;
    if (pool && pool->has_callers && pool->seconds > 0) {
        lend_sample(stream, sample, weight_of(stream->profile, sample) / pool->weight,
                    pool->borrowers, &(struct join){.is_by_time = true, .seconds = pool->seconds});
        return;
    }
    struct cost cost = sample_cost(stream->profile, stream->scope, sample);
    if (stream->by_code && sample->task)
        share_time(stream, sample, &cost);
    emit(stream, &cost);
}

static double *count_launches(const struct stream *stream)
{
    const struct profile *profile = stream->profile;
    double *counts = alloc_zeroed(profile->tasks.count, sizeof *counts);
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        if (takes_launch(stream, i))
            counts[launch->task] += launch_count(profile, launch);
    }
    return counts;
}

/* The samples that may pass, by putting the filters on code to each pre-sum. False if there is no
 * such short cut. */
static bool sift_samples(struct stream *stream, index_list *sifted)
{
    const struct profile *profile = stream->profile;
    const uint32_t *row_of = presum_code_rows(profile);
    if (!row_of || profile->joins.count > 1 || stream->samples.at != profile->samples.at ||
        scope_needs_callers(stream->scope) || !scope_filters_code(profile, stream->scope))
        return false;
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_CODE);
    bool *passes = alloc_zeroed(rows.count, sizeof *passes);
    for (uint32_t i = 0; i < rows.count; i++) {
        const struct cost cost = sample_cost(profile, stream->scope, &rows.at[i]);
        passes[i] = sieve_passes(&stream->sieve, &cost, SIEVE_CODE);
    }
    for (uint32_t i = 0; i < stream->samples.count; i++)
        if (passes[row_of[i]])
            VEC_PUSH(sifted, i);
    free(passes);
    return true;
}

static inline const struct sample *nth_sample(const struct stream *stream, const index_list *sifted,
                                              uint32_t n)
{
    return &stream->samples.at[sifted->at ? sifted->at[n] : n];
}

static void stream_samples(struct stream *stream)
{
    enum {
        LOOK_AHEAD = 16
    };
    const struct profile *profile = stream->profile;
    const struct stack *stacks = profile->stacks.at;
    const struct location *locations = profile->locations.at;
    index_list sifted = {0};
    const uint32_t count = sift_samples(stream, &sifted) ? sifted.count : stream->samples.count;
    for (uint32_t i = 0; i < count && pace_goes_on(profile, "Adding up", i, count); i++) {
        const struct sample *sample = nth_sample(stream, &sifted, i);
        if (!takes_sample(stream, sample))
            continue;
        /* A sample leads to its stack, that to a location, and that to a frame: three misses. */
        if (i + 3 * LOOK_AHEAD < count) {
            const uint32_t far = nth_sample(stream, &sifted, i + 3 * LOOK_AHEAD)->stack;
            const uint32_t nearer = nth_sample(stream, &sifted, i + 2 * LOOK_AHEAD)->stack;
            const struct location *near =
                &locations[stacks[nth_sample(stream, &sifted, i + LOOK_AHEAD)->stack].location];
            __builtin_prefetch(&stacks[far]);
            __builtin_prefetch(&locations[stacks[nearer].location].first_frame);
            if (near->frame_count)
                __builtin_prefetch(&profile->frames.at[near->first_frame]);
        }
        stream_sample(stream, sample);
    }
    VEC_FREE(&sifted);
}

/* `stream` has what the caller chose, and zeroes for the rest. */
static void stream_costs(struct stream stream)
{
    const struct profile *profile = stream.profile;
    const struct scope *scope = stream.scope;
    stream.by_code = stream.by_code || scope_filters_code(profile, scope);
    stream.sieve = (struct sieve){profile, scope};
    stream.loans = alloc_zeroed(profile->joins.count, sizeof *stream.loans);
    stream.launch_weights = alloc_zeroed(profile->launches.count, sizeof *stream.launch_weights);
    if (scope->is_per_launch)
        stream.launch_counts = count_launches(&stream);
    else if (scope_is_per_step(scope))
        stream.usual_steps = alloc_zeroed(profile->runs.count, sizeof *stream.usual_steps);
    for (uint32_t i = 1; stream.usual_steps && i < profile->steps.count; i++)
        stream.usual_steps[profile->steps.at[i].run] += profile->steps.at[i].is_usual;
    if (stream.by_code && profile->tasks.count > 1)
        weigh_samples(&stream);
    /* Launches first: they fill the pools that samples draw on. */
    stream_launches(&stream);
    stream_samples(&stream);
    sieve_free(&stream.sieve);
    number_map_free(&stream.pool_rows);
    VEC_FREE(&stream.pools);
    free(stream.launch_weights);
    free(stream.launch_counts);
    free(stream.usual_steps);
    free(stream.loans);
    VEC_FREE(&stream.borrowers);
    bytes_map_free(&stream.borrower_rows);
}

void costs_each_in(const struct profile *profile, const struct scope *scope,
                   const index_list *launches, cost_visitor *visit, void *context)
{
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_TRACK);
    VEC(struct sample) own = {0};
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint32_t launch = rows.at[i].launch;
        const uint32_t place =
            launch ? BISECT(k, launches->count, launches->at[k] < launch) : launches->count;
        if (place < launches->count && launches->at[place] == launch)
            VEC_PUSH(&own, rows.at[i]);
    }
    stream_costs((struct stream){profile,
                                 scope,
                                 visit,
                                 context,
                                 false,
                                 {own.at, own.count},
                                 launches,
                                 .grouping = &no_grouping,
                                 .sees_callers = true});
    VEC_FREE(&own);
}

void costs_each_of(const struct profile *profile, const struct scope *scope, bool by_code,
                   struct sample_range samples, cost_visitor *visit, void *context)
{
    stream_costs((struct stream){profile, scope, visit, context, by_code, samples,
                                 .grouping = &no_grouping, .sees_callers = true});
}

void costs_each(const struct profile *profile, const struct scope *scope, bool by_code,
                cost_visitor *visit, void *context)
{
    const struct sample_range samples = {profile->samples.at, profile->samples.count};
    costs_each_of(profile, scope, by_code, samples, visit, context);
}

/* With these pre-sums and those of launches, as far as the scope and the keys allow. */
static void stream_sums(struct stream stream, enum presum_kind kind)
{
    const struct profile *profile = stream.profile;
    const bool needs_times =
        scope_needs_times(stream.scope) || grouping_has(stream.grouping, BY_STEP);
    stream.samples = needs_times
                         ? (struct sample_range){profile->samples.at, profile->samples.count}
                         : presum_rows(profile, kind);
    stream.sums_launches =
        !needs_times && !stream.scope->is_per_launch && !tells_apart(&stream, BY_LAUNCH);
    stream_costs(stream);
}

void costs_each_by(const struct profile *profile, const struct scope *scope, bool by_code,
                   const struct grouping *grouping, cost_visitor *visit, void *context)
{
    stream_sums((struct stream){profile, scope, visit, context, by_code, .grouping = grouping,
                                .sees_callers = true},
                PRESUM_BY_STACK);
}

static bool is_track_key(enum group_key key)
{
    return key == BY_THREAD || key == BY_PROCESS || key == BY_DEVICE;
}

void costs_each_summed(const struct profile *profile, const struct scope *scope,
                       const struct grouping *grouping, cost_visitor *visit, void *context)
{
    const bool by_code = grouping_is_by_code(grouping) || scope_filters_code(profile, scope);
    bool by_track = false;
    bool goes_through = false;
    for (uint32_t i = 0; i < grouping->count; i++)
        by_track |= is_track_key(grouping->keys[i]);
    for (uint32_t i = 0; i < scope->filter_count; i++) {
        by_track |= is_track_key(scope->filters[i].key);
        goes_through |= scope->filters[i].is_through;
    }
    const bool needs_stacks =
        (by_code && by_track) || ((by_code || scope->filter_count) && scope_needs_callers(scope));
    stream_sums((struct stream){profile, scope, visit, context, by_code, .grouping = grouping,
                                .sees_callers = goes_through},
                needs_stacks ? PRESUM_BY_STACK
                : by_code    ? PRESUM_BY_CODE
                             : PRESUM_BY_TRACK);
}

void cost_add(const struct profile *profile, const struct cost *cost, double *totals)
{
    if (cost->totals)
        totals_merge(profile, totals, cost->totals);
    totals_add(profile, totals, cost->values, cost->scale);
    if (cost->lent_part > 0)
        totals_add_part(profile, totals, cost->lent, cost->scale, cost->lent_part,
                        cost->totals ? totals_get(profile, cost->totals, METRIC_GPU_TIME)
                                     : profile_value(profile, cost->values, METRIC_GPU_TIME));
    if (cost->time_metric)
        add_present(&totals[profile->metrics.at[cost->time_metric].slot],
                    cost->seconds * cost->scale);
}

double cost_amount(const struct profile *profile, const struct cost *cost, uint32_t metric)
{
    const double shared = metric && metric == cost->time_metric ? cost->seconds : 0;
    const double lent =
        cost->lent.count
            ? cost->lent_part * zero_if_absent(profile_value(profile, cost->lent, metric))
            : 0;
    if (cost->totals)
        return lent + zero_if_absent(totals_get(profile, cost->totals, metric));
    return (shared + lent + zero_if_absent(profile_value(profile, cost->values, metric))) *
           cost->scale;
}
