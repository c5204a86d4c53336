#include "model/timeline/band.h"

/* A sample stands for the CPU time that led up to it. */
static struct mark work_mark(const struct band *band, uint32_t row)
{
    const struct profile *profile = band->placing->profile;
    const struct sample *sample = &profile->samples.at[row];
    const int64_t end = placing_offset(band->placing, sample->track, sample->time);
    const double length = profile_value(profile, sample->values, METRIC_CPU_TIME) * NS_PER_SECOND;
    const int64_t own = !(length > 0) ? 0 : length < (double)end ? llround(length) : end;
    return (struct mark){MAX(end - (own ? own : band->sample_width), 0), end, .row = row};
}

/* A wait has the time of its start. */
static struct mark wait_mark(const struct placing *placing, uint32_t row)
{
    const struct sample *sample = &placing->profile->samples.at[row];
    const int64_t start = placing_offset(placing, sample->track, sample->time);
    const double length =
        profile_value(placing->profile, sample->values, placing->wait_metric) * NS_PER_SECOND;
    const int64_t end = start + llround(fmin(length, (double)TIMELINE_LENGTH_LIMIT));
    return (struct mark){start, MIN(end, TIMELINE_LENGTH_LIMIT), .row = row};
}

static inline struct mark row_mark(const struct band *band, uint32_t row)
{
    switch (band->source) {
    case MARKS_OF_LAUNCHES:
        return placing_launch_mark(band->placing, row);
    case MARKS_OF_SPANS:
        return placing_span_mark(band->placing, row);
    case MARKS_OF_WORK:
        return work_mark(band, row);
    default:
        return wait_mark(band->placing, row);
    }
}

struct mark band_row_mark(const struct band *band, uint32_t row)
{
    return row_mark(band, row);
}

static int by_mark(const void *a, const void *b, void *band)
{
    return marks_compare(row_mark(band, *(const uint32_t *)a),
                         row_mark(band, *(const uint32_t *)b));
}

void band_sort_rows(const struct band *band, index_list *rows)
{
    sort_nearly_sorted(rows->at, rows->count, sizeof *rows->at, by_mark, band);
}

void band_reserve(struct band *band, uint32_t count)
{
    VEC_RESERVE(&band->firsts, (size_t)count + BAND_STRIDE);
    VEC_RESERVE(&band->posts, count / BAND_STRIDE + 1);
}

void band_add_post(struct band *band, int64_t start)
{
    VEC_RESERVE(&band->firsts, BAND_STRIDE);
    VEC_PUSH(&band->posts, (struct band_post){start, band->total, band->lasts.count});
}

void band_free(struct band *band)
{
    VEC_FREE(&band->firsts);
    VEC_FREE(&band->lasts);
    VEC_FREE(&band->posts);
    band->end = band->total = 0;
}

struct mark band_mark(const struct band *band, uint32_t index)
{
    struct mark mark = row_mark(band, band->firsts.at[index]);
    const struct band_post *post = &band->posts.at[index / BAND_STRIDE];
    const uint32_t own = 1U << index % BAND_STRIDE;
    if (post->have_lasts & own) {
        const uint32_t earlier = (uint32_t)__builtin_popcount(post->have_lasts & (own - 1));
        mark.end = row_mark(band, band->lasts.at[post->first_last + earlier]).end;
    }
    return mark;
}

/* How far a walk along a band has come. All zeroes is its start. */
struct reach {
    uint32_t count;  /* of the stretches that start before the time reached */
    int64_t covered; /* by all of those */
    int64_t end;     /* of the last of them */
};

/* `time` must not lie before that of the last call. */
static void reach_to(const struct band *band, struct reach *reach, int64_t time)
{
    const struct band_post *posts = band->posts.at;
    const uint32_t next = (reach->count + BAND_STRIDE - 1) / BAND_STRIDE;
    if (next < band->posts.count && posts[next].start < time) {
        const uint32_t post =
            next + BISECT(i, band->posts.count - next, posts[next + i].start < time) - 1;
        *reach = (struct reach){post * BAND_STRIDE, posts[post].before};
    }
    for (; reach->count < band_count(band); reach->count++) {
        const struct mark mark = band_mark(band, reach->count);
        if (mark.start >= time)
            return;
        reach->covered += mark.end - mark.start;
        reach->end = mark.end;
    }
}

static int64_t covered_before(const struct reach *reach, int64_t time)
{
    return reach->count ? reach->covered - MAX(reach->end - time, 0) : 0;
}

uint32_t band_first_from(const struct band *band, int64_t time)
{
    struct reach reach = {0};
    reach_to(band, &reach, time);
    return reach.count;
}

void band_coverages(const struct band *band, const int64_t *edges, uint32_t count,
                    struct coverage *coverages)
{
    struct reach high = {0};
    reach_to(band, &high, edges[0]);
    for (uint32_t i = 0; i < count; i++) {
        const struct reach low = high;
        reach_to(band, &high, edges[i + 1]);
        const uint32_t first = low.count - (low.count && low.end > edges[i]);
        coverages[i] =
            (struct coverage){covered_before(&high, edges[i + 1]) - covered_before(&low, edges[i]),
                              first, high.count - first};
    }
}

struct coverage band_coverage(const struct band *band, int64_t from, int64_t to)
{
    struct coverage coverage;
    band_coverages(band, (const int64_t[]){from, MAX(from, to)}, 1, &coverage);
    return coverage;
}
