/* Stretches of time that do not overlap, in order, with running sums: how much of any interval they
 * cover takes two binary searches, however many there are. */
#ifndef HOTPANE_MODEL_STRIP_H
#define HOTPANE_MODEL_STRIP_H

#include "model/base/alloc.h"

struct mark {
    int64_t start;
    int64_t end;
    int64_t before; /* the time covered by the marks before this one */
    uint32_t row;   /* the launch or span that it stands for, if it is one */
};

typedef VEC(struct mark) mark_list;

/* All zeroes is empty. Free it with VEC_FREE(&strip.marks). */
struct strip {
    mark_list marks;
};

/* By start; of two that start together, the longer first. */
void marks_sort(mark_list *marks);
/* The index of the first of these sorted marks to start at or after `time`; their count if none. */
uint32_t marks_first_from(const mark_list *marks, int64_t time);

/* `mark` must not start before the last one ends. */
void strip_append(struct strip *strip, struct mark mark);
/* Marks must come by start. Those that touch or overlap become one. */
void strip_cover(struct strip *strip, int64_t start, int64_t end);
/* INT64_MIN if it is empty. */
int64_t strip_end(const struct strip *strip);
int64_t strip_total(const struct strip *strip);

/* What a strip has in the interval from `from` up to `to`. A mark of no length counts. */
struct slice {
    int64_t covered;
    uint32_t first;
    uint32_t count;
};

struct slice strip_slice(const struct strip *strip, int64_t from, int64_t to);
/* Its `covered`, quickly if `from` is a little later than in the last call with this `hint`, which
 * starts at 0. */
int64_t strip_covered_near(const struct strip *strip, int64_t from, int64_t to, uint32_t *hint);
/* The slices of `count` intervals side by side, which have `count + 1` edges. */
void strip_slices(const struct strip *strip, const int64_t *edges, uint32_t count,
                  struct slice *slices);

#endif
