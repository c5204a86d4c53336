/* Zooming, panning and moving the cursor. The cursor is always inside the window. */
#include "model/chart.h"

static int64_t whole_span(const struct chart *chart)
{
    return MAX(chart->length, (int64_t)chart->columns);
}

static void set_window(struct chart *chart, int64_t from, int64_t span)
{
    chart->span = MIN(MAX(span, (int64_t)chart->columns), whole_span(chart));
    chart->from = MAX(MIN(from, whole_span(chart) - chart->span), 0);
}

static void follow_cursor(struct chart *chart)
{
    if (chart->cursor < chart->from || chart->cursor >= chart->from + chart->span)
        set_window(chart, chart->cursor - chart->span / 2, chart->span);
}

void chart_take_window(struct chart *chart, const struct chart *other)
{
    chart->length = MAX(chart->timeline->length, other->length);
    chart->launch = chart->cursor == other->cursor ? chart->launch : 0;
    chart->columns = other->columns;
    chart->from = other->from;
    chart->span = other->span;
    chart->cursor = other->cursor;
    chart->anchor = other->anchor;
    chart->is_selecting = other->is_selecting;
}

void chart_set_columns(struct chart *chart, uint32_t columns)
{
    chart->columns = MIN(MAX(columns, 1), (uint32_t)CHART_COLUMN_LIMIT);
    set_window(chart, chart->from, chart->span);
    chart->cursor = MIN(chart->cursor, whole_span(chart) - 1);
    follow_cursor(chart);
}

int64_t chart_edge(const struct chart *chart, uint32_t column)
{
    return chart->from + chart->span / chart->columns * column +
           chart->span % chart->columns * column / chart->columns;
}

uint32_t chart_column(const struct chart *chart, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = chart->columns - 1; low < high;) {
        const uint32_t middle = high - (high - low) / 2;
        if (chart_edge(chart, middle) <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void chart_set_cursor(struct chart *chart, int64_t time)
{
    chart->cursor = MAX(MIN(time, whole_span(chart) - 1), 0);
    chart->launch = 0;
    chart->gaps_visited = 0;
    follow_cursor(chart);
}

void chart_move_cursor(struct chart *chart, int columns)
{
    const int64_t wanted = (int64_t)chart_column(chart, chart->cursor) + columns;
    const uint32_t column = (uint32_t)MAX(MIN(wanted, (int64_t)chart->columns - 1), 0);
    const int64_t beyond =
        MAX(MIN(wanted - column, (int64_t)chart->columns), -(int64_t)chart->columns);
    set_window(chart, chart->from + chart->span / chart->columns * beyond, chart->span);
    chart_set_cursor(chart, (chart_edge(chart, column) + chart_edge(chart, column + 1)) / 2);
}

void chart_pan(struct chart *chart, int quarters)
{
    const int64_t distance = MAX(chart->span / 4, 1) * quarters;
    set_window(chart, chart->from + distance, chart->span);
    chart_set_cursor(chart, chart->cursor + distance);
}

bool chart_zoom(struct chart *chart, bool is_inward)
{
    const int64_t before = chart->span;
    const int64_t offset = chart->cursor - chart->from;
    if (is_inward)
        set_window(chart, chart->cursor - offset / 2, chart->span / 2);
    else
        set_window(chart, chart->cursor - offset * 2, chart->span * 2);
    follow_cursor(chart);
    return chart->span != before;
}

void chart_show_all(struct chart *chart)
{
    set_window(chart, 0, whole_span(chart));
}

void chart_show(struct chart *chart, int64_t from, int64_t to)
{
    from = MAX(MIN(from, whole_span(chart)), 0);
    to = MAX(MIN(to, whole_span(chart)), from);
    const int64_t span = MAX(to - from + (to - from) / 4, (int64_t)chart->columns);
    set_window(chart, from - (span - (to - from)) / 2, span);
    if (chart->cursor < chart->from || chart->cursor >= chart->from + chart->span)
        chart_set_cursor(chart, (from + to) / 2);
}

static bool has_launch(const struct strip *level, int64_t start, uint32_t launch)
{
    for (uint32_t i = marks_first_from(&level->marks, start);
         i < level->marks.count && level->marks.at[i].start == start; i++)
        if (level->marks.at[i].row == launch)
            return true;
    return false;
}

/* A lane that has no row of its own is a device's, and its only queue's row comes next. */
static void select_lane(struct chart *chart, uint32_t index, uint32_t launch)
{
    bool is_found = false;
    for (uint32_t i = 0; i < chart->rows.count; i++) {
        const struct chart_row *row = &chart->rows.at[i];
        if (!chart_lane(chart, row) || row->index < index || (is_found && row->index > index))
            continue;
        if (!is_found || (launch && has_launch(chart_strip(chart, row), chart->cursor, launch)))
            chart->row = i;
        is_found = true;
    }
}

void chart_go_to_launch(struct chart *chart, uint32_t launch)
{
    const struct timeline *timeline = chart->timeline;
    const int64_t start = timeline->starts[launch];
    if (start < 0 || !chart->rows.count)
        return;
    chart_set_cursor(chart, start);
    const int64_t duration = MIN(timeline->profile->launches.at[launch].duration, chart->span);
    if (start + duration > chart->from + chart->span)
        set_window(chart, start - (chart->span - duration) / 2, chart->span);
    chart->launch = launch;
    if (chart->rows.at[chart->row].kind != CHART_TASK)
        select_lane(chart, timeline->lane_of[launch], launch);
}

bool chart_step(struct chart *chart, bool is_forward)
{
    if (!chart->rows.count)
        return false;
    const struct chart_row *row = &chart->rows.at[chart->row];
    const struct launch_set *set =
        row->kind == CHART_TASK ? &chart->launches : &chart->timeline->work[chart_run(chart, row)];
    const struct mark *mark = launch_set_step(set, chart->launch, chart->cursor, is_forward);
    if (mark)
        chart_go_to_launch(chart, mark->row);
    return mark != NULL;
}

const struct idle_gap *chart_next_gap(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    if (!timeline->gaps.count)
        return NULL;
    const uint32_t place = chart->gaps_visited % timeline->gaps.count;
    const struct idle_gap *gap = &timeline->gaps.at[place];
    chart_set_cursor(chart, (gap->start + gap->end) / 2);
    chart_show(chart, gap->start, gap->end);
    select_lane(chart, gap->lane, 0);
    chart->gaps_visited = place + 1;
    return gap;
}

struct time_range chart_selection(const struct chart *chart)
{
    if (!chart->is_selecting)
        return (struct time_range){0};
    const int64_t first = MIN(chart->anchor, chart->cursor);
    const int64_t last = MAX(chart->anchor, chart->cursor);
    const int64_t from = chart_edge(chart, chart_column(chart, first));
    const int64_t to = chart_edge(chart, chart_column(chart, last) + 1);
    return (struct time_range){true, MIN(from, first), MAX(to, last + 1)};
}
