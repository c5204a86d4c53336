/* Like `struct intervals`, for the millions of stretches of a timeline. It keeps only which launch,
 * span or sample each one is, and asks the profile for its times: 5 bytes in place of 32. */
#ifndef HOTPANE_MODEL_TIMELINE_BAND_H
#define HOTPANE_MODEL_TIMELINE_BAND_H

#include <math.h>

#include "model/profile/builder.h"
#include "model/timeline/intervals.h"

/* Leaves room to add and double times while zooming. */
#define TIMELINE_LENGTH_LIMIT (TIME_LIMIT >> 1)

enum {
    BAND_STRIDE = 16
};

/* From the profile's times to the timeline's. */
struct placing {
    const struct profile *profile;
    int64_t *origins;  /* by track: the start of its run */
    int64_t *sequence; /* by launch: its start if they are laid end to end, else -1; may be NULL */
    uint32_t wait_metric;
};

enum mark_source {
    MARKS_OF_LAUNCHES,
    MARKS_OF_SPANS,
    MARKS_OF_WORK, /* samples, as are the next */
    MARKS_OF_WAITS,
};

struct band_post {
    int64_t start;
    int64_t before;
    uint32_t first_last; /* in `lasts`, for the stretches up to the next post */
    uint32_t have_lasts; /* a bit for each of those */
};

/* Start with the first three set. */
struct band {
    const struct placing *placing;
    enum mark_source source;
    int64_t sample_width;        /* for samples that have no length of their own */
    index_list firsts;           /* the row that starts each stretch */
    index_list lasts;            /* and the one that ends it, where that is another */
    VEC(struct band_post) posts; /* of every BAND_STRIDE-th stretch */
    int64_t end;                 /* of the last */
    int64_t total;
};

static inline int64_t offset_from(int64_t origin, int64_t time)
{
    return MIN(MAX(time - origin, 0), TIMELINE_LENGTH_LIMIT);
}

static inline int64_t placing_offset(const struct placing *placing, uint32_t track, int64_t time)
{
    return offset_from(placing->origins[track], time);
}

/* Below 0 if it has no place in time. */
static inline int64_t placing_launch_start(const struct placing *placing, uint32_t index)
{
    const struct launch *launch = &placing->profile->launches.at[index];
    if (launch->is_timed && !launch->total_of)
        return placing_offset(placing, launch->track, launch->start);
    return placing->sequence ? placing->sequence[index] : -1;
}

static inline struct mark launch_mark_from(int64_t start, const struct launch *launch, uint32_t row)
{
    return (struct mark){start, MIN(start + launch->duration, TIMELINE_LENGTH_LIMIT), .row = row};
}

static inline struct mark placing_launch_mark(const struct placing *placing, uint32_t launch)
{
    return launch_mark_from(placing_launch_start(placing, launch),
                            &placing->profile->launches.at[launch], launch);
}

static inline struct mark placing_span_mark(const struct placing *placing, uint32_t row)
{
    const struct span *span = &placing->profile->spans.at[row];
    return (struct mark){placing_offset(placing, span->track, span->start),
                         placing_offset(placing, span->track, span->end), .row = row};
}

/* Where a row of its source lies. */
struct mark band_row_mark(const struct band *band, uint32_t row);
/* Sorts rows of its source as marks_sort would their marks. */
void band_sort_rows(const struct band *band, index_list *rows);

/* Moving a long list costs more than filling it, and pages that are not written cost nothing. */
void band_reserve(struct band *band, uint32_t count);
/* Also makes room for the stretches up to the next post. */
void band_add_post(struct band *band, int64_t start);

/* `mark` must not start before the last one ends. */
static inline void band_append(struct band *band, struct mark mark)
{
    if (band->firsts.count % BAND_STRIDE == 0)
        band_add_post(band, mark.start);
    band->firsts.at[band->firsts.count++] = mark.row;
    band->total += mark.end - mark.start;
    band->end = mark.end;
}

/* Marks must come by start. Those that touch or overlap become one. */
static inline void band_cover(struct band *band, struct mark mark)
{
    if (!band->firsts.count || mark.start > band->end) {
        band_append(band, mark);
    } else if (mark.end > band->end) {
        struct band_post *post = &band->posts.at[band->posts.count - 1];
        const uint32_t own = 1U << (band->firsts.count - 1) % BAND_STRIDE;
        VEC_RESERVE(&band->lasts, band->firsts.capacity - band->lasts.count);
        band->lasts.count += !(post->have_lasts & own);
        post->have_lasts |= own;
        band->lasts.at[band->lasts.count - 1] = mark.row;
        band->total += mark.end - band->end;
        band->end = mark.end;
    }
}

/* Leaves it empty, and fit to be filled again. */
void band_free(struct band *band);

static inline uint32_t band_count(const struct band *band)
{
    return band->firsts.count;
}

/* Its `before` is not set. */
struct mark band_mark(const struct band *band, uint32_t index);
/* These three answer as their namesakes in intervals.h do. */
uint32_t band_first_from(const struct band *band, int64_t time);
struct coverage band_coverage(const struct band *band, int64_t from, int64_t to);
void band_coverages(const struct band *band, const int64_t *edges, uint32_t count,
                    struct coverage *coverages);

#endif
