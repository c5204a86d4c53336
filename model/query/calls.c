#include "model/query/calls.h"

#include "model/query/cache.h"
#include "model/query/pace.h"

enum {
    LOOK_AHEAD = 24
};

/* What a row needs while it is summed. */
struct tally {
    uint32_t end; /* of the visits that its sum holds already */
    double heaviest;
};

struct call_finder {
    const struct call_tree *tree;
    const struct call_query *query;
    struct calls calls;
    struct number_map rows[RELATION_COUNT];
    VEC(struct tally) tallies[RELATION_COUNT];
};

/* Adds a visit's cost to the row of the function of node `other` and the line of node `site`. */
static struct related_call *add_call(struct call_finder *finder, enum relation relation,
                                     uint32_t visit, uint32_t other, uint32_t site)
{
    const struct call_tree *tree = finder->tree;
    const struct call_code *caller = call_node_code(tree, site);
    struct place place = call_node_place(tree, other);
    place.frame.file = caller->frame.file;
    place.frame.line = caller->frame.line;
    place.location = caller->location;
    const uint64_t key[] = {place_id(tree->profile, &place, BY_FUNCTION),
                            place_id(tree->profile, &place, BY_SOURCE_LINE)};
    uint32_t *row = number_map_slot(&finder->rows[relation], hash_bytes(key, sizeof key));
    if (!*row) {
        const struct related_call call = {place,
                                          .total = totals_new(&finder->calls.arena, tree->profile)};
        *row = VEC_PUSH(&finder->calls.lists[relation], call) + 1;
        VEC_PUSH(&finder->tallies[relation], (struct tally){0, -1});
    }
    struct related_call *call = &finder->calls.lists[relation].at[*row - 1];
    struct tally *tally = &finder->tallies[relation].at[*row - 1];
    const uint32_t node = tree->visits[visit].node;
    if (visit < tally->end)
        return call;
    const double amount = zero_if_absent(
        totals_get(tree->profile, call_node_total(tree, node), finder->query->metric));
    totals_merge(tree->profile, call->total, call_node_total(tree, node));
    call->amount += amount;
    call->is_estimated |= tree->is_estimated && call_node_code(tree, node)->is_in_kernel;
    call->entry = amount > tally->heaviest ? call_node_code(tree, node)->frame : call->entry;
    *tally = (struct tally){tree->visits[visit].end, fmax(amount, tally->heaviest)};
    return call;
}

static void add_self(struct call_finder *finder, uint32_t visit)
{
    const struct call_tree *tree = finder->tree;
    const uint32_t node = tree->visits[visit].node;
    struct related_call *call = add_call(finder, RELATION_SELF, visit, node, 0);
    if (!call->self)
        call->self = totals_new(&finder->calls.arena, tree->profile);
    totals_merge(tree->profile, call->self, &tree->self[(size_t)node * tree->profile->slot_count]);
}

/* For each node, the nearest above it that has a line. */
static uint32_t *find_lined_callers(const struct call_tree *tree)
{
    uint32_t *callers = alloc_zeroed(tree->nodes.count, sizeof *callers);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const uint32_t parent = tree->nodes.at[i].parent;
        callers[i] = call_node_code(tree, parent)->frame.line ? parent : callers[parent];
    }
    return callers;
}

ORDER(in_order, uint32_t, COMPARE(*a, *b))

/* The visits of the nodes that are asked about and of their children, in order. */
static index_list find_visits(const struct call_tree *tree, const struct call_query *query,
                              struct number_map *taken)
{
    index_list visits = call_tree_find_visits(tree, query->object, query->line);
    const uint32_t count = visits.count;
    for (uint32_t i = 0; i < count; i++)
        *number_map_slot(taken, tree->visits[visits.at[i]].node) = true;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t end = tree->visits[visits.at[i]].end;
        for (uint32_t child = visits.at[i] + 1; child < end; child = tree->visits[child].end)
            if (!number_map_get(taken, tree->visits[child].node))
                VEC_PUSH(&visits, child);
    }
    sort_nearly_sorted(visits.at, visits.count, sizeof *visits.at, in_order, NULL);
    return visits;
}

struct calls calls_query(const struct call_tree *tree, const struct call_query *query)
{
    struct call_finder finder = {tree, query, {.metric = query->metric}};
    struct number_map taken = {0};
    index_list visits = find_visits(tree, query, &taken);
    uint32_t *lined_callers = query->wants_lines ? find_lined_callers(tree) : NULL;
    for (uint32_t i = 0, end = 0; i < visits.count; i++) {
        const uint32_t visit = visits.at[i];
        const uint32_t node = tree->visits[visit].node;
        const uint32_t parent = tree->nodes.at[node].parent;
        const uint32_t caller = lined_callers ? lined_callers[node] : parent;
        /* From line to line, a call leads somewhere even if the callee has no name. */
        const bool is_call = !call_node_code(tree, node)->is_same_call || query->line.line;
        if (number_map_get(&taken, parent) && is_call)
            add_call(&finder, RELATION_CALLEE, visit, node, parent);
        if (!number_map_get(&taken, node))
            continue;
        if (caller && is_call)
            add_call(&finder, RELATION_CALLER, visit, caller, caller);
        add_self(&finder, visit);
        if (visit >= end) {
            finder.calls.amount += zero_if_absent(
                totals_get(tree->profile, call_node_total(tree, node), query->metric));
            end = tree->visits[visit].end;
        }
    }
    for (enum relation relation = 0; relation < RELATION_COUNT; relation++) {
        number_map_free(&finder.rows[relation]);
        VEC_FREE(&finder.tallies[relation]);
    }
    free(lined_callers);
    number_map_free(&taken);
    VEC_FREE(&visits);
    calls_sort(&finder.calls, tree->profile, query->metric, false);
    return finder.calls;
}

struct call_order {
    const struct profile *profile;
    uint32_t metric;
    double sign;
};

static double rank_of(const struct related_call *call, const struct call_order *order)
{
    return fmax(order->sign * totals_get(order->profile, call->total, order->metric), -INFINITY);
}

ORDER(heaviest_first, struct related_call, COMPARE(rank_of(b, context), rank_of(a, context)),
      RISING(place.frame.function), RISING(place.frame.line), RISING(place.location))

void calls_sort(struct calls *calls, const struct profile *profile, uint32_t metric,
                bool is_ascending)
{
    const struct call_order order = {profile, metric, is_ascending ? -1 : 1};
    for (enum relation relation = 0; relation < RELATION_COUNT; relation++)
        VEC_SORT(&calls->lists[relation], heaviest_first, &order);
}

void calls_free(struct calls *calls)
{
    for (enum relation relation = 0; relation < RELATION_COUNT; relation++)
        VEC_FREE(&calls->lists[relation]);
    arena_free(&calls->arena);
}

/* Whether each frame of a stack has its own value of the key. */
static bool is_of_frame(enum group_key key)
{
    return key == BY_FUNCTION || key == BY_SOURCE_LINE || key == BY_SOURCE_FILE || key == BY_MODULE;
}

bool grouping_has_totals(const struct grouping *grouping)
{
    for (uint32_t i = 0; i < grouping->count; i++)
        if (group_keys[grouping->keys[i]].is_code && !is_of_frame(grouping->keys[i]))
            return false;
    return true;
}

static void add_totals(struct table *table, const struct call_tree *tree)
{
    index_list ends = {0};
    const struct cost *group = &(struct cost){0};
    /* By function, counted from 1, where that alone makes a row. */
    uint32_t *rows =
        table->query.grouping.count == 1 && table->query.grouping.keys[0] == BY_FUNCTION
            ? alloc_zeroed(tree->function_count, sizeof *rows)
            : NULL;
    for (uint32_t visit = 1;
         visit < tree->nodes.count &&
         pace_goes_on(tree->profile, "Adding up callees", visit, tree->nodes.count);
         visit++) {
        const uint32_t ahead = tree->visits[MIN(visit + LOOK_AHEAD, tree->nodes.count - 1)].node;
        __builtin_prefetch(&tree->nodes.at[ahead]);
        __builtin_prefetch(call_node_total(tree, ahead));
        const uint32_t index = tree->visits[visit].node;
        const uint32_t parent = tree->nodes.at[index].parent;
        const struct call_code *code = call_node_code(tree, index);
        if (tree->groups.count && !parent) {
            group = &tree->groups.at[number_map_get(&tree->group_of_node, index) - 1];
            continue;
        }
        table->has_calls |= parent != 0;
        const uint32_t known = rows ? rows[code->frame.function] : 0;
        const uint32_t at =
            known ? known - 1
                  : table_open_row(table, &(struct cost){{code->frame, code->location},
                                                         .sample = group->sample,
                                                         .track = group->track,
                                                         .task = group->task,
                                                         .launch = group->launch});
        if (rows && code->frame.function)
            rows[code->frame.function] = at + 1;
        while (ends.count <= at)
            VEC_PUSH(&ends, 0);
        if (visit < ends.at[at])
            continue;
        struct row *row = &table->rows.at[at];
        if (!row->total)
            row->total = totals_new(&table->arena, table->profile);
        totals_merge(table->profile, row->total, call_node_total(tree, index));
        row->is_total_estimated |= table->is_estimated && code->is_in_kernel;
        ends.at[at] = tree->visits[visit].end;
    }
    VEC_FREE(&ends);
    free(rows);
}

void table_add_totals(struct profile *profile, struct table *table)
{
    const struct query *query = &table->query;
    const uint32_t count = table->rows.count;
    struct grouping apart = {0};
    for (uint32_t i = 0; i < query->grouping.count; i++)
        if (!is_of_frame(query->grouping.keys[i]))
            apart.keys[apart.count++] = query->grouping.keys[i];
    if (apart.count == query->grouping.count) {
        for (uint32_t i = 0; i < count; i++)
            table->rows.at[i].total = table->rows.at[i].totals;
    } else if (apart.count) {
        struct call_tree *tree = call_tree_build_by_line(profile, &query->scope, &apart);
        add_totals(table, tree);
        call_tree_free(tree);
    } else {
        const struct call_tree *tree = call_tree_borrow_by_line(profile, &query->scope);
        add_totals(table, tree);
        cache_give_back(profile, tree);
    }
    for (uint32_t i = count; i < table->rows.count; i++)
        table->rows.at[i].has_no_self = true;
}
