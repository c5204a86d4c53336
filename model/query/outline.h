/* A tree of rows that opens on demand. Bottom-up, Top-down, the reports and the comparison are all
 * outlines; in a comparison each node pairs a row of BEFORE with one of AFTER. */
#ifndef HOTPANE_MODEL_QUERY_OUTLINE_H
#define HOTPANE_MODEL_QUERY_OUTLINE_H

#include "model/compare/profile_pair.h"
#include "model/query/calltree.h"

enum outline_kind {
    OUTLINE_FLAT,      /* one level, by all keys at once */
    OUTLINE_BOTTOM_UP, /* a level for each key, then launches or callers */
    OUTLINE_TOP_DOWN,
};

/* Which figure of a metric. */
enum measure {
    MEASURE_SELF,
    MEASURE_INCLUSIVE,
    MEASURE_TOTAL,  /* with its callees, in an outline that has totals */
    MEASURE_BEFORE, /* inclusive in a call tree, like the change */
    MEASURE_CHANGE,
    MEASURE_MINIMUM, /* this and the next two: the primary metric over ranks or threads */
    MEASURE_MEAN,
    MEASURE_MAXIMUM,
};

struct order {
    uint32_t metric; /* none sorts by name */
    enum measure measure;
    bool is_ascending;
};

struct node {
    struct node *parent;
    uint32_t depth;    /* 0 for the root, which is no row */
    uint32_t position; /* among its siblings before sorting */
    enum group_key key;
    bool is_caller;

    const struct row *rows[SIDE_COUNT]; /* NULL on a side that lacks it */
    struct branch *branch;              /* NULL until its children are asked for */
    struct branch *lines;               /* the same for outline_lines */
};

typedef VEC(struct node *) node_list;

struct branch {
    struct table *tables[SIDE_COUNT];
    node_list children;
};

struct outline {
    struct profile_pair *pair;
    enum outline_kind kind;
    struct scope scope;
    struct grouping grouping;
    bool has_totals;
    bool may_abridge; /* its first level, with table_of_longest */
    struct order order;
    struct node root;
    struct call_tree *trees[SIDE_COUNT];
    VEC(struct branch *) branches;
    struct arena arena;
};

/* Sorted by the main metric, heaviest first. The scope's texts must outlive it. */
struct outline *outline_new(struct profile_pair *pair, enum outline_kind kind,
                            const struct scope *scope, const struct grouping *grouping);
void outline_free(struct outline *outline);
/* The same from the cache, in the order that its last borrower chose. The scope's texts must
 * outlive the pair. */
struct outline *outline_borrow(struct profile_pair *pair, enum outline_kind kind,
                               const struct scope *scope, const struct grouping *grouping);
/* A Bottom-up outline whose first level may leave launches out. It must keep its first order. */
struct outline *outline_borrow_abridged(struct profile_pair *pair, const struct scope *scope,
                                        const struct grouping *grouping);
/* How many it leaves out. */
uint32_t outline_left_out(const struct outline *outline);
/* These two give the first level's rows their `total`, and add those that have no self cost. */
struct outline *outline_new_with_totals(struct profile_pair *pair, const struct scope *scope,
                                        const struct grouping *grouping);
struct outline *outline_borrow_with_totals(struct profile_pair *pair, const struct scope *scope,
                                           const struct grouping *grouping);
void outline_give_back(const struct outline *outline);
void outline_sort(struct outline *outline, struct order order);

const node_list *outline_children(struct outline *outline, struct node *node);
/* In a call tree, the lines of GPU code that a node's self cost lies on. They have no children. */
const node_list *outline_lines(struct outline *outline, struct node *node);
/* False only if it is known to have none. */
bool outline_may_have_children(const struct outline *outline, const struct node *node);
/* The totals of all rows; NULL for a side that is not there. */
const double *outline_sum(const struct outline *outline, enum side side);
uint32_t outline_main_metric(const struct outline *outline);
/* The scope that takes just the costs of this node's group, callers aside. */
struct scope outline_node_scope(const struct outline *outline, const struct node *node,
                                enum side side);

/* In a call tree, the heaviest node of AFTER that passes the filter; with `from`, the next lighter
 * or heavier (`step` 1 or -1). NULL if there is none. */
struct node *outline_find_call(struct outline *outline, const struct filter *filter,
                               const struct node *from, int step);

/* Whether that side has the row, with cost of its own. */
bool node_has_cost(const struct node *node, enum side side);
/* AFTER, unless the row is gone. */
enum side node_side(const struct node *node);
const struct place *node_place(const struct node *node);
/* The totals that a row is judged by: inclusive in a call tree. NULL if that side lacks the row. */
const double *node_totals(const struct node *node, enum side side);
/* NAN if absent. In a change, a side that lacks the row counts as 0 if the metric is summed. */
double node_value(const struct outline *outline, const struct node *node, uint32_t metric,
                  enum measure measure);
/* The node's file and line in AFTER; none for a line that is gone. */
struct frame node_line(const struct outline *outline, const struct node *node);
void node_stable_key(struct text *text, const struct outline *outline, const struct node *node);

#endif
