#include "model/query/table.h"

#include "model/query/cache.h"
#include "model/query/filter.h"

/* What one rank or thread has of a row. */
struct rank_amount {
    uint32_t row;
    uint32_t owner;
    double amount;
};

struct grouper {
    struct table *table;
    bool takes_only_waits;

    index_list latest_amounts;   /* by row, counted from 1 */
    struct number_map rank_rows; /* empty while each row has met its owners in order */
    VEC(struct rank_amount) rank_amounts;
};

static uint64_t row_id(const struct table *table, const struct cost *cost)
{
    const struct grouping *grouping = &table->query.grouping;
    uint64_t ids[GROUP_KEY_COUNT] = {0};
    for (uint32_t i = 0; i < grouping->count; i++)
        ids[i] = cost_id(table->profile, cost, grouping->keys[i]);
    return grouping->count > 1 ? hash_bytes(ids, grouping->count * sizeof *ids) : ids[0];
}

static uint32_t *amount_slot(struct grouper *grouper, uint32_t row, uint32_t owner)
{
    for (uint32_t i = (uint32_t)grouper->rank_rows.count; i < grouper->rank_amounts.count; i++) {
        const struct rank_amount *known = &grouper->rank_amounts.at[i];
        *number_map_slot(&grouper->rank_rows, pair_key(known->row, known->owner)) = i + 1;
    }
    return number_map_slot(&grouper->rank_rows, pair_key(row, owner));
}

static void add_to_owner(struct grouper *grouper, uint32_t row, uint32_t owner, double amount)
{
    while (grouper->latest_amounts.count <= row)
        VEC_PUSH(&grouper->latest_amounts, 0);
    uint32_t *latest = &grouper->latest_amounts.at[row];
    const uint32_t last_owner = *latest ? grouper->rank_amounts.at[*latest - 1].owner : 0;
    if (!*latest || last_owner != owner) {
        uint32_t none = 0;
        uint32_t *index = grouper->rank_rows.count || last_owner > owner
                              ? amount_slot(grouper, row, owner)
                              : &none;
        *latest = *index =
            *index ? *index
                   : VEC_PUSH(&grouper->rank_amounts, (struct rank_amount){row, owner, 0}) + 1;
    }
    grouper->rank_amounts.at[*latest - 1].amount += amount;
}

uint32_t table_open_row(struct table *table, const struct cost *cost)
{
    const uint64_t id = row_id(table, cost);
    uint32_t *index = number_map_slot(&table->ids, id);
    if (!*index) {
        const struct row row = {cost_place(table->profile, cost),
                                totals_new(&table->arena, table->profile), .id = id};
        *index = VEC_PUSH(&table->rows, row) + 1;
    }
    return *index - 1;
}

/* Returns its row. */
static struct row *add_cost(struct grouper *grouper, const struct cost *cost)
{
    struct table *table = grouper->table;
    const uint32_t index = table_open_row(table, cost);
    cost_add(table->profile, cost, table->rows.at[index].totals);
    if (table->rank_count > 1)
        add_to_owner(grouper, index, table->profile->tracks.at[cost->track].run,
                     cost_amount(table->profile, cost, table->profile->primary));
    return &table->rows.at[index];
}

static void group_cost(void *context, const struct cost *cost)
{
    struct grouper *grouper = context;
    if (!grouper->takes_only_waits || grouper->table->profile->locations.at[cost->leaf].sync_object)
        add_cost(grouper, cost);
}

uint32_t table_count_ranks(const struct profile *profile, const struct scope *scope)
{
    struct scope of_ranks = {0};
    scope_take_filters(&of_ranks, scope, BY_RANK);
    if (!of_ranks.filter_count && profile->cache && profile->cache->presums.rank_count)
        return profile->cache->presums.rank_count;
    struct table *ranks = table_by(profile, &of_ranks, BY_RANK);
    const uint32_t count = ranks->rows.count;
    table_free(ranks);
    return count;
}

static void spread_rows(struct grouper *grouper, uint32_t rank_count)
{
    struct table *table = grouper->table;
    uint32_t *seen = alloc_zeroed(table->rows.count, sizeof *seen);
    for (uint32_t i = 0; i < grouper->rank_amounts.count; i++) {
        const struct rank_amount *entry = &grouper->rank_amounts.at[i];
        struct row *row = &table->rows.at[entry->row];
        if (isnan(totals_get(table->profile, row->totals, table->profile->primary)))
            continue;
        if (!row->spread) {
            row->spread = arena_alloc(&table->arena, sizeof *row->spread);
            *row->spread = (struct spread){entry->amount, 0, entry->amount, entry->owner};
        }
        if (entry->amount > row->spread->maximum)
            row->spread->slowest = entry->owner;
        row->spread->maximum = fmax(row->spread->maximum, entry->amount);
        row->spread->minimum = fmin(row->spread->minimum, entry->amount);
        row->spread->mean += entry->amount / rank_count;
        seen[entry->row]++;
    }
    for (uint32_t i = 0; i < table->rows.count; i++)
        if (table->rows.at[i].spread && seen[i] < rank_count)
            table->rows.at[i].spread->minimum = 0;
    free(seen);
    VEC_FREE(&grouper->latest_amounts);
    number_map_free(&grouper->rank_rows);
    VEC_FREE(&grouper->rank_amounts);
}

static void add_to_thread(void *context, const struct cost *cost)
{
    struct grouper *grouper = context;
    const struct profile *profile = grouper->table->profile;
    const uint32_t row = table_row_of(grouper->table, cost);
    const double amount = cost_amount(profile, cost, profile->primary);
    if (row && amount > 0)
        add_to_owner(grouper, row - 1, cost->track, amount);
}

/* Those that have some of the primary metric and pass the filters on threads and processes; 0 if
 * any of it is on no thread. */
static uint32_t count_threads(const struct table *table)
{
    const struct profile *profile = table->profile;
    struct scope scope = {0};
    scope_take_filters(&scope, &table->query.scope, BY_THREAD);
    scope_take_filters(&scope, &table->query.scope, BY_PROCESS);
    struct table *threads = table_by(profile, &scope, BY_THREAD);
    uint32_t count = 0;
    bool has_stray = false;
    for (const struct row *row = threads->rows.at; row < VEC_END(&threads->rows); row++) {
        const bool has_cost = totals_get(profile, row->totals, profile->primary) > 0;
        count += has_cost;
        has_stray |= has_cost && !row->id;
    }
    table_free(threads);
    return has_stray ? 0 : count;
}

/* Where only its code decides, a sample's pre-sum says which row it is in. */
static void add_to_threads_by_presums(struct grouper *grouper)
{
    const struct table *table = grouper->table;
    const struct profile *profile = table->profile;
    const uint32_t *code_rows = presum_code_rows(profile);
    const struct sample_range sums = presum_rows(profile, PRESUM_BY_CODE);
    struct sieve sieve = {profile, &table->query.scope};
    uint32_t *rows = alloc_zeroed(sums.count, sizeof *rows);
    for (uint32_t i = 0; i < sums.count; i++) {
        const struct cost cost = sample_cost(profile, &table->query.scope, &sums.at[i]);
        rows[i] = sieve_passes(&sieve, &cost, SIEVE_ALL) ? table_row_of(table, &cost) : 0;
    }
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.at[i];
        const uint32_t row = rows[code_rows[i]];
        const double amount = row ? profile_value(profile, sample->values, profile->primary) : 0;
        if (amount > 0)
            add_to_owner(grouper, row - 1, sample->track, amount);
    }
    sieve_free(&sieve);
    free(rows);
}

void table_spread_over_threads(struct table *table)
{
    const struct profile *profile = table->profile;
    const struct query *query = &table->query;
    if (table->thread_count || profile->runs.count != 2 || profile->tasks.count > 1 ||
        grouping_has(&query->grouping, BY_THREAD))
        return;
    const uint32_t count = count_threads(table);
    if (count < 2)
        return;
    struct grouper grouper = {table};
    bool is_by_code_alone =
        !scope_needs_times(&query->scope) && !scope_needs_callers(&query->scope);
    for (uint32_t i = 0; i < query->grouping.count; i++)
        is_by_code_alone &= group_keys[query->grouping.keys[i]].is_code;
    for (uint32_t i = 0; i < query->scope.filter_count; i++)
        is_by_code_alone &= group_keys[query->scope.filters[i].key].is_code;
    if (presum_code_rows(profile) && is_by_code_alone) {
        add_to_threads_by_presums(&grouper);
    } else {
        struct grouping with_threads = query->grouping;
        with_threads.keys[with_threads.count++] = BY_THREAD;
        costs_each_summed(profile, &query->scope, &with_threads, add_to_thread, &grouper);
    }
    table->thread_count = count;
    spread_rows(&grouper, count);
}

double spread_slowest(const struct table *table, const struct spread *spread)
{
    if (!spread)
        return NAN;
    return table->thread_count ? (double)table->profile->tracks.at[spread->slowest].id
                               : table->profile->runs.at[spread->slowest].rank;
}

static struct table *finish_table(struct grouper *grouper)
{
    struct table *table = grouper->table;
    table->sum = totals_new(&table->arena, table->profile);
    for (uint32_t i = 0; i < table->rows.count; i++)
        totals_merge(table->profile, table->sum, table->rows.at[i].totals);
    if (table->rank_count > 1)
        spread_rows(grouper, table->rank_count);
    return table;
}

struct table *table_query(const struct profile *profile, const struct query *query)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    *table = (struct table){profile, *query, .is_estimated = query_estimates_time(profile, query)};
    if (profile->runs.count > 2 && !grouping_has(&query->grouping, BY_RANK) &&
        !grouping_has(&query->grouping, BY_LAUNCH))
        table->rank_count = table_count_ranks(profile, &query->scope);
    struct grouper grouper = {table, grouping_has(&query->grouping, BY_SYNC_OBJECT)};
    costs_each_summed(profile, &query->scope, &query->grouping, group_cost, &grouper);
    return finish_table(&grouper);
}

struct table *table_of_launches(const struct profile *profile, const struct scope *scope,
                                const index_list *launches)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    *table = (struct table){profile, {*scope, {{BY_LAUNCH}, 1}}};
    costs_each_in(profile, scope, launches, group_cost, &(struct grouper){table});
    struct table *whole = table_by(profile, scope, BY_DEVICE);
    table->sum = totals_new(&table->arena, profile);
    totals_merge(profile, table->sum, whole->sum);
    table_free(whole);
    return table;
}

struct gathering {
    struct table *table;
    struct number_map rows;
    VEC(struct climber) climbers;
};

static void gather_climber(void *context, const struct cost *cost)
{
    struct gathering *gathering = context;
    const struct profile *profile = gathering->table->profile;
    /* Only an inline chain makes the way up depend on the innermost location. */
    const struct walk *at = &cost->at;
    const uint32_t key[] = {
        at->depth + 1 < profile->locations.at[at->location].frame_count ? at->location : 0,
        at->callers, at->kernel, at->host, profile->tracks.at[cost->track].run};
    uint32_t *row = number_map_slot(&gathering->rows, hash_bytes(key, sizeof key));
    if (!*row) {
        const struct climber climber = {cost->at,
                                        cost->at,
                                        gathering->climbers.count,
                                        cost->track,
                                        cost->task,
                                        cost->launch,
                                        totals_new(&gathering->table->arena, profile)};
        *row = VEC_PUSH(&gathering->climbers, climber) + 1;
    }
    cost_add(profile, cost, gathering->climbers.at[*row - 1].totals);
}

/* Each list runs backward when it is built, and so would break ties differently at each level. */
static uint32_t reversed(struct climber *climbers, uint32_t head)
{
    uint32_t done = 0;
    while (head) {
        const uint32_t next = climbers[head - 1].next;
        climbers[head - 1].next = done;
        done = head;
        head = next;
    }
    return done;
}

/* Moves each of the row's climbers up one frame and into its caller's list, so that a whole chain
 * of callers takes time in proportion to its depth, and memory only once. */
struct table *table_of_callers(const struct table *table, const struct row *row,
                               const struct scope *scope)
{
    struct table *callers = alloc_zeroed(1, sizeof *callers);
    *callers = (struct table){table->profile,
                              {*scope, {{BY_FUNCTION}, 1}},
                              .is_estimated = table->is_estimated,
                              .rank_count = table->rank_count,
                              .climbers = table->climbers};
    uint32_t head = row->climbers;
    if (!table->climbers) {
        struct gathering gathering = {callers};
        costs_each_by(table->profile, scope, true, &(struct grouping){0}, gather_climber,
                      &gathering);
        callers->climbers = gathering.climbers.at;
        callers->owns_climbers = true;
        head = gathering.climbers.count;
        number_map_free(&gathering.rows);
    }
    struct grouper grouper = {callers};
    for (uint32_t next = reversed(callers->climbers, head); (head = next);) {
        struct climber *climber = &callers->climbers[head - 1];
        next = climber->next;
        if (!walk_up(table->profile, scope, &climber->at))
            continue;
        struct row *caller = add_cost(
            &grouper, &(struct cost){climber->at, .track = climber->track, .task = climber->task,
                                     .launch = climber->launch, .totals = climber->totals});
        climber->next = caller->climbers;
        caller->climbers = head;
    }
    table_find_climbed_stacks(callers);
    return finish_table(&grouper);
}

struct table *table_by(const struct profile *profile, const struct scope *scope, enum group_key key)
{
    return table_query(profile, &(struct query){*scope, {{key}, 1}});
}

uint32_t table_row_of(const struct table *table, const struct cost *cost)
{
    return number_map_get(&table->ids, row_id(table, cost));
}

const struct row *table_row_like(const struct table *table, const struct row *row)
{
    const uint32_t index = row ? number_map_get(&table->ids, row->id) : 0;
    return index ? &table->rows.at[index - 1] : NULL;
}

struct ranked_row {
    double amount;
    uint32_t position;
};

ORDER(heaviest_first, struct ranked_row, FALLING(amount), RISING(position))

void table_sort_as(struct table *table, uint32_t metric, bool is_ascending)
{
    const uint32_t count = table->rows.count;
    struct ranked_row *ranked = alloc_zeroed(count, sizeof *ranked);
    for (uint32_t i = 0; i < count; i++) {
        const double amount = totals_get(table->profile, table->rows.at[i].totals, metric);
        ranked[i] = (struct ranked_row){fmax(is_ascending ? -amount : amount, -INFINITY), i};
    }
    sort_items(ranked, count, sizeof *ranked, heaviest_first, NULL);
    struct row *sorted = alloc_zeroed(count, sizeof *sorted);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = table->rows.at[ranked[i].position];
    free(ranked);
    free(table->rows.at);
    table->rows.at = sorted;
    table->rows.capacity = count;
}

void table_sort(struct table *table, uint32_t metric)
{
    table_sort_as(table, metric, false);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    VEC_FREE(&table->rows);
    free(table->owns_climbers ? table->climbers : NULL);
    arena_free(&table->arena);
    number_map_free(&table->ids);
    free(table);
}

uint32_t totals_main_metric(const struct profile *profile, const double *sum)
{
    const uint32_t choices[] = {profile->primary,     METRIC_CPU_TIME,      profile->event_count,
                                profile->code_metric, METRIC_TRANSFER_TIME, profile->own_metric,
                                METRIC_INSTRUCTIONS};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (!isnan(totals_get(profile, sum, choices[i])))
            return choices[i];
    const uint32_t waits = profile_find_metric(profile, WAIT_ID);
    return isnan(totals_get(profile, sum, waits)) ? profile->primary : waits;
}

bool query_estimates_time(const struct profile *profile, const struct query *query)
{
    if (!profile->metrics.at[METRIC_GPU_TIME].present ||
        !(grouping_is_by_code(&query->grouping) || scope_filters_code(profile, &query->scope)))
        return false;
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_TRACK);
    for (uint32_t i = 0; i < rows.count && profile->tasks.count > 1; i++)
        if (rows.at[i].task)
            return profile->code_metric != METRIC_NONE;
    return false;
}
