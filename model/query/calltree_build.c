#include "model/query/calltree.h"

#include "model/query/cache.h"
#include "model/query/filter.h"
#include "model/query/pace.h"

/* Room that is only reserved costs nothing, and growing into it copies nothing. */
#define RESERVED_SLOTS ((size_t)1 << 23)

enum {
    LOOK_AHEAD = 16
};

struct tree_builder {
    struct call_tree *tree;
    const struct scope *scope;
    const struct grouping *apart; /* NULL for a tree by function */
    struct number_map children;
    struct number_map line_rows;
    struct number_map group_nodes;
    uint32_t *stack_nodes;                 /* by stack: its node, once known */
    struct number_map grouped_stack_nodes; /* the same by group and stack */
    index_list pending;
    VEC(const struct sample *) waiting; /* of CPU code, and added together at the end */
    VEC(struct walk) frames;
    VEC(double) self;
};

/* A frame on its way into the tree. */
struct arrival {
    const struct call_code *code;
    uint32_t row;            /* of that code; 0 if it has none yet */
    const struct walk *walk; /* needed only if it has no function, or the tree is by line */
};

static inline uint32_t add_node(struct tree_builder *builder, uint32_t parent,
                                struct arrival arrival)
{
    struct call_tree *tree = builder->tree;
    const uint32_t width = tree->profile->slot_count;
    VEC_RESERVE(&builder->self, width);
    for (uint32_t i = 0; i < width; i++)
        builder->self.at[builder->self.count + i] = NAN;
    builder->self.count += width;
    uint32_t *namesake = &tree->last_nodes[arrival.code->frame.function];
    const uint32_t code = arrival.row ? arrival.row : VEC_PUSH(&tree->codes, *arrival.code);
    VEC_RESERVE(&tree->nodes, 1);
    const uint32_t index = tree->nodes.count++;
    struct call_node *node = &tree->nodes.at[index];
    node->parent = parent;
    node->first_child = 0;
    node->next_sibling = tree->nodes.at[parent].first_child;
    node->namesake = *namesake;
    node->code = code;
    return *namesake = tree->nodes.at[parent].first_child = index;
}

static inline bool is_alike(const struct tree_builder *builder, const struct call_code *a,
                            const struct call_code *b)
{
    return a->frame.function == b->frame.function &&
           (!builder->apart || (a->frame.line == b->frame.line && a->frame.file == b->frame.file &&
                                a->is_same_call == b->is_same_call));
}

__attribute__((always_inline)) static inline uint32_t
child_node(struct tree_builder *builder, uint32_t parent, struct arrival arrival)
{
    const struct call_tree *tree = builder->tree;
    const struct frame frame = arrival.code->frame;
    /* Most nodes have one callee, made straight after them; it is found without the table. */
    if (frame.function && parent + 1 == tree->nodes.count)
        return add_node(builder, parent, arrival);
    if (frame.function && tree->nodes.at[parent + 1].parent == parent &&
        is_alike(builder, call_node_code(tree, parent + 1), arrival.code))
        return parent + 1;
    uint64_t key = pair_key(parent, frame.function);
    if (!frame.function || builder->apart) {
        const uint64_t parts[] = {
            pair_key(parent, arrival.code->is_same_call),
            cost_id(tree->profile, &(struct cost){*arrival.walk}, BY_FUNCTION),
            builder->apart ? pair_key(frame.file, frame.line) : 0};
        key = hash_bytes(parts, sizeof parts);
    }
    uint32_t *index = number_map_slot(&builder->children, key);
    if (!*index)
        *index = add_node(builder, parent, arrival);
    return *index;
}

/* Descends from `node` through the frames of `walk`, outermost first. */
static uint32_t descend(struct tree_builder *builder, uint32_t node, struct walk walk)
{
    builder->frames.count = 0;
    do
        VEC_PUSH(&builder->frames, walk);
    while (walk_up(builder->tree->profile, builder->scope, &walk));
    for (uint32_t i = builder->frames.count; i-- > 0;) {
        const struct walk *frame = &builder->frames.at[i];
        const bool is_same_call = i + 1 < builder->frames.count &&
                                  frame[1].location == frame->location && frame[1].depth != 0 &&
                                  frame[1].frame.function == frame->frame.function;
        const struct call_code code = {frame->frame, frame->location, .is_same_call = is_same_call};
        if (!is_same_call || builder->apart)
            node = child_node(builder, node, (struct arrival){&code, 0, frame});
    }
    return node;
}

static inline uint32_t descend_to_location(struct tree_builder *builder, uint32_t node,
                                           uint32_t location)
{
    const struct profile *profile = builder->tree->profile;
    const struct call_code *code = &builder->tree->codes.at[location];
    if (code->frame.function) {
        return child_node(
            builder, node,
            (struct arrival){code, location,
                             builder->apart ? &(struct walk){code->frame, location} : NULL});
    }
    const struct walk walk = walk_start(profile, builder->scope, location, 0, 0, 0);
    if (walk_is_folded(profile, builder->scope, &walk))
        return node;
    node = descend(builder, node, walk);
    if (builder->frames.count == 1 && location)
        builder->tree->codes.at[location] = (struct call_code){walk.frame, location};
    return node;
}

static inline uint32_t *known_node(struct tree_builder *builder, uint32_t root, uint32_t stack)
{
    return root ? number_map_slot(&builder->grouped_stack_nodes, pair_key(root, stack))
                : &builder->stack_nodes[stack];
}

/* Each stack is merged once, however many samples lie on or below it. */
static uint32_t stack_node(struct tree_builder *builder, uint32_t root, uint32_t stack)
{
    const struct profile *profile = builder->tree->profile;
    for (; stack && !*known_node(builder, root, stack); stack = profile->stacks.at[stack].parent)
        VEC_PUSH(&builder->pending, stack);
    uint32_t node = stack ? *known_node(builder, root, stack) - 1 : root;
    while (builder->pending.count) {
        stack = builder->pending.at[--builder->pending.count];
        node = descend_to_location(builder, node, profile->stacks.at[stack].location);
        *known_node(builder, root, stack) = node + 1;
    }
    return node;
}

static uint32_t group_node(struct tree_builder *builder, const struct cost *cost)
{
    struct call_tree *tree = builder->tree;
    if (!builder->apart || !builder->apart->count)
        return 0;
    uint64_t ids[GROUP_KEY_COUNT] = {0};
    for (uint32_t i = 0; i < builder->apart->count; i++)
        ids[i] = cost_id(tree->profile, cost, builder->apart->keys[i]);
    uint32_t *node = number_map_slot(&builder->group_nodes,
                                     hash_bytes(ids, builder->apart->count * sizeof *ids));
    if (!*node) {
        *node = add_node(builder, 0, (struct arrival){&(struct call_code){.task = 0}});
        *number_map_slot(&tree->group_of_node, *node) = VEC_PUSH(&tree->groups, *cost) + 1;
    }
    return *node;
}

static void add_to_line(struct tree_builder *builder, uint32_t node, const struct cost *cost)
{
    struct call_tree *tree = builder->tree;
    const uint32_t key[] = {node, cost->at.frame.file, cost->at.frame.line};
    uint32_t *row = number_map_slot(&builder->line_rows, hash_bytes(key, sizeof key));
    if (!*row) {
        uint32_t *first = number_map_slot(&tree->first_lines, node);
        const struct kernel_line_cost line = {cost_place(tree->profile, cost),
                                              totals_new(&tree->arena, tree->profile), *first};
        *row = *first = VEC_PUSH(&tree->lines, line) + 1;
    }
    cost_add(tree->profile, cost, tree->lines.at[*row - 1].totals);
}

/* Whether its frames are just those of its stack. */
static inline bool is_its_stack(const struct tree_builder *builder, const struct sample *sample)
{
    return sample && sample->stack && !sample->task && !sample->charged &&
           builder->scope->stack_mode != STACKS_USER_ONLY;
}

static uint32_t cost_node(struct tree_builder *builder, const struct cost *cost)
{
    struct call_tree *tree = builder->tree;
    const uint32_t root = group_node(builder, cost);
    if (is_its_stack(builder, cost->sample))
        return stack_node(builder, root, cost->sample->stack);
    struct walk inner = cost->at;
    const uint32_t base = stack_node(builder, root, walk_cut_outer_stack(&inner));
    const uint32_t node = descend(builder, base, inner);
    const uint32_t kernel = tree->profile->tasks.at[cost->task].function;
    for (uint32_t above = node; kernel && above != base; above = tree->nodes.at[above].parent) {
        const struct call_code *shared = call_node_code(tree, above);
        struct call_code own = *shared;
        own.is_in_kernel = tree->nodes.at[above].parent != base;
        if (own.frame.function == kernel || cost->at.kernel)
            own.task = cost->task;
        if (own.is_in_kernel == shared->is_in_kernel && own.task == shared->task)
            continue;
        if (tree->nodes.at[above].code < tree->profile->locations.count)
            tree->nodes.at[above].code = VEC_PUSH(&tree->codes, own);
        else
            tree->codes.at[tree->nodes.at[above].code] = own;
    }
    return node;
}

static void add_cost(void *context, const struct cost *cost)
{
    struct tree_builder *builder = context;
    const struct profile *profile = builder->tree->profile;
    if (is_its_stack(builder, cost->sample) && cost->scale == 1 &&
        !(builder->apart && builder->apart->count)) {
        VEC_PUSH(&builder->waiting, cost->sample);
        return;
    }
    const uint32_t node = cost_node(builder, cost);
    cost_add(profile, cost, &builder->self.at[(size_t)node * profile->slot_count]);
    if (!builder->apart && cost->at.kernel && cost->at.frame.line &&
        profile->locations.at[cost->at.location].meaning == LINE_EXACT)
        add_to_line(builder, node, cost);
}

/* Where the scope takes every sample as it is, to ask about each would double the work. */
static void add_costs(struct tree_builder *builder)
{
    const struct profile *profile = builder->tree->profile;
    const struct scope *scope = builder->scope;
    const struct grouping *apart = builder->apart ? builder->apart : &(struct grouping){0};
    if (profile->tasks.count > 1 || apart->count || scope->filter_count ||
        scope_needs_times(scope)) {
        costs_each_by(profile, scope, true, apart, add_cost, builder);
        return;
    }
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_STACK);
    VEC_RESERVE(&builder->waiting, rows.count);
    for (uint32_t i = 0; i < rows.count && pace_goes_on(profile, "Adding up", i, rows.count); i++) {
        if (is_its_stack(builder, &rows.at[i])) {
            VEC_PUSH(&builder->waiting, &rows.at[i]);
        } else {
            struct cost cost = sample_cost(profile, scope, &rows.at[i]);
            cost.scale = 1;
            add_cost(builder, &cost);
        }
    }
}

/* By stack: whether a waiting sample lies on or below it, and has a frame that `through` takes. */
static bool *find_needed_stacks(const struct tree_builder *builder, const struct filter *through)
{
    const struct profile *profile = builder->tree->profile;
    const struct stack *stacks = profile->stacks.at;
    bool *is_needed = alloc_zeroed(profile->stacks.count, sizeof *is_needed);
    bool *has_frame = through ? stacks_having(profile, builder->scope, through) : NULL;
    for (uint32_t i = 0; i < builder->waiting.count; i++) {
        const uint32_t stack = builder->waiting.at[i]->stack;
        is_needed[stack] = !has_frame || has_frame[stack];
    }
    for (uint32_t i = profile->stacks.count; i-- > 1;)
        is_needed[stacks[i].parent] |= is_needed[i];
    free(has_frame);
    return is_needed;
}

/* In the order of the stacks, in which a callee mostly comes straight after its caller. */
static void add_waiting(struct tree_builder *builder, const struct filter *through)
{
    const struct profile *profile = builder->tree->profile;
    const struct stack *stacks = profile->stacks.at;
    const uint32_t count = profile->stacks.count;
    const size_t width = profile->slot_count;
    uint32_t *nodes = builder->stack_nodes;
    bool *is_needed = find_needed_stacks(builder, through);
    nodes[0] = 1;
    for (uint32_t i = 1; i < count && pace_goes_on(profile, "Merging stacks", i, count); i++) {
        const struct stack far = stacks[MIN(i + 2 * LOOK_AHEAD, count - 1)];
        __builtin_prefetch(&nodes[far.parent]);
        __builtin_prefetch(&builder->tree->codes.at[far.location]);
        const struct stack ahead = stacks[MIN(i + LOOK_AHEAD, count - 1)];
        const uint32_t function = builder->tree->codes.at[ahead.location].frame.function;
        if (!builder->apart && nodes[ahead.parent])
            number_map_prefetch(&builder->children, pair_key(nodes[ahead.parent] - 1, function));
        __builtin_prefetch(&builder->tree->nodes.at[MAX(nodes[ahead.parent], 1) - 1]);
        __builtin_prefetch(&builder->tree->nodes.at[nodes[ahead.parent]].code);
        if (is_needed[i] && !nodes[i])
            nodes[i] =
                descend_to_location(builder, nodes[stacks[i].parent] - 1, stacks[i].location) + 1;
    }
    free(is_needed);
    const struct sample **samples = builder->waiting.at;
    for (uint32_t i = 0, end = builder->waiting.count; i < end; i++) {
        __builtin_prefetch(&nodes[samples[MIN(i + 2 * LOOK_AHEAD, end - 1)]->stack]);
        __builtin_prefetch(
            &builder->self
                 .at[(MAX(nodes[samples[MIN(i + LOOK_AHEAD, end - 1)]->stack], 1) - 1) * width]);
        const uint32_t node = MAX(nodes[samples[i]->stack], 1) - 1;
        totals_add(profile, &builder->self.at[node * width], samples[i]->values, 1);
    }
}

static struct call_tree *build(const struct profile *profile, const struct scope *scope,
                               const struct grouping *apart, const struct filter *through)
{
    struct call_tree *tree = alloc_zeroed(1, sizeof *tree);
    tree->profile = profile;
    tree->is_estimated =
        query_estimates_time(profile, &(struct query){.grouping = {{BY_FUNCTION}, 1}});
    struct tree_builder builder = {tree, scope, apart};
    builder.stack_nodes = alloc_zeroed(profile->stacks.count, sizeof *builder.stack_nodes);
    tree->codes.count = profile->locations.count;
    tree->codes.capacity = tree->codes.count + tree->codes.count / 2 + 1;
    tree->codes.at = alloc_zeroed(tree->codes.capacity, sizeof *tree->codes.at);
    tree->function_count = profile->functions.count;
    tree->last_nodes = alloc_zeroed(tree->function_count, sizeof *tree->last_nodes);
    VEC_RESERVE(&tree->nodes, profile->stacks.count);
    VEC_RESERVE(&builder.self,
                MIN((size_t)profile->stacks.count * profile->slot_count, RESERVED_SLOTS));
    add_node(&builder, 0, (struct arrival){&(struct call_code){.task = 0}});
    add_costs(&builder);
    if (builder.waiting.count)
        add_waiting(&builder, through);
    VEC_FREE(&builder.waiting);
    number_map_free(&builder.children);
    number_map_free(&builder.line_rows);
    number_map_free(&builder.group_nodes);
    number_map_free(&builder.grouped_stack_nodes);
    VEC_FREE(&builder.pending);
    VEC_FREE(&builder.frames);
    free(builder.stack_nodes);

    const size_t width = profile->slot_count;
    tree->self = builder.self.at;
    tree->inclusive = alloc_resize(NULL, builder.self.count, sizeof *tree->inclusive);
    memcpy(tree->inclusive, tree->self, builder.self.count * sizeof *tree->self);
    const struct call_node *nodes = tree->nodes.at;
    for (uint32_t i = tree->nodes.count; i-- > 1;) {
        __builtin_prefetch(&nodes[i - MIN(i, 4 * LOOK_AHEAD)]);
        __builtin_prefetch(&tree->inclusive[nodes[i - MIN(i, 2 * LOOK_AHEAD)].parent * width]);
        totals_merge(profile, &tree->inclusive[nodes[i].parent * width],
                     &tree->inclusive[i * width]);
    }
    return tree;
}

struct call_tree *call_tree_build(const struct profile *profile, const struct scope *scope)
{
    return build(profile, scope, NULL, NULL);
}

static struct call_tree *list_visits(struct call_tree *tree)
{
    const uint32_t count = tree->nodes.count;
    /* First how many lie below each node, then where its next child goes. */
    uint32_t *marks = alloc_zeroed(count, sizeof *marks);
    for (uint32_t i = count; i-- > 1;)
        marks[tree->nodes.at[i].parent] += marks[i] + 1;
    tree->visits = alloc_zeroed(count, sizeof *tree->visits);
    tree->visit_of = alloc_zeroed(count, sizeof *tree->visit_of);
    tree->visits[0].end = count;
    marks[0] = 1;
    for (uint32_t i = 1; i < count; i++) {
        uint32_t *next = &marks[tree->nodes.at[i].parent];
        const uint32_t place = *next;
        *next += marks[i] + 1;
        tree->visits[place] = (struct call_visit){i, *next};
        tree->visit_of[i] = place;
        marks[i] = place + 1;
    }
    free(marks);
    return tree;
}

struct call_tree *call_tree_build_by_line(const struct profile *profile, const struct scope *scope,
                                          const struct grouping *apart)
{
    return list_visits(build(profile, scope, apart, NULL));
}

struct call_tree *call_tree_build_through(const struct profile *profile, const struct scope *scope,
                                          const struct filter *filter)
{
    return list_visits(build(profile, scope, &(struct grouping){0}, filter));
}

struct tree_request {
    const struct profile *profile;
    const struct scope *scope;
};

static void *make_tree(const void *wanted)
{
    const struct tree_request *request = wanted;
    return call_tree_build_by_line(request->profile, request->scope, &(struct grouping){0});
}

static void release_tree(void *tree)
{
    call_tree_free(tree);
}

const struct call_tree *call_tree_borrow_by_line(struct profile *profile, const struct scope *scope)
{
    static const struct cached_kind trees = {make_tree, release_tree};
    return cache_borrow(profile, &trees, scope, "", 0, &(struct tree_request){profile, scope});
}
