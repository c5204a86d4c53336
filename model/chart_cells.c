/* What the rows of a chart hold in each cell, and under the cursor. */
#include <float.h>
#include <math.h>

#include "model/chart.h"

static void fill_edges(const struct chart *chart, int64_t *edges)
{
    for (uint32_t i = 0; i <= chart->columns; i++)
        edges[i] = chart_edge(chart, i);
}

static double busy_share(struct slice slice, int64_t length)
{
    if (!slice.count)
        return 0;
    if (slice.covered == length)
        return 1;
    return fmin(fmax((double)slice.covered / (double)length, DBL_MIN), 1 - DBL_EPSILON);
}

static void name_cells(const struct strip *level, const struct slice *slices, const int64_t *edges,
                       uint32_t columns, uint32_t label_width, struct chart_cell *cells)
{
    for (uint32_t first = 0, end = 0; first < columns; first = MAX(end, first + 1)) {
        for (end = first; end < columns && slices[end].count == 1 &&
                          slices[end].first == slices[first].first &&
                          slices[end].covered == edges[end + 1] - edges[end];)
            end++;
        for (uint32_t i = first; end - first >= label_width && i < end; i++)
            cells[i].mark = &level->marks.at[slices[first].first];
    }
}

void chart_cells(const struct chart *chart, const struct chart_row *row, uint32_t label_width,
                 struct chart_cell *cells)
{
    int64_t edges[CHART_COLUMN_LIMIT + 1];
    struct slice slices[CHART_COLUMN_LIMIT];
    const struct strip *strip = chart_strip(chart, row);
    fill_edges(chart, edges);
    strip_slices(strip, edges, chart->columns, slices);
    for (uint32_t i = 0; i < chart->columns; i++)
        cells[i] = (struct chart_cell){busy_share(slices[i], edges[i + 1] - edges[i])};
    const struct lane *lane = chart_lane(chart, row);
    const uint32_t end = row->kind == CHART_LEVEL ? row->level + 1 : lane ? lane->levels.count : 0;
    for (uint32_t level = row->level; level < end; level++) {
        if (&lane->levels.at[level] != strip)
            strip_slices(&lane->levels.at[level], edges, chart->columns, slices);
        name_cells(&lane->levels.at[level], slices, edges, chart->columns, label_width, cells);
    }
}

void chart_values(const struct chart *chart, const struct plot *plot, double *values)
{
    int64_t edges[CHART_COLUMN_LIMIT + 1];
    fill_edges(chart, edges);
    plot_means(plot, edges, chart->columns, values);
}

/* Of the marks in the cursor's cell, the one that the cursor is on or the last before it. */
static const struct mark *nearest_mark(const mark_list *marks, struct slice slice, int64_t cursor)
{
    const uint32_t after = marks_first_from(marks, cursor + 1);
    return slice.count ? &marks->at[MAX(after, slice.first + 1) - 1] : NULL;
}

static void read_lane(const struct chart *chart, const struct chart_row *row, const int64_t *cell,
                      struct reading *reading)
{
    const struct lane *lane = chart_lane(chart, row);
    const uint32_t end = row->kind == CHART_LEVEL ? row->level + 1 : lane->levels.count;
    uint32_t *found = lane_has_launches(lane) ? &reading->launch : &reading->span;
    for (uint32_t level = row->level; level < end; level++) {
        const struct strip *strip = &lane->levels.at[level];
        const struct slice slice = strip_slice(strip, cell[0], cell[1]);
        const struct mark *mark = nearest_mark(&strip->marks, slice, chart->cursor);
        if (mark && (!*found || (mark->start <= chart->cursor && mark->end > chart->cursor))) {
            *found = mark->row;
            reading->count = slice.count;
        }
    }
}

/* A device's row and the chosen kernel's have no levels, so they look in the lanes or the set. */
static void read_launch(const struct chart *chart, const struct chart_row *row, const int64_t *cell,
                        struct reading *reading)
{
    const struct timeline *timeline = chart->timeline;
    if (row->kind == CHART_TASK) {
        const uint32_t before = marks_first_from(&chart->launches.marks, chart->cursor + 1);
        const mark_list *marks = &chart->launches.marks;
        const bool is_on = before && marks->at[before - 1].end >= cell[0];
        reading->launch = marks->at[is_on ? before - 1 : MIN(before, marks->count - 1)].row;
        return;
    }
    const uint32_t owner = timeline->lanes.at[row->index].owner;
    for (uint32_t i = row->index + 1;
         !reading->launch && i < timeline->lanes.count && timeline->lanes.at[i].owner == owner; i++)
        if (lane_has_launches(&timeline->lanes.at[i]))
            read_lane(chart, &(struct chart_row){CHART_LANE, i}, cell, reading);
}

static bool holds_stepped_launch(const struct chart *chart, const struct chart_row *row)
{
    const struct timeline *timeline = chart->timeline;
    const struct lane *lane = chart_lane(chart, row);
    if (!chart->launch || row->kind == CHART_LEVEL)
        return false;
    const struct lane *own = &timeline->lanes.at[timeline->lane_of[chart->launch]];
    if (!lane)
        return timeline->profile->launches.at[chart->launch].task == chart->task;
    return lane == own || (lane->kind == LANE_DEVICE && lane->owner == own->owner);
}

struct reading chart_read(const struct chart *chart, const struct chart_row *row)
{
    const struct profile *profile = chart->timeline->profile;
    const uint32_t column = chart_column(chart, chart->cursor);
    const int64_t cell[] = {chart_edge(chart, column), chart_edge(chart, column + 1)};
    struct reading reading = {0};
    const struct strip *strip = chart_strip(chart, row);
    const struct lane *lane = chart_lane(chart, row);
    if (row->kind == CHART_PLOT)
        plot_means(&chart->timeline->plots.at[row->index], cell, 1, &reading.busy);
    if (!strip)
        return reading;
    const struct slice slice = strip_slice(strip, cell[0], cell[1]);
    reading.busy = busy_share(slice, cell[1] - cell[0]);
    reading.count = slice.count;
    if (slice.count && (!lane || lane->kind == LANE_DEVICE))
        read_launch(chart, row, cell, &reading);
    else if (slice.count)
        read_lane(chart, row, cell, &reading);
    if (slice.count && holds_stepped_launch(chart, row))
        reading.launch = chart->launch;
    const struct launch *launch = &profile->launches.at[reading.launch];
    const struct span *span = &profile->spans.at[reading.span];
    reading.name = reading.launch ? profile->tasks.at[launch->task].name : span->name;
    if (reading.launch) {
        reading.start = chart->timeline->starts[reading.launch];
        reading.duration = launch->duration;
    } else if (reading.span) {
        reading.start = timeline_offset(chart->timeline, span->track, span->start);
        reading.duration = span->end - span->start;
    }
    return reading;
}

struct time_range chart_gap_at_cursor(const struct chart *chart, const struct chart_row *row)
{
    const struct strip *strip = chart_strip(chart, row);
    if (!strip)
        return (struct time_range){0};
    const uint32_t next = marks_first_from(&strip->marks, chart->cursor + 1);
    const int64_t from = next ? strip->marks.at[next - 1].end : 0;
    return (struct time_range){from <= chart->cursor, from,
                               next < strip->marks.count ? strip->marks.at[next].start
                                                         : chart->timeline->length};
}
