/* What is on show: one profile, or one compared with an earlier one. */
#ifndef HOTPANE_MODEL_STUDY_H
#define HOTPANE_MODEL_STUDY_H

#include "model/names.h"
#include "model/table.h"

enum side {
    AFTER,
    BEFORE,
    SIDE_COUNT
};

struct study {
    struct profile *profiles[SIDE_COUNT]; /* BEFORE is NULL unless comparing */
    struct short_names names[SIDE_COUNT];
    bool has_names[SIDE_COUNT];
    struct file_pair *file_pairs; /* by file of BEFORE, filled on demand */
    uint32_t file_pair_count;
    struct table *launch_tables[SIDE_COUNT]; /* by task, for the range last asked about */
};

/* Takes over the profiles. */
struct study *study_new(struct profile *after, struct profile *before);
void study_free(struct study *study);

static inline bool study_compares(const struct study *study)
{
    return study->profiles[BEFORE] != NULL;
}

/* A task's or function's name, folded. */
const char *study_short_name(struct study *study, enum side side, const char *name);
/* What a line's cost really is, where it was not measured on that line; otherwise NULL. */
const char *line_stands_for(const struct profile *profile, const struct place *place);
/* The row in few words: "gemm<…, 128>", "a.c:21". */
void study_label(struct study *study, struct text *text, enum side side, const struct place *place,
                 enum group_key key);

/* The metric of that side with the id that `metric` has in AFTER. */
uint32_t study_metric(const struct study *study, enum side side, uint32_t metric);
/* How often a task was launched in the range; NAN if the result does not say. */
double study_launch_count(struct study *study, enum side side, const struct time_range *range,
                          uint32_t task);
/* Where a line of BEFORE now is. File or line is none if it is gone. */
struct frame study_follow_line(struct study *study, struct frame before);
/* Why the lines of a file of BEFORE are paired only by number; NULL if its texts were aligned. */
const char *study_alignment_doubt(struct study *study, uint32_t before_file);

#endif
