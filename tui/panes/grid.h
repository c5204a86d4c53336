/* What the tree grid shares with its menus, its panel of calls and the flame graph. */
#ifndef HOTPANE_TUI_PANES_GRID_H
#define HOTPANE_TUI_PANES_GRID_H

#include "render/panes/grid.h"
#include "tui/viewer/moving.h"

extern const struct grouping grid_by_function;
extern const struct inner_keys grid_calls_keys;

/* Makes the view's state, with the settings of `earlier` unless that is NULL. */
void grid_build(struct view *view, const struct grid *earlier, enum outline_kind kind,
                struct grouping grouping);
void grid_discard(struct grid *grid);
/* The last node that shows on the path along which each has at least that share of the one before;
 * NULL for the root. */
struct node *grid_hot_path_end(struct grid *grid, struct node *node, double least_share);
/* Shows the frames that are folded under the node, or folds them. False if there are none. */
bool grid_toggle_chain(struct grid *grid, struct node *node);

void grid_close(struct view *view);
void grid_selection(struct view *view, struct focus *focus);
bool grid_narrow(struct view *view, struct scope *scope);
void grid_copy(struct view *view, struct text *text);
void grid_open_source(struct view *view);
void grid_show_details(struct view *view);
void grid_keep_only_selection(struct view *view);
void flame_take_over(struct view *view);
/* Adds the rows that `node` lies under, and with `names_node` the node too. */
void grid_add_trail(struct view *view, string_list *names, struct node *node, bool names_node);

/* Obstacles. */
const char *grid_lacks_selection(struct view *view);
const char *grid_lacks_source(struct view *view);
const char *grid_lacks_chain(struct view *view);
const char *grid_cannot_filter(struct view *view);
const char *grid_lacks_calls(struct view *view);
const char *grid_lacks_totals(struct view *view);

/* Puts the cursor on the first of that list. False if it is empty. */
bool grid_enter_calls(struct grid *grid, enum relation list);
/* Goes to the selected row's callers or callees, in Bottom-up. */
void grid_go_to_callers(struct view *view);
void grid_go_to_callees(struct view *view);
void grid_sort_by_total(struct view *view);

/* Shows the grid with this grouping, keeping the selection where it can. */
void grid_regroup(struct view *view, struct grouping grouping);
/* Gives the launches that have no row theirs. Returns the view's grid, which may be a new one. */
struct grid *grid_list_all(struct view *view);
void grid_ask_for_grouping(struct view *view);
void grid_ask_for_subgroup(struct view *view);
void grid_ask_for_order(struct view *view);
void grid_ask_for_columns(struct view *view);
/* By a column's index, or by name for any other; the same again turns the order round. */
void grid_sort_by(struct view *view, uint64_t column);

#endif
