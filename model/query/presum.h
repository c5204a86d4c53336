/* The samples summed ahead, so that most queries read thousands of rows instead of millions.
 *
 * A row is the first of the samples that it stands for, with the values of them all.
 * Rows keep the order of their first samples. Samples of GPU code are never merged. */
#ifndef HOTPANE_MODEL_QUERY_PRESUM_H
#define HOTPANE_MODEL_QUERY_PRESUM_H

#include "model/profile/profile.h"

/* What the samples of one row have in common. */
enum presum_kind {
    PRESUM_BY_CODE,  /* the run, the running and the charged location, and the stack's gaps */
    PRESUM_BY_TRACK, /* the track */
    PRESUM_BY_STACK, /* the track, and the running and the charged stack */
    PRESUM_KINDS
};

enum {
    /* Fewer launches, or samples by stack, are read in a few milliseconds as they are. */
    PRESUM_LEAST_COUNT = 1 << 15
};

/* Launches that differ only in their times and figures. One with samples is alone. */
struct launch_sum {
    uint32_t first;
    uint32_t count;
    int64_t longest; /* of their durations */
    double *totals;  /* NULL if it is alone */
};

struct sample_range {
    const struct sample *at;
    uint32_t count;
};

/* A sample, by the stack of its callers and one of the `ends` of its list. */
struct path_sample {
    uint32_t callers;
    uint32_t end;
    struct values values;
};

/* Every sample, those with the same callers side by side, so that they add up with no table. */
struct path_list {
    VEC(struct path_sample) samples;
    VEC(struct sample) ends; /* the first sample of each pair of a running location and a track */
};

struct presums {
    VEC(struct sample) rows[PRESUM_KINDS]; /* empty if they would not be much fewer */
    VEC(struct launch_sum) launches;       /* likewise */
    index_list launch_row_of;              /* by launch */
    struct arena arena;
    bool is_built;
    uint32_t rank_count;    /* that have cost; 0 if there is one run, or it is not known yet */
    index_list code_row_of; /* by sample */
    uint32_t *same_stacks;  /* by stack; NULL if no two read alike */
    bool has_compared_stacks;
    bool has_tried_paths;
    struct path_list paths;
};

/* Call it when the samples and launches are final. A second call does nothing. */
void presums_build(struct profile *profile);
/* For when stacks have been given gaps since. */
void presums_rebuild_by_code(struct profile *profile);
void presums_free(struct presums *presums);
/* Those by stack if there are no such pre-sums, or else the samples themselves. */
struct sample_range presum_rows(const struct profile *profile, enum presum_kind kind);
/* For each sample, its row among the pre-sums by code; NULL if there are none, or some by stack. */
const uint32_t *presum_code_rows(const struct profile *profile);
/* Stacks of callers may differ in their addresses or ranks, and have the same functions and lines.
 * After the first of these, the second gives the earliest such stack. */
void presum_compare_stacks(struct profile *profile);
uint32_t presum_same_stack(const struct profile *profile, uint32_t stack);
/* Made on first use. NULL if there is GPU code, or a sample is charged to another stack. */
const struct path_list *presum_paths(struct profile *profile);

#endif
