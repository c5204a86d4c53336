/* Zooming, panning and moving the cursor. The cursor is always inside the window. */
#include "model/timeline/timeline_view.h"

static int64_t whole_span(const struct timeline_view *view)
{
    return MAX(view->length, (int64_t)view->columns);
}

static void set_window(struct timeline_view *view, int64_t from, int64_t span)
{
    view->span = MIN(MAX(span, (int64_t)view->columns), whole_span(view));
    view->from = MAX(MIN(from, whole_span(view) - view->span), 0);
}

static void follow_cursor(struct timeline_view *view)
{
    if (view->cursor < view->from || view->cursor >= view->from + view->span)
        set_window(view, view->cursor - view->span / 2, view->span);
}

void timeline_view_take_window(struct timeline_view *view, const struct timeline_view *other)
{
    view->length = MAX(view->timeline->length, other->length);
    view->launch = view->cursor == other->cursor ? view->launch : 0;
    view->columns = other->columns;
    view->from = other->from;
    view->span = other->span;
    view->cursor = other->cursor;
    view->anchor = other->anchor;
    view->is_selecting = other->is_selecting;
}

void timeline_view_set_columns(struct timeline_view *view, uint32_t columns)
{
    view->columns = MIN(MAX(columns, 1), (uint32_t)VIEW_COLUMN_LIMIT);
    set_window(view, view->from, view->span);
    view->cursor = MIN(view->cursor, whole_span(view) - 1);
    follow_cursor(view);
}

int64_t timeline_view_edge(const struct timeline_view *view, uint32_t column)
{
    return view->from + view->span / view->columns * column +
           view->span % view->columns * column / view->columns;
}

uint32_t timeline_view_column(const struct timeline_view *view, int64_t time)
{
    return BISECT(i, view->columns - 1, timeline_view_edge(view, i + 1) <= time);
}

void timeline_view_set_cursor(struct timeline_view *view, int64_t time)
{
    view->cursor = MAX(MIN(time, whole_span(view) - 1), 0);
    view->launch = 0;
    view->spells_visited = 0;
    follow_cursor(view);
}

void timeline_view_move_cursor(struct timeline_view *view, int columns)
{
    const int64_t wanted = (int64_t)timeline_view_column(view, view->cursor) + columns;
    const uint32_t column = (uint32_t)MAX(MIN(wanted, (int64_t)view->columns - 1), 0);
    const int64_t beyond =
        MAX(MIN(wanted - column, (int64_t)view->columns), -(int64_t)view->columns);
    set_window(view, view->from + view->span / view->columns * beyond, view->span);
    timeline_view_set_cursor(
        view, (timeline_view_edge(view, column) + timeline_view_edge(view, column + 1)) / 2);
}

void timeline_view_pan(struct timeline_view *view, int quarters)
{
    const int64_t distance = MAX(view->span / 4, 1) * quarters;
    set_window(view, view->from + distance, view->span);
    timeline_view_set_cursor(view, view->cursor + distance);
}

bool timeline_view_zoom(struct timeline_view *view, bool is_inward)
{
    const int64_t before = view->span;
    const int64_t offset = view->cursor - view->from;
    if (is_inward)
        set_window(view, view->cursor - offset / 2, view->span / 2);
    else
        set_window(view, view->cursor - offset * 2, view->span * 2);
    follow_cursor(view);
    return view->span != before;
}

void timeline_view_show_all(struct timeline_view *view)
{
    set_window(view, 0, whole_span(view));
}

void timeline_view_show(struct timeline_view *view, int64_t from, int64_t to)
{
    from = MAX(MIN(from, whole_span(view)), 0);
    to = MAX(MIN(to, whole_span(view)), from);
    const int64_t span = MAX(to - from + (to - from) / 4, (int64_t)view->columns);
    set_window(view, from - (span - (to - from)) / 2, span);
    if (view->cursor < view->from || view->cursor >= view->from + view->span)
        timeline_view_set_cursor(view, (from + to) / 2);
}

void timeline_view_show_work(struct timeline_view *view)
{
    const struct timeline *timeline = view->timeline;
    int64_t from = view->length;
    int64_t to = 0;
    for (uint32_t i = 0; i < timeline->lanes.count; i++) {
        const struct band *band = lane_cover(&timeline->lanes.at[i]);
        if (timeline->lanes.at[i].kind != LANE_KERNELS || !band_count(band))
            continue;
        from = MIN(from, band_mark(band, 0).start);
        to = MAX(to, band->end);
    }
    if (from < to && to - from < view->length / 2)
        timeline_view_show(view, from, to);
    else
        timeline_view_show_all(view);
}

static bool has_launch(const struct band *level, int64_t start, uint32_t launch)
{
    for (uint32_t i = band_first_from(level, start);
         i < band_count(level) && band_mark(level, i).start == start; i++)
        if (level->firsts.at[i] == launch)
            return true;
    return false;
}

/* A lane that has no row of its own is a device's, and its only queue's row comes next. */
static void select_lane(struct timeline_view *view, uint32_t index, uint32_t launch)
{
    bool is_found = false;
    for (uint32_t i = 0; i < view->rows.count; i++) {
        const struct timeline_row *row = &view->rows.at[i];
        if (!row_is_lane(row) || row->index < index || (is_found && row->index > index))
            continue;
        if (!is_found ||
            (launch && has_launch(timeline_view_band(view, row), view->cursor, launch)))
            view->row = i;
        is_found = true;
    }
}

void timeline_view_go_to_launch(struct timeline_view *view, uint32_t launch)
{
    const struct timeline *timeline = view->timeline;
    const int64_t start = timeline_start(timeline, launch);
    if (start < 0 || !view->rows.count)
        return;
    timeline_view_set_cursor(view, start);
    const int64_t duration = MIN(timeline->profile->launches.at[launch].duration, view->span);
    if (start + duration > view->from + view->span)
        set_window(view, start - (view->span - duration) / 2, view->span);
    view->launch = launch;
    if (view->rows.at[view->row].kind != ROW_TASK)
        select_lane(view, timeline_lane_of(timeline, launch), launch);
}

bool timeline_view_step(struct timeline_view *view, bool is_forward)
{
    if (!view->rows.count)
        return false;
    const struct timeline_row *row = &view->rows.at[view->row];
    struct launch_set near =
        timeline_work_near(view->timeline, timeline_view_run(view, row), view->cursor);
    const uint32_t launch = launch_set_step(row->kind == ROW_TASK ? &view->launches : &near,
                                            view->launch, view->cursor, is_forward);
    launch_set_free(&near);
    if (launch)
        timeline_view_go_to_launch(view, launch);
    return launch != 0;
}

const struct idle_spell *timeline_view_next_idle(struct timeline_view *view)
{
    const struct timeline *timeline = view->timeline;
    if (!timeline->idle_spells.count)
        return NULL;
    const uint32_t place = view->spells_visited % timeline->idle_spells.count;
    const struct idle_spell *spell = &timeline->idle_spells.at[place];
    timeline_view_set_cursor(view, (spell->start + spell->end) / 2);
    timeline_view_show(view, spell->start, spell->end);
    select_lane(view, spell->lane, 0);
    view->spells_visited = place + 1;
    return spell;
}

struct time_range timeline_view_selection(const struct timeline_view *view)
{
    if (!view->is_selecting)
        return (struct time_range){0};
    const int64_t first = MIN(view->anchor, view->cursor);
    const int64_t last = MAX(view->anchor, view->cursor);
    const int64_t from = timeline_view_edge(view, timeline_view_column(view, first));
    const int64_t to = timeline_view_edge(view, timeline_view_column(view, last) + 1);
    return (struct time_range){true, MIN(from, first), MAX(to, last + 1)};
}
