/* The part of a timeline that is on show: its rows, the window in time, the cursor and the range
 * being selected. Nothing here takes longer with more launches, except choosing a kernel. */
#ifndef HOTPANE_MODEL_CHART_H
#define HOTPANE_MODEL_CHART_H

#include "model/scope.h"
#include "model/timeline.h"

enum {
    CHART_COLUMN_LIMIT = 512
};

enum chart_row_kind {
    CHART_RANK,  /* a heading; `index` is the run */
    CHART_TASK,  /* the launches of the chosen kernel, from all lanes */
    CHART_LANE,  /* all levels of a lane in one */
    CHART_LEVEL, /* one level of an open lane */
    CHART_PLOT,
};

struct chart_row {
    enum chart_row_kind kind;
    uint32_t index; /* of the lane or plot */
    uint32_t level;
    bool is_first; /* of its device or thread, whose name it carries */
};

struct chart {
    struct timeline *timeline;
    const struct scope *scope;
    VEC(struct chart_row) rows;
    uint32_t row;     /* the selected one */
    bool *is_open;    /* by lane */
    bool *is_plotted; /* by plot */

    int64_t length; /* the timeline's, or that of a longer one drawn beside it */
    int64_t from;
    int64_t span; /* at least a nanosecond for each column */
    uint32_t columns;
    int64_t cursor;
    int64_t anchor; /* where the range being selected began */
    bool is_selecting;

    uint32_t task;   /* the chosen kernel, if any */
    uint32_t launch; /* the one stepped to, until the cursor moves */
    uint32_t gaps_visited;
    struct launch_set launches; /* of the chosen kernel */
};

/* As `earlier` was left; without one, on the whole run with the cursor on the longest kernel. The
 * scope must outlive the chart. Its filters on ranks and tracks hide rows. */
struct chart *chart_new(const struct profile *profile, const struct scope *scope,
                        const struct chart *earlier);
void chart_free(struct chart *chart);

/* Rows. */
void chart_select_row(struct chart *chart, int64_t row);
/* False if the selected row has only one level. */
bool chart_toggle_lane(struct chart *chart);
/* Shows or hides this counter on every track that has it. */
void chart_toggle_counter(struct chart *chart, uint32_t plot);
/* Goes to the task's longest launch, or to `launch` if that is not none. None clears the choice. */
void chart_choose_task(struct chart *chart, uint32_t task, uint32_t launch);
uint32_t chart_run(const struct chart *chart, const struct chart_row *row);
/* NULL for a heading or a plot. */
const struct strip *chart_strip(const struct chart *chart, const struct chart_row *row);
/* NULL unless it is a lane or a level. */
const struct lane *chart_lane(const struct chart *chart, const struct chart_row *row);

/* The window. Column `columns` gives its end. */
void chart_take_window(struct chart *chart, const struct chart *other);
void chart_set_columns(struct chart *chart, uint32_t columns);
int64_t chart_edge(const struct chart *chart, uint32_t column);
/* The nearest column, for a time outside the window. */
uint32_t chart_column(const struct chart *chart, int64_t time);
void chart_move_cursor(struct chart *chart, int columns);
void chart_set_cursor(struct chart *chart, int64_t time);
/* By quarters of the window. */
void chart_pan(struct chart *chart, int quarters);
/* False at the limit. */
bool chart_zoom(struct chart *chart, bool is_inward);
void chart_show_all(struct chart *chart);
/* With a margin at each side. */
void chart_show(struct chart *chart, int64_t from, int64_t to);

/* Does nothing for one that has no start. */
void chart_go_to_launch(struct chart *chart, uint32_t launch);
/* These two are false or NULL if there is no such thing. Steps go through the launches of the
 * selected row's run, or of the chosen kernel. Gaps come longest first, then again. */
bool chart_step(struct chart *chart, bool is_forward);
const struct idle_gap *chart_next_gap(struct chart *chart);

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

struct reading chart_read(const struct chart *chart, const struct chart_row *row);
/* The stretch with nothing in it round the cursor; unset if the cursor is on something. */
struct time_range chart_gap_at_cursor(const struct chart *chart, const struct chart_row *row);
/* From the anchor to the cursor, in whole cells; unset unless a range is being selected. */
struct time_range chart_selection(const struct chart *chart);

/* One cell of a row. */
struct chart_cell {
    double busy;             /* exactly 0 and 1 only for nothing and for all */
    const struct mark *mark; /* one that fills this cell and enough others to carry its name */
};

/* Fills `columns` cells. Of nested spans it takes the innermost that is `label_width` cells wide.
 */
void chart_cells(const struct chart *chart, const struct chart_row *row, uint32_t label_width,
                 struct chart_cell *cells);
void chart_values(const struct chart *chart, const struct plot *plot, double *values);

#endif
