#include "model/query/outline.h"

#include "model/compare/pairing.h"
#include "model/query/cache.h"
#include "model/query/calls.h"
#include "model/query/longest.h"
#include "model/query/pace.h"

bool node_has_cost(const struct node *node, enum side side)
{
    return node->rows[side] && !node->rows[side]->has_no_self;
}

enum side node_side(const struct node *node)
{
    return node->rows[AFTER] ? AFTER : BEFORE;
}

const struct place *node_place(const struct node *node)
{
    return &node->rows[node_side(node)]->place;
}

const double *node_totals(const struct node *node, enum side side)
{
    const struct row *row = node->rows[side];
    if (!row)
        return NULL;
    return row->inclusive ? row->inclusive : row->totals;
}

static double side_value(const struct outline *outline, const struct node *node, enum side side,
                         uint32_t metric)
{
    const struct profile_pair *pair = outline->pair;
    return node->rows[side] ? totals_get(pair->profiles[side], node_totals(node, side),
                                         pair_metric(pair, side, metric))
                            : NAN;
}

static double change_of(const struct outline *outline, const struct node *node, uint32_t metric)
{
    const bool is_summed = outline->pair->metrics.at[metric].combine == COMBINE_SUM;
    double amounts[SIDE_COUNT];
    for (enum side side = AFTER; side < SIDE_COUNT; side++)
        amounts[side] =
            !node_has_cost(node, side) && is_summed ? 0 : side_value(outline, node, side, metric);
    return amounts[AFTER] - amounts[BEFORE];
}

double node_value(const struct outline *outline, const struct node *node, uint32_t metric,
                  enum measure measure)
{
    const struct row *row = node->rows[AFTER];
    const struct spread *spread = row ? row->spread : NULL;
    switch (measure) {
    case MEASURE_SELF:
        return row ? totals_get(outline->pair->profiles[AFTER], row->totals, metric) : NAN;
    case MEASURE_INCLUSIVE:
        return side_value(outline, node, AFTER, metric);
    case MEASURE_TOTAL:
        return row ? totals_get(outline->pair->profiles[AFTER], row->total, metric) : NAN;
    case MEASURE_BEFORE:
        return side_value(outline, node, BEFORE, metric);
    case MEASURE_CHANGE:
        return change_of(outline, node, metric);
    case MEASURE_MINIMUM:
        return spread ? spread->minimum : NAN;
    case MEASURE_MEAN:
        return spread ? spread->mean : NAN;
    case MEASURE_MAXIMUM:
        return spread ? spread->maximum : NAN;
    }
    return NAN;
}

struct frame node_line(const struct outline *outline, const struct node *node)
{
    const struct frame frame = node_place(node)->frame;
    return node_side(node) == AFTER ? frame : pair_follow_line(outline->pair, frame);
}

void node_stable_key(struct text *text, const struct outline *outline, const struct node *node)
{
    place_stable_key(text, outline->pair->profiles[node_side(node)], node_place(node), node->key);
}

struct ranked_node {
    struct node *node;
    double amount;
    double weight; /* breaks ties */
    const char *name;
};

struct sorting {
    const struct outline *outline;
    uint32_t comparisons;
    bool is_cancelled;
};

static int by_order(const void *a, const void *b, void *context)
{
    struct sorting *sorting = context;
    if (++sorting->comparisons % PACE_STRIDE == 0)
        sorting->is_cancelled =
            !pace_report(sorting->outline->pair->profiles[AFTER], "Sorting", -1);
    if (sorting->is_cancelled)
        return 0;
    const struct order *order = &sorting->outline->order;
    const struct ranked_node *first = a;
    const struct ranked_node *second = b;
    int result = 0;
    if (!order->metric)
        result = strverscmp(second->name, first->name);
    else if (isnan(first->amount) != isnan(second->amount))
        return isnan(first->amount) ? 1 : -1;
    else
        result = COMPARE(second->amount, first->amount);
    if (result)
        return order->is_ascending ? -result : result;
    result = COMPARE(second->weight, first->weight);
    return result ? result : COMPARE(first->node->position, second->node->position);
}

static struct ranked_node rank_node(const struct outline *outline, struct node *node,
                                    struct arena *arena)
{
    const enum side side = node_side(node);
    const struct profile *profile = outline->pair->profiles[side];
    const double *totals = node_totals(node, side);
    struct ranked_node ranked = {
        node, node_value(outline, node, outline->order.metric, outline->order.measure),
        zero_if_absent(totals_get(profile, totals, totals_main_metric(profile, totals)))};
    /* Rows with no self cost come after all others, by their totals. */
    if (node->rows[side]->has_no_self)
        ranked.weight =
            -1 /
            (1 + zero_if_absent(totals_get(profile, node->rows[side]->total, profile->primary)));
    if (!outline->order.metric) {
        struct text label = {0};
        pair_label(outline->pair, &label, side, node_place(node), node->key);
        ranked.name = text_finish(&label, arena);
    }
    return ranked;
}

static void sort_branch(const struct outline *outline, struct branch *branch)
{
    struct arena arena = {0};
    struct ranked_node *ranked = alloc_zeroed(branch->children.count, sizeof *ranked);
    uint32_t count = 0;
    for (; count < branch->children.count &&
           pace_goes_on(outline->pair->profiles[AFTER], "Ranking rows", count,
                        branch->children.count);
         count++)
        ranked[count] = rank_node(outline, branch->children.at[count], &arena);
    /* Unlike qsort, it is safe with an order that changes, and then ends at once. */
    sort_nearly_sorted(ranked, count, sizeof *ranked, by_order, &(struct sorting){outline});
    for (uint32_t i = 0; i < count; i++)
        branch->children.at[i] = ranked[i].node;
    free(ranked);
    arena_free(&arena);
}

void outline_sort(struct outline *outline, struct order order)
{
    const struct order now = outline->order;
    if (order.metric == now.metric && order.measure == now.measure &&
        order.is_ascending == now.is_ascending)
        return;
    outline->order = order;
    for (uint32_t i = 0; i < outline->branches.count; i++)
        sort_branch(outline, outline->branches.at[i]);
}

static bool is_below(const struct node *node, enum group_key key)
{
    for (; node->parent; node = node->parent)
        if (node->key == key)
            return true;
    return false;
}

/* What a Bottom-up row opens into: the next key asked for, then what usually lies inside it. */
static bool next_key(const struct outline *outline, const struct node *node, enum group_key *key)
{
    if (node->depth < outline->grouping.count) {
        *key = outline->grouping.keys[node->depth];
        return true;
    }
    const bool is_on_gpu = node_place(node)->task != 0;
    if (node->key == BY_TASK)
        *key = is_on_gpu ? BY_LAUNCH : BY_FUNCTION;
    else if (node->key == BY_LAUNCH)
        *key = is_below(node, BY_TASK) ? BY_SOURCE_LINE : BY_TASK;
    else
        *key = is_on_gpu && !group_keys[node->key].is_code ? BY_TASK : BY_FUNCTION;
    return node->key == BY_FUNCTION || !is_below(node, *key);
}

bool outline_may_have_children(const struct outline *outline, const struct node *node)
{
    enum group_key key = BY_FUNCTION;
    if (node->branch)
        return node->branch->children.count > 0;
    if (outline->kind != OUTLINE_TOP_DOWN)
        return outline->kind == OUTLINE_BOTTOM_UP && next_key(outline, node, &key) &&
               (node_has_cost(node, AFTER) || node_has_cost(node, BEFORE));
    for (enum side side = AFTER; side < SIDE_COUNT && node->key != BY_SOURCE_LINE; side++)
        if (node->rows[side] && outline->trees[side]->nodes.at[node->rows[side]->node].first_child)
            return true;
    return false;
}

static uint64_t node_id(const struct outline *outline, const struct node *node, enum side side)
{
    return place_id(outline->pair->profiles[side], &node->rows[side]->place, node->key);
}

struct scope outline_node_scope(const struct outline *outline, const struct node *node,
                                enum side side)
{
    struct scope scope = outline->scope;
    for (; node->parent; node = outline->kind == OUTLINE_TOP_DOWN ? &outline->root : node->parent)
        if (!node->is_caller)
            scope_add_filter(
                &scope, (struct filter){node->key, MATCH_ID, .id = node_id(outline, node, side)});
    return scope;
}

static bool opens_into_callers(const struct outline *outline, const struct node *node)
{
    return outline->kind == OUTLINE_BOTTOM_UP && node->depth >= outline->grouping.count &&
           node->key == BY_FUNCTION;
}

static struct table *query_children(struct outline *outline, const struct node *node,
                                    enum side side, enum group_key key)
{
    if (outline->kind == OUTLINE_TOP_DOWN)
        return call_tree_children(outline->trees[side], node->parent ? node->rows[side]->node : 0);
    struct query query = {outline_node_scope(outline, node, side), {{key}, 1}};
    if (outline->kind == OUTLINE_FLAT)
        query.grouping = outline->grouping;
    if (node->parent && opens_into_callers(outline, node)) {
        presum_compare_stacks(outline->pair->profiles[side]);
        return table_of_callers(node->parent->branch->tables[side], node->rows[side], &query.scope);
    }
    if (outline->may_abridge && !node->parent)
        return table_of_longest(outline->pair->profiles[side], &query.scope);
    struct table *table = table_query(outline->pair->profiles[side], &query);
    if (outline->has_totals && !node->parent && side == AFTER)
        table_add_totals(outline->pair->profiles[side], table);
    return table;
}

static void add_child(struct outline *outline, struct node *parent, struct branch *branch,
                      enum group_key key, const struct row *after, const struct row *before)
{
    struct node *child = arena_alloc(&outline->arena, sizeof *child);
    *child = (struct node){
        .parent = parent,
        .depth = parent->depth + 1,
        .position = branch->children.count,
        .key = key,
        .is_caller = parent->parent && opens_into_callers(outline, parent),
        .rows = {[AFTER] = after, [BEFORE] = before},
    };
    VEC_PUSH(&branch->children, child);
}

static void add_children(struct outline *outline, struct node *node, struct branch *branch,
                         enum group_key key)
{
    const struct table *after = branch->tables[AFTER];
    const struct table *before = branch->tables[BEFORE];
    uint32_t *partners = after && before ? pair_rows(outline->pair, after, before) : NULL;
    bool *is_paired = alloc_zeroed(before ? before->rows.count + 1 : 1, sizeof *is_paired);
    for (uint32_t i = 0; after && i < after->rows.count &&
                         pace_goes_on(after->profile, "Listing rows", i, after->rows.count);
         i++) {
        const uint32_t partner = partners ? partners[i] : 0;
        is_paired[partner] = true;
        add_child(outline, node, branch, key, &after->rows.at[i],
                  partner ? &before->rows.at[partner - 1] : NULL);
    }
    for (uint32_t i = 0; before && i < before->rows.count; i++)
        if (!is_paired[i + 1])
            add_child(outline, node, branch, key, NULL, &before->rows.at[i]);
    free(is_paired);
    free(partners);
}

static void load_branch(struct outline *outline, struct node *node)
{
    enum group_key key = BY_FUNCTION;
    const bool has_children =
        (outline->kind == OUTLINE_TOP_DOWN && node->key != BY_SOURCE_LINE) ||
        ((outline->kind == OUTLINE_BOTTOM_UP || !node->parent) && next_key(outline, node, &key));
    node->branch = arena_alloc(&outline->arena, sizeof *node->branch);
    VEC_PUSH(&outline->branches, node->branch);
    for (enum side side = AFTER; has_children && side < SIDE_COUNT; side++)
        if (node->parent ? node->rows[side] != NULL : outline->pair->profiles[side] != NULL)
            node->branch->tables[side] = query_children(outline, node, side, key);
    add_children(outline, node, node->branch, key);
}

const node_list *outline_children(struct outline *outline, struct node *node)
{
    if (!node->branch) {
        load_branch(outline, node);
        sort_branch(outline, node->branch);
    }
    return &node->branch->children;
}

const node_list *outline_lines(struct outline *outline, struct node *node)
{
    static const node_list none = {0};
    if (outline->kind != OUTLINE_TOP_DOWN || node->key != BY_FUNCTION ||
        outline->pair->profiles[AFTER]->tasks.count < 2)
        return &none;
    if (!node->lines) {
        outline_children(outline, node);
        node->lines = arena_alloc(&outline->arena, sizeof *node->lines);
        VEC_PUSH(&outline->branches, node->lines);
        for (enum side side = AFTER; side < SIDE_COUNT; side++)
            if (node->rows[side])
                node->lines->tables[side] =
                    call_tree_lines(outline->trees[side], node->rows[side]->node);
        add_children(outline, node, node->lines, BY_SOURCE_LINE);
        sort_branch(outline, node->lines);
    }
    return &node->lines->children;
}

const double *outline_sum(const struct outline *outline, enum side side)
{
    const struct table *table = outline->root.branch->tables[side];
    return table ? table->sum : NULL;
}

uint32_t outline_main_metric(const struct outline *outline)
{
    return totals_main_metric(outline->pair->profiles[AFTER], outline_sum(outline, AFTER));
}

static void *make_outline(const void *request)
{
    struct outline *outline = alloc_zeroed(1, sizeof *outline);
    *outline = *(const struct outline *)request;
    struct profile *const *profiles = outline->pair->profiles;
    if (!outline->grouping.count)
        outline->grouping = grouping_default(profiles[AFTER]);
    for (enum side side = AFTER; outline->kind == OUTLINE_TOP_DOWN && side < SIDE_COUNT; side++)
        if (profiles[side])
            outline->trees[side] = call_tree_build(profiles[side], &outline->scope);
    load_branch(outline, &outline->root);
    outline_sort(outline, (struct order){outline_main_metric(outline), MEASURE_INCLUSIVE});
    return outline;
}

struct outline *outline_new(struct profile_pair *pair, enum outline_kind kind,
                            const struct scope *scope, const struct grouping *grouping)
{
    return make_outline(&(struct outline){pair, kind, *scope, *grouping});
}

struct outline *outline_new_with_totals(struct profile_pair *pair, const struct scope *scope,
                                        const struct grouping *grouping)
{
    return make_outline(&(struct outline){pair, OUTLINE_FLAT, *scope, *grouping, true});
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    for (uint32_t i = 0; i < outline->branches.count; i++) {
        table_free(outline->branches.at[i]->tables[AFTER]);
        table_free(outline->branches.at[i]->tables[BEFORE]);
        VEC_FREE(&outline->branches.at[i]->children);
    }
    call_tree_free(outline->trees[AFTER]);
    call_tree_free(outline->trees[BEFORE]);
    VEC_FREE(&outline->branches);
    arena_free(&outline->arena);
    free(outline);
}

static void release_outline(void *outline)
{
    outline_free(outline);
}

static struct outline *borrow(struct outline request)
{
    static const struct cached_kind outlines = {make_outline, release_outline, .grows = true};
    struct profile *profile = request.pair->profiles[AFTER];
    if (!request.grouping.count)
        request.grouping = grouping_default(profile);
    uint32_t details[GROUP_KEY_COUNT + 3] = {request.kind, profile->primary,
                                             request.has_totals + 2U * request.may_abridge};
    for (uint32_t i = 0; i < request.grouping.count; i++)
        details[i + 3] = request.grouping.keys[i] + 1;
    return cache_borrow(profile, &outlines, &request.scope, details, sizeof details, &request);
}

struct outline *outline_borrow(struct profile_pair *pair, enum outline_kind kind,
                               const struct scope *scope, const struct grouping *grouping)
{
    return borrow((struct outline){pair, kind, *scope, *grouping});
}

struct outline *outline_borrow_with_totals(struct profile_pair *pair, const struct scope *scope,
                                           const struct grouping *grouping)
{
    return borrow((struct outline){pair, OUTLINE_BOTTOM_UP, *scope, *grouping, true});
}

struct outline *outline_borrow_abridged(struct profile_pair *pair, const struct scope *scope,
                                        const struct grouping *grouping)
{
    return borrow(
        (struct outline){pair, OUTLINE_BOTTOM_UP, *scope, *grouping,
                         .may_abridge = grouping->keys[0] == BY_LAUNCH && !pair_compares(pair)});
}

uint32_t outline_left_out(const struct outline *outline)
{
    return outline->root.branch->tables[AFTER]->left_out;
}

void outline_give_back(const struct outline *outline)
{
    cache_give_back(outline->pair->profiles[AFTER], outline);
}
