#include "model/strip.h"

static int by_start(const void *left, const void *right, void *context)
{
    (void)context;
    const struct mark *a = left;
    const struct mark *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->row, b->row);
}

void marks_sort(mark_list *marks)
{
    for (uint32_t i = 1; i < marks->count; i++) {
        if (by_start(&marks->at[i - 1], &marks->at[i], NULL) > 0) {
            VEC_SORT(marks, by_start, NULL);
            return;
        }
    }
}

static uint32_t first_between(const mark_list *marks, uint32_t low, uint32_t high, int64_t time)
{
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (marks->at[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t marks_first_from(const mark_list *marks, int64_t time)
{
    return first_between(marks, 0, marks->count, time);
}

/* Quick when the answer is near `low`, as it is for a short interval or an empty cell. */
static uint32_t first_onward(const mark_list *marks, uint32_t low, int64_t time)
{
    uint64_t stride = 1;
    for (; stride <= marks->count - low && marks->at[low + stride - 1].start < time; stride *= 2)
        low += (uint32_t)stride;
    return first_between(marks, low, (uint32_t)MIN(low + stride - 1, marks->count), time);
}

int64_t strip_end(const struct strip *strip)
{
    return strip->marks.count ? strip->marks.at[strip->marks.count - 1].end : INT64_MIN;
}

/* The time that the first `count` marks cover before `time`. */
static int64_t covered_before(const struct strip *strip, uint32_t count, int64_t time)
{
    if (!count)
        return 0;
    const struct mark *last = &strip->marks.at[count - 1];
    return last->before + (MIN(last->end, time) - last->start);
}

int64_t strip_total(const struct strip *strip)
{
    return covered_before(strip, strip->marks.count, INT64_MAX);
}

void strip_append(struct strip *strip, struct mark mark)
{
    mark.before = strip_total(strip);
    VEC_PUSH(&strip->marks, mark);
}

void strip_cover(struct strip *strip, int64_t start, int64_t end)
{
    if (!strip->marks.count || start > strip_end(strip))
        strip_append(strip, (struct mark){start, end});
    else if (end > strip_end(strip))
        strip->marks.at[strip->marks.count - 1].end = end;
}

void strip_slices(const struct strip *strip, const int64_t *edges, uint32_t count,
                  struct slice *slices)
{
    const mark_list *marks = &strip->marks;
    uint32_t low = marks_first_from(marks, edges[0]);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t high = first_onward(marks, low, edges[i + 1]);
        const uint32_t first = low - (low && marks->at[low - 1].end > edges[i]);
        slices[i] = (struct slice){covered_before(strip, high, edges[i + 1]) -
                                       covered_before(strip, low, edges[i]),
                                   first, high - first};
        low = high;
    }
}

struct slice strip_slice(const struct strip *strip, int64_t from, int64_t to)
{
    struct slice slice;
    strip_slices(strip, (const int64_t[]){from, MAX(from, to)}, 1, &slice);
    return slice;
}

int64_t strip_covered_near(const struct strip *strip, int64_t from, int64_t to, uint32_t *hint)
{
    const mark_list *marks = &strip->marks;
    const bool is_onward = *hint && *hint <= marks->count && marks->at[*hint - 1].start < from;
    *hint = is_onward ? first_onward(marks, *hint, from) : marks_first_from(marks, from);
    return covered_before(strip, first_onward(marks, *hint, to), to) -
           covered_before(strip, *hint, from);
}
