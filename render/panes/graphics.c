#include "render/panes/graphics.h"

#include "render/panes/diagnostics.h"

enum {
    RULER_TOP = 1,
    RULER_HEIGHT = 2,
    DETAIL_HEIGHT = 4,
    FEWEST_ROW_LINES = 7,
    LOWEST_PLOT = 2,
    TALLEST_PLOT = 7,
    SPACED_PLOT = 4, /* from this height on, its top line is left empty */
    NARROW_WIDTH = 64,
};

static int label_width(int width)
{
    return MIN(MAX(width / 6 + 6, 10), 30);
}

static int readout_width(int width)
{
    return width < NARROW_WIDTH ? 0 : MIN(width / 4 - 7, 32);
}

uint32_t graphics_columns(int width)
{
    return (uint32_t)MIN(MAX(width - label_width(width) - readout_width(width) - 1, 1),
                         VIEW_COLUMN_LIMIT);
}

struct reading graphics_reading(const struct graphics *graphics)
{
    const struct timeline_view *view = graphics->views[graphics->side];
    if (!view->rows.count)
        return (struct reading){0};
    const struct timeline_row *row = &view->rows.at[view->row];
    for (uint32_t i = 0; row->kind == ROW_PLOT && i < view->row; i++) {
        const struct timeline_row *above = &view->rows.at[i];
        if (!row_is_lane(above) || view->timeline->lanes.at[above->index].kind != LANE_KERNELS ||
            timeline_view_run(view, above) != timeline_view_run(view, row))
            continue;
        const struct reading reading = timeline_view_read(view, above);
        if (reading.launch)
            return reading;
    }
    return timeline_view_read(view, row);
}

uint32_t graphics_kernel(const struct graphics *graphics)
{
    const struct timeline_view *view = graphics->views[graphics->side];
    const struct profile *profile = view->timeline->profile;
    const struct table *kernels = graphics->kernels[graphics->side];
    const uint32_t task = profile->launches.at[graphics_reading(graphics).launch].task;
    if (task && profile->tasks.at[task].kind == TASK_KERNEL)
        return task;
    return view->task || !kernels || !kernels->rows.count ? view->task
                                                          : kernels->rows.at[0].place.task;
}

/* The rows of both sides of a comparison, one after the other, each with the line it starts on. */
struct walker {
    const struct graphics *graphics;
    enum side side;
    const struct timeline_row *row; /* NULL for a side's heading */
    uint32_t next;
    uint32_t line;
    uint32_t height;
};

static bool walk_on(struct walker *walker)
{
    const struct graphics *graphics = walker->graphics;
    const bool is_first = walker->line == 0 && walker->height == 0;
    walker->line += walker->height;
    walker->height = 1;
    walker->row = NULL;
    if (is_first && graphics->views[BEFORE])
        return true;
    const struct timeline_view *view = graphics->views[walker->side];
    if (walker->next < view->rows.count) {
        walker->row = &view->rows.at[walker->next++];
        walker->height = walker->row->kind == ROW_PLOT ? (uint32_t)graphics->layout.plot_height : 1;
        return true;
    }
    if (walker->side == BEFORE || !graphics->views[BEFORE])
        return false;
    walker->side = BEFORE;
    walker->next = 0;
    return true;
}

static bool is_selected(const struct walker *walker)
{
    return walker->row && walker->side == walker->graphics->side &&
           walker->next - 1 == walker->graphics->views[walker->side]->row;
}

/* Plots share out the room that the lanes leave. Returns how many lines there are. */
static uint32_t fit_rows(struct graphics *graphics)
{
    struct graphics_layout *layout = &graphics->layout;
    int plots = 0;
    int others = 0;
    layout->plot_height = 1;
    for (struct walker walker = {graphics}; walk_on(&walker);)
        *(walker.row && walker.row->kind == ROW_PLOT ? &plots : &others) += 1;
    const int room = layout->rows_height - MIN(others, layout->rows_height / 2);
    layout->plot_height = MIN(MAX(room / MAX(plots, 1), LOWEST_PLOT), TALLEST_PLOT);
    const uint32_t count = (uint32_t)others + (uint32_t)plots * (uint32_t)layout->plot_height;
    for (struct walker walker = {graphics}; walk_on(&walker);) {
        if (!is_selected(&walker))
            continue;
        layout->first_line = scroll_to(layout->first_line, walker.line + walker.height - 1, count,
                                       layout->rows_height);
        layout->first_line = scroll_to(layout->first_line, walker.line, count, layout->rows_height);
    }
    return count;
}

static void draw_rows(struct graphics *graphics, struct canvas canvas)
{
    const struct graphics_layout *layout = &graphics->layout;
    const int columns = (int)graphics->views[AFTER]->columns;
    const uint32_t count = fit_rows(graphics);
    uint32_t hidden_above = 0;
    int y = 0;
    for (struct walker walker = {graphics}; y < canvas.height && walk_on(&walker);) {
        if (walker.line < layout->first_line) {
            hidden_above = walker.line + walker.height;
            continue;
        }
        const int spacing = walker.height >= SPACED_PLOT;
        y = (int)(walker.line - hidden_above) + spacing;
        const int height = (int)walker.height - spacing;
        const int right = layout->label_width + columns + 1;
        const struct row_frame frame = {
            canvas_part(canvas, 0, y, layout->label_width - 1, height),
            canvas_part(canvas, layout->label_width, y, columns, height),
            canvas_part(canvas, right, y, canvas.width - right, height), is_selected(&walker)};
        /* A plot with its lower part cut off would show wrong heights. */
        if (y + height > canvas.height && y > 0)
            break;
        if (walker.row)
            graphics_draw_row(graphics, walker.side, walker.row, &frame);
        else
            canvas_rule(canvas, y, walker.side == AFTER ? "After" : "Before");
    }
    graphics->layout.first_line = hidden_above;
    graphics->layout.has_more = count > hidden_above + (uint32_t)canvas.height;
}

void graphics_point_at(struct graphics *graphics, int x, int y)
{
    const struct graphics_layout *layout = &graphics->layout;
    const int line = y - layout->rows_top;
    if (line >= layout->rows_height)
        return;
    for (struct walker walker = {graphics}; line >= 0 && walk_on(&walker);) {
        if (walker.row && layout->first_line + (uint32_t)line - walker.line < walker.height) {
            graphics->side = walker.side;
            timeline_view_select_row(graphics->views[walker.side], walker.next - 1);
        }
    }
    struct timeline_view *view = graphics->views[graphics->side];
    const int column = x - layout->label_width;
    if (column >= 0 && column < (int)view->columns)
        timeline_view_move_cursor(view, column - (int)timeline_view_column(view, view->cursor));
}

static void draw_headline(const struct graphics *graphics, struct canvas canvas)
{
    const struct timeline_view *view = graphics->views[graphics->side];
    const struct time_range range = timeline_view_selection(view);
    const int64_t cell = view->span / view->columns;
    struct pen pen = {canvas, 1};
    if (range.is_set)
        pen_printf(&pen, ROLE_WARNING, "%s to %s (%s): Enter filters all panes, Esc cancels.",
                   graphics_instant(range.from, cell).text, graphics_instant(range.to, cell).text,
                   graphics_duration(range.to - range.from).text);
    else if (view->timeline->is_sequence)
        pen_text(&pen, ROLE_STRONG,
                 "Kernels were replayed: they are drawn end to end, not when they ran.");
    else if (graphics->verdict)
        pen_text(&pen, ROLE_STRONG, graphics->verdict);
    else
        pen_printf(&pen, ROLE_STRONG, "What the threads did in %s.",
                   graphics_duration(view->timeline->length).text);
    if (view->timeline->undrawn_count && !range.is_set)
        pen_printf(&pen, ROLE_WARNING, " ! %u untimed, not drawn", view->timeline->undrawn_count);
}

static bool has_hidden_counter(const struct timeline_view *view)
{
    for (uint32_t i = 0; i < view->timeline->counters.count; i++)
        if (!view->is_plotted[i])
            return true;
    return false;
}

static void draw_nothing(const struct graphics *graphics, struct canvas canvas)
{
    const struct timeline *timeline = graphics->views[AFTER]->timeline;
    struct pen pen = {canvas, 1, 1, 1};
    if (timeline->counters.count ||
        (graphics->scope->filter_count &&
         (profile_is_timed(timeline->profile) || timeline->is_sequence))) {
        pen_paragraph(&pen, ROLE_PLAIN,
                      graphics->scope->filter_count ? "The filters leave no track. F clears them."
                                                    : "No counter is chosen. Press c to choose.");
        return;
    }
    if (!profile_has_cost(timeline->profile)) {
        draw_emptiness(canvas, graphics->pair->profiles[AFTER]);
        return;
    }
    pen_paragraph(&pen, ROLE_STRONG, "This result has totals but no times.");
    pen_paragraph(&pen, ROLE_PLAIN,
                  "There is no timeline to draw, and it cannot be filtered by time. For one, open "
                  "the profiler's own result in place of a report, or record a trace.");
    pen_newline(&pen);
    memory_picture_draw(graphics, &pen, canvas.height - pen.y - 3);
}

void graphics_draw(struct graphics *graphics, struct canvas canvas)
{
    const struct timeline_view *before = graphics->views[BEFORE];
    if (!graphics->views[AFTER]->rows.count && !(before && before->rows.count)) {
        draw_nothing(graphics, canvas);
        return;
    }
    struct graphics_layout *layout = &graphics->layout;
    for (enum side side = AFTER; side < SIDE_COUNT && graphics->views[side]; side++)
        timeline_view_set_columns(graphics->views[side], graphics_columns(canvas.width));
    layout->label_width = label_width(canvas.width);
    layout->rows_top = RULER_TOP + RULER_HEIGHT;
    const int room = canvas.height - layout->rows_top;
    const int detail = room >= DETAIL_HEIGHT + FEWEST_ROW_LINES ? DETAIL_HEIGHT : MIN(room / 2, 2);
    const int metric_limit = canvas.height < 30 ? 2 : 4;
    int memory = memory_picture_height(graphics->pair->profiles[graphics->side], metric_limit);
    memory = room - detail - memory >= FEWEST_ROW_LINES ? memory : 0;
    layout->rows_height = MAX(room - detail - memory, 1);

    draw_headline(graphics, canvas_row(canvas, 0));
    graphics_draw_ruler(graphics, canvas_part(canvas, layout->label_width, RULER_TOP,
                                              canvas.width - layout->label_width, RULER_HEIGHT));
    draw_rows(graphics,
              canvas_part(canvas, 0, layout->rows_top, canvas.width, layout->rows_height));
    const int bottom = layout->rows_top + layout->rows_height;
    graphics_draw_detail(graphics, canvas_part(canvas, 0, bottom, canvas.width, detail));
    if (has_hidden_counter(graphics->views[graphics->side])) {
        struct pen pen = {canvas_part(canvas, 0, RULER_TOP, layout->label_width - 1, 1), 1};
        pen_text(&pen, ROLE_KEY, "c");
        pen_text(&pen, ROLE_FAINT, " more plots");
    }
    if (layout->first_line)
        canvas_text(canvas, 1, layout->rows_top - 1, ROLE_FAINT, "↑ more");
    if (layout->has_more)
        canvas_text_right(canvas, canvas.width - 1, bottom, ROLE_FAINT, " ↓ more ");
    if (memory)
        memory_picture_draw(graphics, &(struct pen){canvas, 1, bottom + detail, 1}, metric_limit);
}
