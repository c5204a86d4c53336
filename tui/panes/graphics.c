/* The keys of the Graphics pane, and how its selection follows to the other panes. */
#include "render/panes/graphics.h"

#include "model/verdict.h"
#include "tui/viewer.h"

enum {
    PAGE_METRIC_LIMIT = 24
};

static struct chart *chart_of(const struct view *view)
{
    const struct graphics *graphics = view->state;
    return graphics->charts[graphics->side];
}

/* After each change of the window: both sides of a comparison are drawn on one axis. */
static void align_sides(struct view *view)
{
    struct graphics *graphics = view->state;
    if (graphics->charts[BEFORE])
        chart_take_window(graphics->charts[!graphics->side], chart_of(view));
}

static uint32_t task_named(const struct profile *profile, const char *name)
{
    for (uint32_t i = 1; name && i < profile->tasks.count; i++)
        if (string_equal(profile->tasks.at[i].name, name))
            return i;
    return 0;
}

static void follow_focus(struct view *view)
{
    struct graphics *graphics = view->state;
    for (enum side side = AFTER; side < SIDE_COUNT && graphics->charts[side]; side++) {
        const struct profile *profile = graphics->study->profiles[side];
        const uint32_t task = task_named(profile, view->focus.task);
        const uint32_t launch = side == AFTER ? view->focus.launch : 0;
        const bool is_own =
            launch < profile->launches.count && profile->launches.at[launch].task == task;
        chart_choose_task(graphics->charts[side], task, is_own ? launch : 0);
    }
    graphics->side =
        !graphics->charts[AFTER]->rows.count && graphics->charts[BEFORE] ? BEFORE : AFTER;
}

static bool is_same_range(struct time_range a, struct time_range b)
{
    return a.is_set == b.is_set && (!a.is_set || (a.from == b.from && a.to == b.to));
}

static void open_charts(struct view *view, const struct graphics *earlier)
{
    struct graphics *graphics = view->state;
    for (enum side side = AFTER; side < SIDE_COUNT && graphics->study->profiles[side]; side++) {
        const struct profile *profile = graphics->study->profiles[side];
        graphics->charts[side] =
            chart_new(profile, &view->scope, earlier ? earlier->charts[side] : NULL);
        chart_set_columns(graphics->charts[side], graphics_columns(view->viewer->width));
        if (!memory_picture_height(profile, 1))
            continue;
        graphics->kernels[side] =
            table_by(profile, &(struct scope){.range = view->scope.range}, BY_TASK);
        table_sort(graphics->kernels[side], profile->primary);
    }
    if (graphics->charts[BEFORE])
        graphics->charts[AFTER]->length = graphics->charts[BEFORE]->length =
            MAX(graphics->charts[AFTER]->length, graphics->charts[BEFORE]->length);
}

static void open_graphics(struct view *view, const struct view *earlier)
{
    const struct graphics *last = earlier ? earlier->state : NULL;
    const bool carries_on =
        last && (view->state == last || viewer_current(view->viewer) == earlier);
    const bool keeps_range = last && is_same_range(earlier->scope.range, view->scope.range);
    const struct time_range range = view->scope.range;
    struct graphics *graphics = alloc_zeroed(1, sizeof *graphics);
    *graphics = (struct graphics){view->viewer->study, .scope = &view->scope};
    view->state = graphics;
    open_charts(view, last);
    if (keeps_range)
        graphics->verdict = last->verdict ? arena_string(&graphics->arena, last->verdict) : NULL;
    else
        graphics->verdict = verdict_judge(view_profile(view), &range, &graphics->arena).text;
    if (carries_on) {
        graphics->side = last->side;
        graphics->layout = last->layout;
    } else {
        follow_focus(view);
        chart_of(view)->is_selecting = false;
    }
    if (!keeps_range && range.is_set)
        chart_show(chart_of(view), range.from, range.to);
    else if (!keeps_range ||
             (!carries_on && !range.is_set && view->focus.task && !view->focus.launch))
        chart_show_all(chart_of(view));
    align_sides(view);
}

static void close_graphics(struct view *view)
{
    struct graphics *graphics = view->state;
    for (enum side side = AFTER; side < SIDE_COUNT; side++) {
        chart_free(graphics->charts[side]);
        if (graphics->kernels[side])
            table_free(graphics->kernels[side]);
    }
    arena_free(&graphics->arena);
    free(graphics);
}

static void draw(struct view *view, struct canvas canvas)
{
    graphics_draw(view->state, canvas);
}

static void move(struct view *view, int64_t steps)
{
    struct graphics *graphics = view->state;
    struct chart *chart = chart_of(view);
    const struct chart *other = graphics->charts[!graphics->side];
    const uint32_t row = chart->row;
    chart_select_row(chart, row + steps);
    if (chart->row != row || !other || !other->rows.count ||
        (steps > 0) != (graphics->side == AFTER))
        return;
    graphics->side = !graphics->side;
    chart_select_row(chart_of(view), steps > 0 ? 0 : INT32_MAX);
}

static void click(struct view *view, int x, int y)
{
    graphics_point_at(view->state, x, y);
    align_sides(view);
}

static struct place selected_place(const struct view *view)
{
    const struct chart *chart = chart_of(view);
    const struct profile *profile = chart->timeline->profile;
    const uint32_t launch = graphics_reading(view->state).launch;
    const bool is_on_task = !chart->rows.count || chart->rows.at[chart->row].kind == CHART_TASK;
    return (struct place){.task = launch       ? profile->launches.at[launch].task
                                  : is_on_task ? chart->task
                                               : 0,
                          .launch = launch,
                          .track = profile->launches.at[launch].track};
}

static void selection(struct view *view, struct focus *focus)
{
    const struct graphics *graphics = view->state;
    const struct place place = selected_place(view);
    if (!place.task)
        return;
    *focus = (struct focus){.row_key_is_set = true, .row_key = BY_TASK};
    focus_add(view->viewer, focus, graphics->side, &place, BY_TASK);
    /* Its number only: the other panes go to the kernel's row, and this pane back to the launch. */
    focus->launch = graphics->side == AFTER ? place.launch : 0;
}

static bool narrow(struct view *view, struct scope *scope)
{
    const struct profile *profile = chart_of(view)->timeline->profile;
    const char *name = profile->tasks.at[selected_place(view).task].name;
    if (name)
        scope_add_filter(scope,
                         (struct filter){BY_TASK, MATCH_NAME, viewer_keep(view->viewer, name)});
    return name != NULL;
}

static bool find(struct view *view, const char *text, int step)
{
    struct chart *chart = chart_of(view);
    const struct profile *profile = chart->timeline->profile;
    const int64_t count = profile->tasks.count;
    for (int64_t i = step != 0; i <= count; i++) {
        const uint32_t task = (uint32_t)((chart->task + count + (step < 0 ? -i : i)) % count);
        if (!task || !strcasestr(profile->tasks.at[task].name, text))
            continue;
        chart_choose_task(chart, task, 0);
        align_sides(view);
        return true;
    }
    return false;
}

static void crumb(struct view *view, struct text *text)
{
    text_add(text, chart_of(view)->is_selecting ? "Select a range" : "Graphics");
}

static void copy(struct view *view, struct text *text)
{
    text_add(text, string_or(graphics_reading(view->state).name, ""));
}

#define WINDOW_ACTION(name, statement) \
    static void name(struct view *view) \
    { \
        struct chart *chart = chart_of(view); \
        statement; \
        align_sides(view); \
    }

WINDOW_ACTION(cursor_left, chart_move_cursor(chart, -1))
WINDOW_ACTION(cursor_right, chart_move_cursor(chart, 1))
WINDOW_ACTION(pan_left, chart_pan(chart, -1))
WINDOW_ACTION(pan_right, chart_pan(chart, 1))
WINDOW_ACTION(zoom_in, chart_zoom(chart, true))
WINDOW_ACTION(zoom_out, chart_zoom(chart, false))
WINDOW_ACTION(show_all, chart_show_all(chart))

static void step(struct view *view, bool is_forward)
{
    if (!chart_step(chart_of(view), is_forward))
        viewer_say(view->viewer, "There is no %s launch.", is_forward ? "later" : "earlier");
    align_sides(view);
}

static void step_back(struct view *view)
{
    step(view, false);
}

static void step_on(struct view *view)
{
    step(view, true);
}

static void go_to_gap(struct view *view)
{
    struct chart *chart = chart_of(view);
    const struct idle_gap *gap = chart_next_gap(chart);
    if (!gap)
        viewer_say(view->viewer, "This result shows no idle gap between two launches.");
    else
        viewer_say(view->viewer, "Idle gap %u of the %u longest: %s. g goes to the next.",
                   chart->gaps_visited, chart->timeline->gaps.count,
                   graphics_duration(gap->end - gap->start).text);
    align_sides(view);
}

/* The launch, span or gap under the cursor. */
static struct time_range pointed_range(const struct view *view)
{
    const struct chart *chart = chart_of(view);
    const struct reading reading = graphics_reading(view->state);
    if (reading.launch || reading.span)
        return (struct time_range){true, reading.start, reading.start + MAX(reading.duration, 1)};
    return chart->rows.count ? chart_gap_at_cursor(chart, &chart->rows.at[chart->row])
                             : (struct time_range){0};
}

static void zoom_to_pointed(struct view *view)
{
    const struct time_range range = pointed_range(view);
    struct chart *chart = chart_of(view);
    if (!range.is_set) {
        viewer_say(view->viewer, "There is no launch, span or gap under the cursor.");
        return;
    }
    if (chart->cursor < range.from || chart->cursor >= range.to)
        chart_set_cursor(chart, range.from);
    chart_show(chart, range.from, range.to);
    align_sides(view);
}

static bool can_filter(struct view *view)
{
    const bool can = profile_is_timed(view_profile(view));
    if (!can)
        viewer_say(view->viewer,
                   "The costs in this result have no times, so it cannot be filtered by time.");
    return can;
}

static void filter_to(struct view *view, struct time_range range)
{
    struct viewer *viewer = view->viewer;
    struct scope scope = view->scope;
    scope.range = range;
    /* Selecting has a view of its own, so that Esc cancels it; it gives way to the filtered one. */
    if (chart_of(view)->is_selecting)
        viewer_back(viewer);
    view_push_scope(viewer_current(viewer), &scope);
    view = viewer_current(viewer);
    if (view->pane == &graphics_pane) {
        chart_of(view)->is_selecting = false;
        align_sides(view);
    }
    viewer_say(viewer, "All panes show this range; F clears it.%s",
               profile_has_untimed_cost(view_profile(view))
                   ? " Costs with no times cannot be filtered, and are left out."
                   : "");
}

static void select_range(struct view *view)
{
    struct viewer *viewer = view->viewer;
    if (chart_of(view)->is_selecting) {
        filter_to(view, chart_selection(chart_of(view)));
    } else if (can_filter(view)) {
        view_push_scope(view, &view->scope);
        struct chart *chart = chart_of(viewer_current(viewer));
        chart->anchor = chart->cursor;
        chart->is_selecting = true;
        align_sides(viewer_current(viewer));
    }
}

static void filter_to_pointed(struct view *view)
{
    const struct time_range range = pointed_range(view);
    if (can_filter(view) && range.is_set && range.from < range.to)
        filter_to(view, range);
}

static void toggle_levels(struct view *view)
{
    if (!chart_toggle_lane(chart_of(view)))
        viewer_say(view->viewer, "Nothing overlaps or nests in this row.");
}

static void enter(struct view *view)
{
    const struct focus focus = view_selection(view);
    if (chart_of(view)->is_selecting)
        select_range(view);
    else if (selected_place(view).task)
        view_go(view, PANE_SOURCE, &focus);
    else if (!chart_toggle_lane(chart_of(view)))
        viewer_say(view->viewer, "There is no launch under the cursor. ] goes to the next one.");
}

static void toggle_counter(struct view *view, uint64_t plot)
{
    chart_toggle_counter(chart_of(view), (uint32_t)plot);
}

static void choose_counters(struct view *view)
{
    const struct chart *chart = chart_of(view);
    const struct timeline *timeline = chart->timeline;
    if (!timeline->plots.count) {
        viewer_say(view->viewer, "This result has no counters over time.");
        return;
    }
    struct number_map seen = {0};
    menu_open(view->viewer, "Counters", true, toggle_counter);
    for (uint32_t i = 0; i < timeline->plots.count; i++) {
        const struct series *series = &timeline->profile->series.at[timeline->plots.at[i].series];
        if ((*number_map_slot(&seen, (uintptr_t)series->id))++)
            continue;
        char peak[sizeof(struct figure) + 8];
        snprintf(peak, sizeof peak, "up to %s",
                 format_brief(series->unit, timeline->plots.at[i].maximum).text);
        menu_add(view->viewer, (struct menu_item){string_or(series->title, "Counter"), peak,
                                                  chart->is_plotted[i], i});
    }
    number_map_free(&seen);
}

static void write_memory_page(struct view *view, struct pen *pen)
{
    const struct profile *profile = chart_of(view)->timeline->profile;
    memory_picture_draw(view->state, pen, PAGE_METRIC_LIMIT);
    pen_newline(pen);
    for (uint32_t i = 1; i < profile->metrics.count; i++) {
        const struct metric *metric = &profile->metrics.at[i];
        if (metric->present && metric->level && metric->prominence != SHOW_NEVER)
            pen_field(pen, 20, metric->title, metric->meaning);
    }
}

static void show_memory(struct view *view)
{
    if (memory_picture_height(chart_of(view)->timeline->profile, 1))
        page_open(view->viewer, "Memory hierarchy", write_memory_page);
    else
        viewer_say(view->viewer, "This result has no figures for caches or memory.");
}

static const struct binding bindings[] = {
    {"<Enter>", "source", "Go to the source of the kernel under the cursor", enter},
    {"+ =", "zoom", "Zoom in on the cursor", zoom_in},
    {"- _", NULL, "Zoom out", zoom_out},
    {"]", "next", "The next launch; on the chosen kernel's row, its next launch", step_on},
    {"[", NULL, "The launch before", step_back},
    {"v", "range", "Start a range at the cursor; again, filter all panes to it", select_range},
    {"g", "gap", "The longest idle gap of a GPU; again, the next longest", go_to_gap},
    {"c", "counters", "Choose the counters to plot", choose_counters},
    {"z", "fit", "Zoom to the launch, span or gap under the cursor", zoom_to_pointed},
    {"0", "all", "Show the whole run", show_all},
    {"o <Space>", "levels", "Open or close the levels of a row: callees, or launches that overlap",
     toggle_levels},
    {"m", "memory", "The kernel's memory hierarchy in full", show_memory},
    {"V", NULL, "Filter all panes to the launch, span or gap under the cursor", filter_to_pointed},
    {"h <Left>", NULL, "Move the cursor a cell earlier", cursor_left},
    {"l <Right>", NULL, "Move the cursor a cell later", cursor_right},
    {",", NULL, "Pan a quarter of the view earlier", pan_left},
    {".", "pan", "Pan a quarter of the view later", pan_right},
    {NULL},
};

const struct pane graphics_pane = {
    .title = "Graphics",
    .bindings = bindings,
    .open = open_graphics,
    .close = close_graphics,
    .draw = draw,
    .move = move,
    .selection = selection,
    .narrow = narrow,
    .find = find,
    .click = click,
    .crumb = crumb,
    .copy = copy,
};
