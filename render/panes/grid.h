/* The tree grid of Bottom-up and Top-down, which a flame graph may stand in for. */
#ifndef HOTPANE_RENDER_PANES_GRID_H
#define HOTPANE_RENDER_PANES_GRID_H

#include "render/panes/calls_panel.h"
#include "render/panes/columns.h"

/* What the user has done to a node. */
enum node_mark {
    MARK_OPEN = 1,
    MARK_CHAIN_SHOWN = 2, /* the framework's frames under it */
    MARK_SMALL_SHOWN = 4, /* its small children */
    MARK_SOUGHT = 8,      /* it shows although it is small */
};

struct grid_row {
    struct node *node;
    uint32_t level;
    uint32_t folded_frames; /* between it and the rows under it */
    uint32_t
        small_count; /* if set, the row stands for that many small or unlisted children of `node` */
    double small_share;
};

struct flame_box {
    struct node *node; /* NULL stands for siblings that are each narrower than a cell */
    uint32_t level;
    double start; /* in cells */
    double width;
};

struct flame {
    struct node *selected; /* NULL while the grid shows its rows */
    struct node *zoomed;   /* as wide as the screen */
    enum side side;        /* whose costs are the widths */
    const struct pattern *sought;
    double sought_share;
    uint32_t first_level;
    int width; /* this and the rest: of the last frame */
    int height;
    VEC(struct flame_box) boxes; /* by level, then from the left */
};

struct grid {
    struct outline *outline; /* borrowed, so what the user does to it is kept here */
    struct order order;
    bool is_order_chosen;
    bool lists_all; /* launches, however many */
    struct number_map marks;
    bool folds;
    struct columns columns;
    VEC(struct grid_row) rows; /* those that are not inside a closed node */
    uint32_t cursor;
    uint32_t first;
    bool shows_details;
    int wanted_name_width;
    int row_count_shown; /* in the last frame */
    struct calls_panel calls;
    struct flame flame;
};

bool grid_has_mark(const struct grid *grid, const struct node *node, enum node_mark mark);
void grid_set_mark(struct grid *grid, const struct node *node, enum node_mark mark, bool is_set);
/* The metric by which frames and rows are folded. */
uint32_t grid_fold_metric(const struct grid *grid);
/* The node whose children show under `node`: itself, or the end of a folded chain. */
struct node *grid_chain_end(const struct grid *grid, struct node *node);
/* The nodes that show above `node`, from the root, and then `node`. Unfolds what hides it. */
node_list grid_path(struct grid *grid, struct node *node);
/* Lists the rows again after a change, and opens the way to `selected`, unless that is NULL. */
void grid_list_rows(struct grid *grid, struct node *selected);
/* NULL if there are no rows, or the selection stands for many. */
struct node *grid_selected(const struct grid *grid);
/* Brings the panel of callers and callees to the selected row. False if that has no such panel. */
bool grid_find_calls(struct grid *grid);
void grid_draw(struct grid *grid, struct canvas canvas);

#endif
