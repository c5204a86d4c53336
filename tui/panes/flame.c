/* Top-down as a flame graph. It shares the grid's state, so either can take over from the other. */
#include "render/panes/flame.h"

#include "model/query/folds.h"
#include "tui/panes/grid.h"

enum {
    WIDTH_BEFORE_DRAWING = 80,
    LEVELS_SEARCHED =
        64, /* below the selection, among callers, which are worked out level by level */
};

static void select_box(struct grid *grid, struct node *node)
{
    while (node && node->parent && !(flame_amount(grid, node) > 0))
        node = node->parent;
    grid->flame.selected = node ? node : &grid->outline->root;
}

static void seek(struct view *view, const struct pattern *pattern)
{
    struct grid *grid = view->state;
    const struct profile_pair *pair = view->viewer->pair;
    const enum side side = grid->flame.side;
    grid->flame.sought = pattern;
    if (!pattern)
        return;
    struct outline *outline =
        outline_borrow(view->viewer->pair, OUTLINE_TOP_DOWN, &view->scope, &grid_by_function);
    struct arena arena = {0};
    const double *found = call_tree_total_through(
        outline->trees[side], &(struct filter){BY_FUNCTION, MATCH_PATTERN, .pattern = pattern},
        &arena);
    grid->flame.sought_share =
        zero_if_absent(totals_share(pair->profiles[side], found, outline_sum(outline, side),
                                    pair_metric(pair, side, outline_main_metric(outline))));
    arena_free(&arena);
    outline_give_back(outline);
}

/* Takes over the selection of the grid's rows. */
static void start(struct view *view, const struct flame *earlier)
{
    struct grid *grid = view->state;
    grid->flame.side = earlier->side;
    grid->flame.zoomed = &grid->outline->root;
    grid->flame.width = view->viewer->width ? view->viewer->width : WIDTH_BEFORE_DRAWING;
    select_box(grid, grid_selected(grid));
    seek(view, earlier->sought);
}

static void open_flame(struct view *view, const struct view *earlier)
{
    const struct grid *old = earlier->state;
    grid_build(view, old, old->outline->kind, grid_by_function);
    start(view, &old->flame);
}

void flame_take_over(struct view *view)
{
    view->pane = &flame_mode;
    start(view, &((struct grid *)view->state)->flame);
}

static void turn_over(struct view *view)
{
    struct grid *old = view->state;
    view->focus = view_selection(view);
    grid_build(view, old,
               old->outline->kind == OUTLINE_TOP_DOWN ? OUTLINE_BOTTOM_UP : OUTLINE_TOP_DOWN,
               grid_by_function);
    start(view, &old->flame);
    grid_discard(old);
}

static void show_tree(struct view *view)
{
    if (((struct grid *)view->state)->outline->kind != OUTLINE_TOP_DOWN)
        turn_over(view);
    struct grid *grid = view->state;
    struct node *node = grid_selected(grid);
    grid->flame.selected = NULL;
    grid_list_rows(grid, node && node->key != BY_FUNCTION ? node->parent : node);
    view->pane = &top_down_pane;
}

static void draw(struct view *view, struct canvas canvas)
{
    flame_draw(view->state, canvas);
}

static void move(struct view *view, int64_t steps)
{
    struct grid *grid = view->state;
    struct flame *flame = &grid->flame;
    if (steps < 0) {
        node_list path = grid_path(grid, flame->selected);
        flame->selected = path.at[cursor_moved(path.count - 1, steps, path.count)];
        VEC_FREE(&path);
    }
    for (; steps > 0; steps--) {
        node_list children = flame_children(grid, flame->selected);
        steps = children.count ? steps : 0;
        flame->selected = children.count ? children.at[0] : flame->selected;
        VEC_FREE(&children);
    }
}

/* The rows are the levels of the selected stack, and one more if it goes on. */
static struct row_window window(struct view *view)
{
    struct grid *grid = view->state;
    if (!(flame_amount(grid, &grid->outline->root) > 0))
        return (struct row_window){0};
    node_list path = grid_path(grid, grid->flame.selected);
    node_list children = flame_children(grid, grid->flame.selected);
    const struct row_window window = {path.count - 1, path.count + (children.count > 0),
                                      grid->flame.height};
    VEC_FREE(&children);
    VEC_FREE(&path);
    return window;
}

static void trail(struct view *view, string_list *names, bool names_selection)
{
    const struct flame *flame = &((const struct grid *)view->state)->flame;
    trail_add(view->viewer, names, view->pane->title);
    grid_add_trail(view, names, names_selection ? flame->selected : flame->zoomed, true);
}

/* To the next sibling, however narrow; past the last, to the next box of the level. */
static void move_sideways(struct view *view, int step)
{
    struct grid *grid = view->state;
    struct flame *flame = &grid->flame;
    struct node *next = NULL;
    const uint32_t at = flame_lay_out(grid, 0);
    for (int64_t i = (int64_t)at + step;
         !next && i < flame->boxes.count && flame->boxes.at[i].level == flame->boxes.at[at].level;
         i += step)
        next = flame->boxes.at[i].node;
    node_list path = grid_path(grid, flame->selected);
    node_list siblings = flame_children(grid, path.at[path.count - 2]);
    for (int64_t i = MAX(-step, 0); !next && i < siblings.count && i + step < siblings.count; i++)
        next = siblings.at[i] == flame->selected ? siblings.at[i + step] : NULL;
    if (next && flame->zoomed == flame->selected)
        flame->zoomed = next;
    if (next)
        flame->selected = next;
    else
        viewer_say(view->viewer, "There is no box to the %s.", step < 0 ? "left" : "right");
    VEC_FREE(&siblings);
    VEC_FREE(&path);
}

static void move_right(struct view *view)
{
    move_sideways(view, 1);
}

static void move_left(struct view *view)
{
    move_sideways(view, -1);
}

static const char *is_full_width(struct view *view)
{
    const struct grid *grid = view->state;
    return flame_amount(grid, grid->flame.selected) < flame_amount(grid, grid->flame.zoomed) ||
                   grid->flame.selected->depth < grid->flame.zoomed->depth
               ? NULL
               : string_or(view_lacks_rows(view), "This box is as wide as the screen already.");
}

static void zoom_in(struct view *view)
{
    struct flame *flame = &((struct grid *)view->state)->flame;
    flame->zoomed = flame->selected;
}

static bool is_zoomed(struct view *view)
{
    return ((const struct grid *)view->state)->flame.zoomed->parent != NULL;
}

static const char *shows_all(struct view *view)
{
    return is_zoomed(view) ? NULL : "The whole graph shows.";
}

static const char *has_nothing_to_reset(struct view *view)
{
    return ((const struct grid *)view->state)->flame.sought ? NULL : shows_all(view);
}

/* To the nearest caller that is wider. The selection comes along if it would be too narrow. */
static void zoom_out(struct view *view)
{
    struct grid *grid = view->state;
    struct flame *flame = &grid->flame;
    const double before = flame_amount(grid, flame->zoomed);
    node_list path = grid_path(grid, flame->zoomed);
    while (path.count > 1 && !(flame_amount(grid, path.at[path.count - 1]) > before * 1.01))
        path.count--;
    flame->zoomed = path.at[path.count - 1];
    VEC_FREE(&path);
    path = grid_path(grid, flame->selected);
    while (path.at[path.count - 1]->depth > flame->zoomed->depth &&
           flame_amount(grid, path.at[path.count - 1]) * flame->width <
               flame_amount(grid, flame->zoomed))
        path.count--;
    flame->selected = path.at[path.count - 1];
    VEC_FREE(&path);
}

static void show_all(struct view *view)
{
    while (is_zoomed(view))
        zoom_out(view);
}

static void reset(struct view *view)
{
    show_all(view);
    ((struct grid *)view->state)->flame.sought = NULL;
}

/* Among the functions with self cost, however narrow, and then the boxes that are laid out. */
static struct node *find_among_callers(struct grid *grid, int step)
{
    struct flame *flame = &grid->flame;
    node_list found = {0};
    node_list roots = flame_children(grid, &grid->outline->root);
    for (uint32_t i = 0; i < roots.count; i++)
        if (flame_matches(grid, roots.at[i]))
            VEC_PUSH(&found, roots.at[i]);
    flame_lay_out(grid, LEVELS_SEARCHED);
    for (const struct flame_box *box = flame->boxes.at; box < VEC_END(&flame->boxes); box++)
        if (box->node && box->level > 1 && flame_matches(grid, box->node))
            VEC_PUSH(&found, box->node);
    uint32_t chosen = 0;
    for (uint32_t i = 0; step && i < found.count; i++)
        if (found.at[i] == flame->selected)
            chosen = (step < 0 ? i + found.count - 1 : i + 1) % found.count;
    struct node *node = found.count ? found.at[chosen] : NULL;
    VEC_FREE(&found);
    VEC_FREE(&roots);
    return node;
}

static enum found find(struct view *view, const struct pattern *pattern, int step)
{
    struct grid *grid = view->state;
    const struct node *selected = grid->flame.selected;
    if (pattern != grid->flame.sought)
        seek(view, pattern);
    struct node *found = NULL;
    if (grid->outline->kind == OUTLINE_TOP_DOWN) {
        const struct filter filter = {BY_FUNCTION, MATCH_PATTERN, .pattern = pattern};
        found = outline_find_call(grid->outline, &filter, step ? grid_selected(grid) : NULL, step);
        /* Those with no cost come last, and have no box. */
        if (found && !(flame_amount(grid, found) > 0))
            found = outline_find_call(grid->outline, &filter, NULL, 0);
    } else {
        found = find_among_callers(grid, step);
    }
    if (found && flame_amount(grid, found) > 0)
        grid->flame.selected = found;
    if (!(grid->flame.sought_share > 0))
        return FOUND_NONE;
    return grid->flame.selected == selected ? FOUND_SELECTED : FOUND_ANOTHER;
}

static void click(struct view *view, int x, int y)
{
    struct flame *flame = &((struct grid *)view->state)->flame;
    for (uint32_t i = 0; y > 0 && i < flame->boxes.count; i++) {
        const struct flame_box *box = &flame->boxes.at[i];
        if (!box->node || box->level != flame->first_level + (uint32_t)y - 1 ||
            x < lround(box->start) || x >= lround(box->start + box->width))
            continue;
        if (box->node == flame->selected)
            flame->zoomed = box->node;
        flame->selected = box->node;
    }
}

static void follow_hot_path(struct view *view)
{
    struct grid *grid = view->state;
    const struct node *selected = grid->flame.selected;
    select_box(grid, grid_hot_path_end(grid, grid->flame.selected, 0));
    if (grid->flame.selected == selected)
        viewer_say(view->viewer, "The heaviest path ends here.");
}

static void toggle_chain(struct view *view)
{
    struct grid *grid = view->state;
    grid_toggle_chain(grid, grid->flame.selected);
}

static void toggle_folds(struct view *view)
{
    struct grid *grid = view->state;
    grid->folds ^= true;
    viewer_say(view->viewer,
               grid->folds ? "Chains of framework frames are folded." : "Nothing is folded.");
}

static const char *lacks_other_side(struct view *view)
{
    return pair_compares(view->viewer->pair)
               ? NULL
               : "There is no earlier result; `hotpane diff` compares two.";
}

static void switch_side(struct view *view)
{
    struct grid *grid = view->state;
    grid->flame.side = grid->flame.side == AFTER ? BEFORE : AFTER;
    select_box(grid, grid->flame.selected);
    seek(view, grid->flame.sought);
    viewer_say(view->viewer, "The widths are those of the %s result.",
               grid->flame.side == BEFORE ? "earlier" : "later");
}

static const struct binding bindings[] = {
    {"<Enter>", "source", "Open the box's source, or the details of a kernel with no lines",
     grid_open_source, grid_lacks_source},
    {"+ = <Space>", "zoom", "Widen the box to the whole screen", zoom_in, is_full_width},
    {"-", NULL, "Zoom out a step", zoom_out, shows_all},
    {"v", "tree", "Back to the call tree", show_tree},
    {"/", "find", "Mark the functions with a text or regular expression, and give their share",
     view_ask_to_find, view_lacks_rows},
    {"b", "bottom-up", "Start from the functions' self costs, or from the roots", turn_over,
     view_lacks_rows},
    {"l <Right>", NULL, "To the next box", move_right, grid_lacks_selection},
    {"h <Left>", NULL, "To the box before", move_left, grid_lacks_selection},
    {"*", NULL, "Follow the heaviest path, until self cost outweighs the callees", follow_hot_path,
     view_lacks_rows},
    {"0", NULL, "Zoom all the way out, and clear the marks of a search", reset,
     has_nothing_to_reset},
    {"z", NULL, "Show or fold the framework's frames under the box (+N)", toggle_chain,
     grid_lacks_chain},
    {"Z", NULL, "Show or fold them everywhere", toggle_folds},
    {"B", NULL, "In a comparison, take the widths from before, or from after", switch_side,
     lacks_other_side},
    {"D", "details", "The whole name and all metrics", grid_show_details, grid_lacks_selection},
    {"<Tab>", "calls", "Go to the list of its callers", grid_go_to_callers, grid_lacks_calls},
    {"<S-Tab>", NULL, "Go to the list of its callees", grid_go_to_callees, grid_lacks_calls},
    {"x", "only this", "Filter all panes to this function, with all that it calls",
     grid_keep_only_selection, grid_cannot_filter},
    {NULL},
};

static const struct binding zoomed_bindings[] = {
    {"<Esc> <BS>", "zoom out", "Zoom all the way out", show_all},
    {NULL},
};

static const struct inner_keys zoomed_keys = {"While zoomed in", zoomed_bindings, is_zoomed};

const struct pane flame_mode = {
    .title = "Flame graph",
    .bindings = bindings,
    .open = open_flame,
    .close = grid_close,
    .draw = draw,
    .move = move,
    .window = window,
    .selection = grid_selection,
    .narrow = grid_narrow,
    .find = find,
    .click = click,
    .trail = trail,
    .copy = grid_copy,
    .mode_of = &top_down_pane,
    .inner = &zoomed_keys,
};
