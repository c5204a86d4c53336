/* What a call tree is asked. */
#include "model/query/calltree.h"

#include "model/query/filter.h"

static struct table *new_table(const struct call_tree *tree, uint32_t node)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    table->profile = tree->profile;
    table->query.grouping = (struct grouping){{BY_FUNCTION}, 1};
    table->sum = &tree->inclusive[(size_t)node * tree->profile->slot_count];
    table->has_stacks = true;
    table->is_estimated = tree->is_estimated;
    return table;
}

struct cost call_node_cost(const struct call_tree *tree, uint32_t node)
{
    const struct call_code *call = call_node_code(tree, node);
    return (struct cost){{call->frame, call->location}, .task = call->task};
}

struct place call_node_place(const struct call_tree *tree, uint32_t node)
{
    const struct cost cost = call_node_cost(tree, node);
    const uint32_t function = cost.at.frame.function;
    const bool is_kernel = tree->profile->tasks.at[cost.task].function == function;
    return (struct place){
        {function}, cost_place(tree->profile, &cost).module, .task = is_kernel ? cost.task : 0};
}

index_list call_tree_find(const struct call_tree *tree, const struct filter *filter)
{
    index_list found = {0};
    struct scope scope = {0};
    if (filter)
        scope_add_filter(&scope, *filter);
    struct sieve sieve = {tree->profile, &scope};
    const bool is_of_function = filter && filter->key == BY_FUNCTION;
    for (uint32_t function = 0; function < tree->function_count && is_of_function; function++) {
        for (uint32_t i = tree->last_nodes[function]; i; i = tree->nodes.at[i].namesake) {
            const struct cost cost = call_node_cost(tree, i);
            if (sieve_matches(&sieve, 0, &cost))
                VEC_PUSH(&found, i);
            else if (function) /* only those with no name differ, by their modules */
                break;
        }
    }
    for (uint32_t i = 1; i < tree->nodes.count && !is_of_function; i++) {
        const struct cost cost = call_node_cost(tree, i);
        if (!filter || sieve_matches(&sieve, 0, &cost))
            VEC_PUSH(&found, i);
    }
    sieve_free(&sieve);
    return found;
}

ORDER(in_order, uint32_t, COMPARE(*a, *b))

index_list call_tree_find_visits(const struct call_tree *tree, const struct filter *filter,
                                 struct frame line)
{
    index_list found = call_tree_find(tree, filter);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < found.count; i++) {
        const struct frame frame = call_node_code(tree, found.at[i])->frame;
        if (!line.line || (frame.line == line.line && frame.file == line.file))
            found.at[kept++] = tree->visit_of[found.at[i]];
    }
    found.count = kept;
    VEC_SORT(&found, in_order, NULL);
    return found;
}

double *call_tree_total_through(const struct call_tree *tree, const struct filter *filter,
                                struct arena *arena)
{
    double *total = totals_new(arena, tree->profile);
    bool *is_counted = alloc_zeroed(tree->nodes.count, sizeof *is_counted);
    struct sieve sieve = {tree->profile, &(struct scope){.filters = {*filter}, .filter_count = 1}};
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct cost cost = call_node_cost(tree, i);
        is_counted[i] = is_counted[tree->nodes.at[i].parent];
        if (!is_counted[i] && sieve_matches(&sieve, 0, &cost)) {
            totals_merge(tree->profile, total, call_node_total(tree, i));
            is_counted[i] = true;
        }
    }
    sieve_free(&sieve);
    free(is_counted);
    return total;
}

static void add_row(struct table *table, const struct call_tree *tree, uint32_t index)
{
    const size_t offset = (size_t)index * tree->profile->slot_count;
    VEC_PUSH(&table->rows, (struct row){call_node_place(tree, index), &tree->self[offset],
                                        &tree->inclusive[offset], .node = index,
                                        .is_exact = !call_node_code(tree, index)->is_in_kernel});
}

struct table *call_tree_children(const struct call_tree *tree, uint32_t node)
{
    struct table *table = new_table(tree, node);
    for (uint32_t i = tree->nodes.at[node].first_child; i; i = tree->nodes.at[i].next_sibling)
        add_row(table, tree, i);
    return table;
}

struct table *call_tree_lines(const struct call_tree *tree, uint32_t node)
{
    struct table *table = new_table(tree, node);
    table->query.grouping.keys[0] = BY_SOURCE_LINE;
    for (uint32_t i = number_map_get(&tree->first_lines, node); i; i = tree->lines.at[i - 1].next)
        VEC_PUSH(&table->rows,
                 (struct row){tree->lines.at[i - 1].place, tree->lines.at[i - 1].totals});
    return table;
}

struct table *call_tree_stacks(const struct call_tree *tree)
{
    const size_t width = tree->profile->slot_count;
    struct table *table = new_table(tree, 0);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        size_t slot = 0;
        while (slot < width && isnan(tree->self[i * width + slot]))
            slot++;
        if (slot < width)
            add_row(table, tree, i);
    }
    return table;
}

void call_tree_free(struct call_tree *tree)
{
    if (!tree)
        return;
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->codes);
    free(tree->self);
    free(tree->inclusive);
    VEC_FREE(&tree->lines);
    number_map_free(&tree->first_lines);
    arena_free(&tree->arena);
    free(tree->visits);
    free(tree->visit_of);
    free(tree->last_nodes);
    VEC_FREE(&tree->groups);
    number_map_free(&tree->group_of_node);
    free(tree);
}
