/* Costs grouped into rows. */
#ifndef HOTPANE_MODEL_QUERY_TABLE_H
#define HOTPANE_MODEL_QUERY_TABLE_H

#include "model/query/place.h"
#include "model/query/totals.h"

enum {
    HEAVIEST_STACK_COUNT = 3
};

/* A row's primary metric over the ranks or threads. One that has cost, but none in this row, counts
 * as 0. */
struct spread {
    double minimum;
    double mean;
    double maximum;
    uint32_t slowest; /* a run, or a thread */
};

struct heavy_stack {
    struct walk walk;
    double amount;
    double share; /* of its row */
};

struct row {
    struct place place;
    double *totals;
    const double *inclusive;    /* with its callees; only in a call tree */
    double *total;              /* the same, after table_add_totals */
    struct spread *spread;      /* with several ranks, or after table_spread_over_threads */
    struct heavy_stack *stacks; /* after table_row_stacks; unused ones have amount 0 */
    uint64_t id;
    uint32_t node;     /* in a call tree */
    uint32_t climbers; /* in a table of callers: the head of the list that reached it, from 1 */
    bool is_exact; /* though its table is estimated: it has whole kernels in its inclusive time */
    bool is_total_estimated;
    bool has_no_self; /* it is there only for its `total` */
};

struct query {
    struct scope scope;
    struct grouping grouping;
};

/* The costs of one function that have one stack, on their way up that stack. */
struct climber {
    struct walk start;
    struct walk at;
    uint32_t next; /* in its row's list, from 1 */
    uint32_t track;
    uint32_t task;
    uint32_t launch;
    double *totals;
};

struct table {
    const struct profile *profile;
    struct query query;
    VEC(struct row) rows; /* in no order until sorted */
    double *sum;
    bool is_estimated; /* see query_estimates_time */
    bool has_stacks;
    bool has_calls;           /* after table_add_totals: some frame has a caller */
    uint32_t left_out;        /* launches that are in `sum`, but have no row */
    uint32_t rank_count;      /* in scope; 0 unless rows have a spread over them */
    uint32_t thread_count;    /* the same for threads */
    struct climber *climbers; /* shared by all tables of one function's callers */
    bool owns_climbers;
    struct arena arena;
    struct number_map ids;
};

struct table *table_query(const struct profile *profile, const struct query *query);
struct table *table_by(const struct profile *profile, const struct scope *scope,
                       enum group_key key);
/* Rows for these launches alone, which are in order. Its sum is that of the whole scope. */
struct table *table_of_launches(const struct profile *profile, const struct scope *scope,
                                const index_list *launches);
/* The callers of a row's function. `scope` takes just that row's costs, and serves only if the row
 * is no caller itself. Ask once for each row; `table` must outlive the result. */
struct table *table_of_callers(const struct table *table, const struct row *row,
                               const struct scope *scope);
/* The row that a cost went into, counted from 1, until the rows are sorted; 0 if none. */
uint32_t table_row_of(const struct table *table, const struct cost *cost);
/* The index of the row for a cost, which is added, empty, if it is not there. */
uint32_t table_open_row(struct table *table, const struct cost *cost);
/* The row like one of another table with the same keys; NULL if there is none. */
const struct row *table_row_like(const struct table *table, const struct row *row);
/* The row's `stacks`, or NULL if it has none. As a rule it finds those of all rows at once, so call
 * it before sorting the rows themselves. */
const struct heavy_stack *table_row_stacks(struct profile *profile, struct table *table,
                                           const struct row *row);
/* For one run of several threads and no GPU; otherwise it does nothing. It reads every sample, so
 * it is for the rows that are shown. Call it before sorting them. */
void table_spread_over_threads(struct table *table);
/* The number of the slowest rank, or the id of the slowest thread. */
double spread_slowest(const struct table *table, const struct spread *spread);
/* For table_of_callers. */
void table_find_climbed_stacks(struct table *table);

/* Heaviest first; rows without the metric last. */
void table_sort(struct table *table, uint32_t metric);
void table_sort_as(struct table *table, uint32_t metric, bool is_ascending);
/* The runs that have cost and pass the scope's filters on rank. */
uint32_t table_count_ranks(const struct profile *profile, const struct scope *scope);
void table_free(struct table *table);

/* What ranks this table: the primary metric, or the first summed one that its rows have. */
uint32_t totals_main_metric(const struct profile *profile, const double *sum);
/* Whether GPU time is shared out by samples in this query, and so is an estimate. */
bool query_estimates_time(const struct profile *profile, const struct query *query);

#endif
