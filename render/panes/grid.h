/* The tree grid of Bottom-up and Top-down. */
#ifndef HOTPANE_RENDER_PANES_GRID_H
#define HOTPANE_RENDER_PANES_GRID_H

#include "render/panes/columns.h"

struct grid {
    struct outline *outline;
    struct columns columns;
    node_list rows; /* those that are not inside a closed node */
    uint32_t cursor;
    uint32_t first;
    bool shows_details;
    int wanted_name_width;
    int row_count_shown; /* in the last frame */
};

/* Lists the rows again after a change, and selects `selected` if it is among them. */
void grid_list_rows(struct grid *grid, const struct node *selected);
/* NULL if there are no rows. */
struct node *grid_selected(const struct grid *grid);
void grid_draw(struct grid *grid, struct canvas canvas);

#endif
