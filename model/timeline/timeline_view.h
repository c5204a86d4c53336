/* The part of a timeline that is on show: its rows, the window in time, the cursor and the range
 * being selected. Nothing here takes longer with more launches, except choosing a kernel. */
#ifndef HOTPANE_MODEL_TIMELINE_TIMELINE_VIEW_H
#define HOTPANE_MODEL_TIMELINE_TIMELINE_VIEW_H

#include "model/query/scope.h"
#include "model/timeline/timeline.h"

enum {
    VIEW_COLUMN_LIMIT = 512
};

enum timeline_row_kind {
    ROW_RANK,  /* a heading; `index` is the run */
    ROW_TASK,  /* the launches of the chosen kernel, from all lanes */
    ROW_LANE,  /* all levels of a lane in one */
    ROW_LEVEL, /* one level of an open lane */
    ROW_PLOT,
};

struct timeline_row {
    enum timeline_row_kind kind;
    uint32_t index; /* of the lane or counter */
    uint32_t level;
    bool is_first; /* of its device or thread, whose name it carries */
};

static inline bool row_is_lane(const struct timeline_row *row)
{
    return row->kind == ROW_LANE || row->kind == ROW_LEVEL;
}

struct timeline_view {
    struct profile *profile;
    const struct timeline *timeline; /* borrowed */
    VEC(struct timeline_row) rows;
    uint32_t row;       /* the selected one */
    bool *is_open;      /* by lane */
    bool *is_plotted;   /* by counter */
    struct plot *plots; /* by counter; empty unless it is plotted */

    int64_t length; /* the timeline's, or that of a longer one drawn beside it */
    int64_t from;
    int64_t span; /* at least a nanosecond for each column */
    uint32_t columns;
    int64_t cursor;
    int64_t anchor; /* where the range being selected began */
    bool is_selecting;

    uint32_t task;   /* the chosen kernel, if any */
    uint32_t launch; /* the one stepped to, until the cursor moves */
    uint32_t spells_visited;
    struct launch_set launches; /* of the chosen kernel */
};

/* As `earlier` was left; without one, on the whole run with the cursor on the longest kernel. */
struct timeline_view *timeline_view_new(struct profile *profile, const struct scope *scope,
                                        const struct timeline_view *earlier);
void timeline_view_free(struct timeline_view *view);

/* Rows. */
void timeline_view_select_row(struct timeline_view *view, int64_t row);
/* False if the selected row has only one level. */
bool timeline_view_toggle_lane(struct timeline_view *view);
/* Shows or hides this counter on every track that has it. Showing it selects it. */
void timeline_view_toggle_counter(struct timeline_view *view, uint32_t counter);
/* Goes to the task's longest launch, or to `launch` if that is not none. None clears the choice. */
void timeline_view_choose_task(struct timeline_view *view, uint32_t task, uint32_t launch);
uint32_t timeline_view_run(const struct timeline_view *view, const struct timeline_row *row);
/* NULL for a heading or a plot. */
const struct band *timeline_view_band(const struct timeline_view *view,
                                      const struct timeline_row *row);
/* NULL unless it is a lane or a level. */
const struct lane *timeline_view_lane(const struct timeline_view *view,
                                      const struct timeline_row *row);

/* The window. Column `columns` gives its end. */
void timeline_view_take_window(struct timeline_view *view, const struct timeline_view *other);
void timeline_view_set_columns(struct timeline_view *view, uint32_t columns);
int64_t timeline_view_edge(const struct timeline_view *view, uint32_t column);
/* The nearest column, for a time outside the window. */
uint32_t timeline_view_column(const struct timeline_view *view, int64_t time);
void timeline_view_move_cursor(struct timeline_view *view, int columns);
void timeline_view_set_cursor(struct timeline_view *view, int64_t time);
/* By quarters of the window. */
void timeline_view_pan(struct timeline_view *view, int quarters);
/* False at the limit. */
bool timeline_view_zoom(struct timeline_view *view, bool is_inward);
void timeline_view_show_all(struct timeline_view *view);
/* From the first kernel to the last, if that is under half of the run; else all. */
void timeline_view_show_work(struct timeline_view *view);
/* With a margin at each side. */
void timeline_view_show(struct timeline_view *view, int64_t from, int64_t to);

/* Does nothing for one that has no start. */
void timeline_view_go_to_launch(struct timeline_view *view, uint32_t launch);
/* These two are false or NULL if there is no such thing. Steps go through the launches of the
 * selected row's run, or of the chosen kernel. Idle spells come longest first, then again. */
bool timeline_view_step(struct timeline_view *view, bool is_forward);
const struct idle_spell *timeline_view_next_idle(struct timeline_view *view);

/* What a row has under the cursor. */
struct reading {
    const char *name; /* of the launch or the innermost span; NULL if there is none */
    int64_t start;
    int64_t duration;
    uint32_t launch;
    uint32_t span;
    uint32_t count; /* of the marks beside it in the cursor's cell, itself included */
    double busy;    /* the share of the cell, from 0 to 1; for a plot, its value or NAN */
};

struct reading timeline_view_read(const struct timeline_view *view, const struct timeline_row *row);
/* The stretch with nothing in it round the cursor; unset if the cursor is on something. */
struct time_range timeline_view_idle_at_cursor(const struct timeline_view *view,
                                               const struct timeline_row *row);
/* From the anchor to the cursor, in whole cells; unset unless a range is being selected. */
struct time_range timeline_view_selection(const struct timeline_view *view);

/* One cell of a row. */
struct timeline_cell {
    double busy;  /* exactly 0 and 1 only for nothing and for all */
    uint32_t row; /* of a mark that fills this cell and enough others to carry its name */
};

/* Fills `columns` cells. Of nested spans it takes the innermost that is `label_width` cells wide.
 */
void timeline_view_cells(const struct timeline_view *view, const struct timeline_row *row,
                         uint32_t label_width, struct timeline_cell *cells);
void timeline_view_values(const struct timeline_view *view, const struct plot *plot,
                          double *values);

#endif
