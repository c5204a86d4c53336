/* All stacks merged from the roots down: by function, or by function and line. */
#ifndef HOTPANE_MODEL_QUERY_CALLTREE_H
#define HOTPANE_MODEL_QUERY_CALLTREE_H

#include "model/query/table.h"

/* The code that a node stands for. Millions of nodes may share a few thousand. */
struct call_code {
    struct frame frame; /* its line holds only in a tree by line */
    uint32_t location;  /* of one of its frames */
    uint32_t task;      /* if the node is a kernel, or lies in one */
    bool is_in_kernel;
    bool is_same_call; /* an inlined frame that the result gives a line, but no name of its own */
};

struct call_node {
    uint32_t parent; /* has a lower index; node 0 is above the roots */
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t namesake; /* the node before it with the same function */
    uint32_t code;
};

/* The self cost of a node on one measured line of GPU code. */
struct kernel_line_cost {
    struct place place;
    double *totals;
    uint32_t next; /* of the same node, from 1 */
};

/* A node's place in an order in which all that lies below it comes straight after it. */
struct call_visit {
    uint32_t node;
    uint32_t end; /* of those that lie below it */
};

struct call_tree {
    const struct profile *profile;
    VEC(struct call_node) nodes;
    /* The first are by location: once known, its frame if it has just one. */
    VEC(struct call_code) codes;
    uint32_t *last_nodes; /* by function */
    uint32_t function_count;
    bool is_estimated;
    double *self; /* a row of totals for each node */
    double *inclusive;

    /* By function. */
    VEC(struct kernel_line_cost) lines;
    struct number_map first_lines; /* by node, from 1 */
    struct arena arena;

    /* By line. To count recursion once, go through the visits, and let each sum pass over those
     * before the `end` of the last that it took. */
    struct call_visit *visits;
    uint32_t *visit_of;      /* by node */
    VEC(struct cost) groups; /* one cost of each; their nodes are the children of node 0 */
    struct number_map group_of_node;
};

struct call_tree *call_tree_build(const struct profile *profile, const struct scope *scope);
/* The costs that differ in a key of `apart` hang under different nodes, which are no frames. */
struct call_tree *call_tree_build_by_line(const struct profile *profile, const struct scope *scope,
                                          const struct grouping *apart);
/* With nothing apart. The cost of a stack in which the filter takes no frame may be node 0's own.
 */
struct call_tree *call_tree_build_through(const struct profile *profile, const struct scope *scope,
                                          const struct filter *filter);
/* A tree by line with nothing apart, from the cache. Return it with cache_give_back. */
const struct call_tree *call_tree_borrow_by_line(struct profile *profile,
                                                 const struct scope *scope);

/* The callees of `node`, with their self and inclusive totals. The tree must outlive the table. */
struct table *call_tree_children(const struct call_tree *tree, uint32_t node);
/* The same for the lines of its self cost, if it is GPU code. */
struct table *call_tree_lines(const struct call_tree *tree, uint32_t node);
/* The nodes that have cost of their own: one row for each distinct stack. */
struct table *call_tree_stacks(const struct call_tree *tree);
/* Stands for the node's frame where a filter or a key looks at it. */
struct cost call_node_cost(const struct call_tree *tree, uint32_t node);
struct place call_node_place(const struct call_tree *tree, uint32_t node);
/* The nodes whose frames pass the filter, which may be NULL, in no order. Free it. */
index_list call_tree_find(const struct call_tree *tree, const struct filter *filter);
/* The same as visits, in order; only those on `line` if it has one. */
index_list call_tree_find_visits(const struct call_tree *tree, const struct filter *filter,
                                 struct frame line);
/* The totals of the stacks in which some frame passes the filter, each counted once. */
double *call_tree_total_through(const struct call_tree *tree, const struct filter *filter,
                                struct arena *arena);
void call_tree_free(struct call_tree *tree);

static inline const struct call_code *call_node_code(const struct call_tree *tree, uint32_t node)
{
    return &tree->codes.at[tree->nodes.at[node].code];
}

static inline const double *call_node_total(const struct call_tree *tree, uint32_t node)
{
    return &tree->inclusive[(size_t)node * tree->profile->slot_count];
}

#endif
