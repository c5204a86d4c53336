/* Bottom-up and Top-down: one tree grid over two kinds of outline. */
#include "tui/panes/grid.h"

#include "model/query/cache.h"
#include "model/query/folds.h"
#include "render/panes/details.h"
#include "render/panes/kernel_page.h"

enum {
    CALLER_PATH_LIMIT = 1000, /* each level of callers is a table of its own */
    TRAIL_LIMIT = 100,        /* more names than the widest screen holds */
};

const struct grouping grid_by_function = {{BY_FUNCTION}, 1};

static struct node *child_with_key(struct outline *outline, struct node *parent, const char *wanted)
{
    const node_list *children = outline_children(outline, parent);
    struct node *found = NULL;
    struct text key = {0};
    for (uint32_t i = 0; wanted && !found && i < children->count; i++) {
        text_truncate(&key, 0);
        node_stable_key(&key, outline, children->at[i]);
        found = string_equal(key.bytes, wanted) ? children->at[i] : NULL;
    }
    text_free(&key);
    return found;
}

struct node *grid_hot_path_end(struct grid *grid, struct node *node, double least_share)
{
    struct outline *outline = grid->outline;
    for (uint32_t i = 0; outline->kind == OUTLINE_TOP_DOWN || i < CALLER_PATH_LIMIT; i++) {
        struct node *child = node_hot_child(outline, grid_chain_end(grid, node),
                                            grid_fold_metric(grid), least_share);
        if (!child)
            break;
        node = child;
    }
    return node->parent ? node : NULL;
}

static struct node *find_focus(struct grid *grid, const struct focus *focus)
{
    struct outline *outline = grid->outline;
    struct node *node = &outline->root;
    if (outline->kind == OUTLINE_TOP_DOWN) {
        const struct filter wanted =
            focus->task ? (struct filter){BY_TASK, MATCH_KEY, focus->keys[BY_TASK]}
                        : (struct filter){BY_FUNCTION, MATCH_KEY, focus->keys[BY_FUNCTION]};
        node = wanted.text ? outline_find_call(outline, &wanted, NULL, 0) : NULL;
        return node ? node : grid_hot_path_end(grid, &outline->root, 0.5);
    }
    for (uint32_t i = 0; i < outline->grouping.count; i++) {
        struct node *child = child_with_key(outline, node, focus->keys[outline->grouping.keys[i]]);
        if (!child)
            break;
        node = child;
    }
    return node->parent ? node : NULL;
}

static void take_settings(struct grid *grid, const struct grid *earlier)
{
    grid->columns.shows_percent = earlier->columns.shows_percent;
    grid->shows_details = earlier->shows_details;
    grid->folds = earlier->folds;
    if (earlier->outline->grouping.keys[0] != grid->outline->grouping.keys[0] ||
        earlier->outline->kind != grid->outline->kind)
        return;
    for (uint32_t i = 0; i < MIN(grid->columns.list.count, earlier->columns.list.count); i++) {
        struct grid_column *column = &grid->columns.list.at[i];
        const struct grid_column *old = &earlier->columns.list.at[i];
        if (column->kind == old->kind && column->metric == old->metric &&
            column->measure == old->measure)
            column->is_shown = old->is_shown;
    }
    /* An order that the user never chose follows the metric that all panes rank by. */
    if (earlier->is_order_chosen &&
        earlier->order.metric < grid->outline->pair->profiles[AFTER]->metrics.count) {
        grid->order = earlier->order;
        grid->is_order_chosen = true;
    }
}

static bool must_list_all(const struct view *view, const struct grid *earlier)
{
    if (!earlier)
        return view->viewer->options->request.sort != NULL;
    return earlier->outline->grouping.keys[0] == BY_LAUNCH &&
           (earlier->lists_all || earlier->is_order_chosen);
}

static void borrow_outline(struct view *view, struct grid *grid, enum outline_kind kind,
                           struct grouping grouping)
{
    struct profile *profile = view_profile(view);
    if (kind == OUTLINE_TOP_DOWN)
        grouping = grid_by_function;
    else if (!grouping.count)
        grouping = grouping_default(profile);
    if (view->pane != &bottom_up_pane || grouping.keys[0] != BY_FUNCTION) {
        grid->outline = kind == OUTLINE_BOTTOM_UP && !grid->lists_all
                            ? outline_borrow_abridged(view->viewer->pair, &view->scope, &grouping)
                            : outline_borrow(view->viewer->pair, kind, &view->scope, &grouping);
        return;
    }
    grid->calls.tree = call_tree_borrow_by_line(profile, &view->scope);
    grid->outline = outline_borrow_with_totals(view->viewer->pair, &view->scope, &grouping);
    if (!grid->outline->root.branch->tables[AFTER]->has_calls) {
        cache_give_back(profile, grid->calls.tree);
        grid->calls.tree = NULL;
    }
}

/* With under a tenth of its cost its own, a function would be far down by self cost, among trifles.
 */
static bool mostly_calls(const struct outline *outline, const struct node *node)
{
    const uint32_t metric = outline_main_metric(outline);
    return !node_has_cost(node, AFTER) || 10 * node_value(outline, node, metric, MEASURE_SELF) <
                                              node_value(outline, node, metric, MEASURE_TOTAL);
}

void grid_build(struct view *view, const struct grid *earlier, enum outline_kind kind,
                struct grouping grouping)
{
    const struct request *request = &view->viewer->options->request;
    struct grid *grid = alloc_zeroed(1, sizeof *grid);
    grid->lists_all = must_list_all(view, earlier);
    borrow_outline(view, grid, kind, grouping);
    grid->order = (struct order){outline_main_metric(grid->outline), MEASURE_INCLUSIVE};
    outline_sort(grid->outline, grid->order);
    if (grid->outline->kind == OUTLINE_BOTTOM_UP && !pair_compares(grid->outline->pair))
        table_spread_over_threads(grid->outline->root.branch->tables[AFTER]);
    grid->columns = columns_for(grid->outline);
    grid->columns.marks_order = true;
    grid->shows_details = grid->folds = true;
    const uint32_t sorted_by =
        request->sort ? profile_find_metric(view_profile(view), request->sort) : METRIC_NONE;
    if (earlier)
        take_settings(grid, earlier);
    else if ((grid->is_order_chosen = sorted_by != METRIC_NONE))
        grid->order = (struct order){sorted_by, MEASURE_INCLUSIVE, request->is_ascending};
    outline_sort(grid->outline, grid->order);
    struct node *focus = find_focus(grid, &view->focus);
    if (focus && grid->calls.tree && !grid->is_order_chosen &&
        !pair_compares(grid->outline->pair) && mostly_calls(grid->outline, focus))
        grid->order.measure = MEASURE_TOTAL;
    grid_list_rows(grid, focus);
    view->state = grid;
}

static void open_grid(struct view *view, const struct view *earlier)
{
    const struct grid *old = earlier ? earlier->state : NULL;
    const struct grouping usual =
        old ? old->outline->grouping : view->viewer->options->request.grouping;
    struct focus *focus = &view->focus;
    grid_build(view, old, view->pane == &top_down_pane ? OUTLINE_TOP_DOWN : OUTLINE_BOTTOM_UP,
               focus->wants_steps   ? (struct grouping){{BY_STEP}, 1}
               : focus->wants_calls ? grid_by_function
                                    : usual);
    if (focus->wants_calls)
        view->opened_inside =
            grid_enter_calls(view->state, focus->wants_callees ? RELATION_CALLEE : RELATION_CALLER);
    focus->wants_steps = focus->wants_calls = false;
    /* Under a new metric, a row that has none of it would hold the view at the far end. */
    struct grid *grid = view->state;
    if (view->is_stale && grid_selected(grid) && !pair_compares(view->viewer->pair) &&
        !(node_share(grid->outline, grid_selected(grid), outline_main_metric(grid->outline)) > 0))
        grid->cursor = 0;
}

void grid_discard(struct grid *grid)
{
    columns_free(&grid->columns);
    VEC_FREE(&grid->rows);
    VEC_FREE(&grid->flame.boxes);
    number_map_free(&grid->marks);
    calls_free(&grid->calls.calls);
    if (grid->calls.tree)
        cache_give_back(grid->outline->pair->profiles[AFTER], grid->calls.tree);
    outline_give_back(grid->outline);
    free(grid);
}

void grid_close(struct view *view)
{
    grid_discard(view->state);
}

void grid_regroup(struct view *view, struct grouping grouping)
{
    struct grid *old = view->state;
    view->focus = view_selection(view);
    grid_build(view, old, OUTLINE_BOTTOM_UP, grouping);
    grid_discard(old);
    struct grid *grid = view->state;
    if (grouping.count > 1 && grid->rows.count) {
        grid_set_mark(grid, grid_selected(grid), MARK_OPEN, true);
        grid_list_rows(grid, grid_selected(grid));
    }
}

struct grid *grid_list_all(struct view *view)
{
    struct grid *grid = view->state;
    if (!outline_left_out(grid->outline))
        return grid;
    const uint32_t place = grid_selected(grid) ? 0 : grid->outline->root.branch->children.count;
    grid->lists_all = true;
    grid_regroup(view, grid->outline->grouping);
    grid = view->state;
    grid->cursor = place ? cursor_moved(place, 0, grid->rows.count) : grid->cursor;
    return grid;
}

static void draw(struct view *view, struct canvas canvas)
{
    grid_draw(view->state, canvas);
}

static void move(struct view *view, int64_t steps)
{
    struct grid *grid = view->state;
    struct calls_panel *panel = &grid->calls;
    if (panel->has_cursor)
        panel->cursor = cursor_moved(panel->cursor, steps, panel->calls.lists[panel->list].count);
    else
        grid->cursor = cursor_moved(grid->cursor, steps, grid->rows.count);
}

static struct row_window window(struct view *view)
{
    struct grid *grid = view->state;
    struct calls_panel *panel = &grid->calls;
    if (panel->has_cursor)
        return (struct row_window){panel->cursor, panel->calls.lists[panel->list].count,
                                   panel->row_count_shown, &panel->first};
    return (struct row_window){grid->cursor, grid->rows.count, grid->row_count_shown, &grid->first};
}

void grid_add_trail(struct view *view, string_list *names, struct node *node, bool names_node)
{
    node_list path = node ? grid_path(view->state, node) : (node_list){0};
    /* A stack may be thousands of frames deep. */
    for (uint32_t i = MAX(path.count, TRAIL_LIMIT + 1) - TRAIL_LIMIT; i + !names_node < path.count;
         i++)
        trail_add_place(view->viewer, names, node_side(path.at[i]), node_place(path.at[i]),
                        path.at[i]->key);
    VEC_FREE(&path);
}

static void trail(struct view *view, string_list *names, bool names_selection)
{
    const struct grid *grid = view->state;
    const struct grid_row *row = grid->rows.count ? &grid->rows.at[grid->cursor] : NULL;
    if (row)
        grid_add_trail(view, names, row->node,
                       names_selection || row->small_count || grid->calls.has_cursor);
    if (grid->calls.has_cursor && !names_selection)
        trail_add(view->viewer, names, grid->calls.list == RELATION_CALLER ? "Callers" : "Callees");
}

void grid_selection(struct view *view, struct focus *focus)
{
    const struct grid *grid = view->state;
    const struct node *selected = grid_selected(grid);
    const struct related_call *call = calls_panel_selected(&grid->calls);
    if (!selected)
        return;
    const struct place *place = node_place(selected);
    *focus = (struct focus){.row_key_is_set = true, .row_key = selected->key};
    if (call) {
        focus_add(view->viewer, focus, AFTER, &call->place, BY_FUNCTION);
        if (grid->calls.list == RELATION_CALLER && call->place.frame.line)
            focus_on_line(view->viewer, focus, &call->place);
        return;
    }
    for (const struct node *node = selected; node->parent; node = node->parent) {
        if (!focus->keys[node->key])
            focus_add(view->viewer, focus, node_side(node), node_place(node), node->key);
        /* A caller or callee stands for itself, not for the rows above it. */
        if (selected->is_caller || grid->outline->kind == OUTLINE_TOP_DOWN)
            break;
    }
    if (place->task && (selected->key == BY_LAUNCH || grid->outline->kind == OUTLINE_TOP_DOWN))
        focus_add(view->viewer, focus, node_side(selected), place, BY_TASK);
    if (grid->outline->kind == OUTLINE_TOP_DOWN && selected->key == BY_SOURCE_LINE &&
        selected->rows[AFTER])
        focus_on_line(view->viewer, focus, place);
    if (selected->key == BY_ADDRESS && selected->rows[AFTER]) {
        focus_on_line(view->viewer, focus, place);
        focus->location = place->leaf;
    }
}

bool grid_narrow(struct view *view, struct scope *scope)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    if (!node || !node->rows[AFTER])
        return false;
    const struct related_call *call = calls_panel_selected(&grid->calls);
    if (call || node->is_caller)
        scope_add_filter(
            scope,
            (struct filter){BY_FUNCTION, MATCH_ID,
                            .id = place_id(view_profile(view),
                                           call ? &call->place : node_place(node), BY_FUNCTION)});
    else
        *scope = outline_node_scope(grid->outline, node, AFTER);
    return true;
}

static bool row_has(struct view *view, uint32_t row, const struct pattern *pattern)
{
    const struct node *node = ((const struct grid *)view->state)->rows.at[row].node;
    if (!node->parent)
        return false;
    const struct profile *profile = view->viewer->pair->profiles[node_side(node)];
    const struct filter own = {node->key, MATCH_PATTERN, .pattern = pattern};
    const struct filter of_task = {BY_TASK, MATCH_PATTERN, .pattern = pattern};
    /* A launch's row shows its kernel's name too, unless it lies under that. */
    return place_matches(profile, node_place(node), &own) ||
           (node->key == BY_LAUNCH && node->depth == 1 &&
            place_matches(profile, node_place(node), &of_task));
}

static enum found find(struct view *view, const struct pattern *pattern, int step)
{
    struct grid *grid = view->state;
    grid->calls.has_cursor = false;
    if (grid->outline->kind != OUTLINE_TOP_DOWN) {
        const enum found found = view_find_row(view, pattern, step, row_has);
        if (found != FOUND_NONE || !outline_left_out(grid->outline))
            return found;
        grid_list_all(view);
        return view_find_row(view, pattern, step, row_has);
    }
    const struct node *selected = grid_selected(grid);
    struct node *found = outline_find_call(
        grid->outline, &(struct filter){BY_FUNCTION, MATCH_PATTERN, .pattern = pattern},
        step ? selected : NULL, step);
    if (!found)
        return FOUND_NONE;
    grid_list_rows(grid, found);
    return found == selected ? FOUND_SELECTED : FOUND_ANOTHER;
}

static void set_open(struct grid *grid, bool is_open)
{
    struct node *node = grid_selected(grid);
    grid_set_mark(grid, node, MARK_OPEN, is_open);
    grid_list_rows(grid, node);
}

bool grid_toggle_chain(struct grid *grid, struct node *node)
{
    struct node *end = fold_chain_end(grid->outline, node, grid_fold_metric(grid));
    const bool shows = !grid_has_mark(grid, node, MARK_CHAIN_SHOWN);
    for (struct node *frame = end; frame != node; frame = frame->parent) {
        grid_set_mark(grid, frame->parent, MARK_CHAIN_SHOWN, shows);
        grid_set_mark(grid, frame, MARK_OPEN, true);
    }
    return end != node && grid->folds;
}

/* The row above the selected one that it lies under; NULL at the first level. */
static struct node *row_above(const struct grid *grid)
{
    for (uint32_t i = grid->cursor; i-- > 0;)
        if (grid->rows.at[i].level < grid->rows.at[grid->cursor].level)
            return grid->rows.at[i].node;
    return NULL;
}

static bool is_on_small_rows(const struct grid *grid)
{
    return !grid->flame.selected && grid->rows.count && grid->rows.at[grid->cursor].small_count;
}

const char *grid_lacks_selection(struct view *view)
{
    const struct grid *grid = view->state;
    if (grid_selected(grid))
        return NULL;
    if (is_on_small_rows(grid))
        return outline_left_out(grid->outline)
                   ? "This row stands for the other launches. l lists them all."
                   : "This row stands for several. z shows them.";
    return string_or(view_lacks_rows(view), "This box stands for all. j goes to a function.");
}

const char *grid_lacks_chain(struct view *view)
{
    struct grid *grid = view->state;
    struct node *node = grid->flame.selected ? grid->flame.selected : grid_selected(grid);
    if (!grid->folds)
        return "Nothing is folded. Z folds again.";
    return node && fold_chain_end(grid->outline, node, grid_fold_metric(grid)) != node
               ? NULL
               : "Nothing folds here.";
}

static const char *lacks_fold(struct view *view)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    return is_on_small_rows(grid) ||
                   (grid->folds && node && grid_has_mark(grid, node->parent, MARK_SMALL_SHOWN))
               ? NULL
               : grid_lacks_chain(view);
}

static void toggle_fold(struct view *view)
{
    struct grid *grid = view->state;
    struct node *node = grid_selected(grid);
    if (is_on_small_rows(grid)) {
        grid_set_mark(grid, grid->rows.at[grid->cursor].node, MARK_SMALL_SHOWN, true);
        grid_list_rows(grid, NULL);
    } else if (grid_toggle_chain(grid, node)) {
        set_open(grid, true);
    } else {
        grid_set_mark(grid, node->parent, MARK_SMALL_SHOWN, false);
        grid_list_rows(grid, node);
    }
}

static void toggle_folds(struct view *view)
{
    struct grid *grid = view->state;
    struct node *node = is_on_small_rows(grid) ? row_above(grid) : grid_selected(grid);
    grid->folds ^= true;
    grid_list_rows(grid, node);
    viewer_say(view->viewer, grid->folds ? "Chains of framework frames and small rows are folded."
                                         : "Nothing is folded.");
}

static const char *lacks_children(struct view *view)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    if (is_on_small_rows(grid) || (node && outline_may_have_children(grid->outline, node)))
        return NULL;
    return string_or(grid_lacks_selection(view), "Nothing lies under this row.");
}

static void toggle(struct view *view)
{
    struct grid *grid = view->state;
    if (is_on_small_rows(grid) && outline_left_out(grid->outline))
        grid = grid_list_all(view);
    else if (is_on_small_rows(grid))
        toggle_fold(view);
    else if (grid_selected(grid))
        set_open(grid, !grid_has_mark(grid, grid_selected(grid), MARK_OPEN));
    /* Callers are only worked out as a row opens. */
    if (grid_selected(grid) && grid_has_mark(grid, grid_selected(grid), MARK_OPEN) &&
        lacks_children(view))
        viewer_say(view->viewer, "%s", lacks_children(view));
}

/* A function with no cost of its own has no rows under it, but it has the panel. */
static bool expands_into_panel(struct view *view)
{
    const struct grid *grid = view->state;
    return grid->calls.tree && grid_selected(grid) && !grid_selected(grid)->is_caller &&
           lacks_children(view) && !grid_lacks_calls(view);
}

static const char *cannot_expand(struct view *view)
{
    return expands_into_panel(view) ? NULL : lacks_children(view);
}

static void expand(struct view *view)
{
    const struct grid *grid = view->state;
    if (expands_into_panel(view))
        grid_go_to_callers(view);
    else if (grid_selected(grid) && grid_has_mark(grid, grid_selected(grid), MARK_OPEN))
        move(view, 1);
    else
        toggle(view);
}

static bool is_open(struct view *view)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    return node && grid_has_mark(grid, node, MARK_OPEN) && !lacks_children(view);
}

static const char *cannot_collapse(struct view *view)
{
    return is_open(view) || row_above(view->state)
               ? NULL
               : string_or(view_lacks_rows(view), "This row is closed, and lies under no other.");
}

static void collapse(struct view *view)
{
    struct grid *grid = view->state;
    if (is_open(view))
        set_open(grid, false);
    else
        grid_list_rows(grid, row_above(grid));
}

static void expand_hot_path(struct view *view)
{
    struct grid *grid = view->state;
    struct node *end = grid_hot_path_end(grid, grid_selected(grid), 0);
    if (end == grid_selected(grid))
        viewer_say(view->viewer, "The heaviest path ends here.");
    grid->calls.has_cursor = false;
    grid_list_rows(grid, end);
}

static void write_details(struct view *view, struct pen *pen)
{
    const struct grid *grid = view->state;
    if (grid_selected(grid))
        details_write(pen, grid->outline, grid_selected(grid), true);
}

void grid_show_details(struct view *view)
{
    page_open(view->viewer, "Details", write_details);
}

static bool has_source(const struct node *node)
{
    return node->key == BY_TASK || node->key == BY_LAUNCH
               ? node_place(node)->task != 0
               : group_keys[node->key].is_code && node->key != BY_MODULE;
}

const char *grid_lacks_source(struct view *view)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    if (node && !node->rows[AFTER])
        return "This row is only in the earlier result.";
    if (node && has_source(node))
        return NULL;
    return grid->flame.selected ? string_or(grid_lacks_selection(view), "This box has no source.")
                                : lacks_children(view);
}

void grid_open_source(struct view *view)
{
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    const struct focus focus = view_selection(view);
    if (node_is_lineless_kernel(grid->outline, node))
        grid_show_details(view);
    else if (node && has_source(node))
        view_go(view, PANE_SOURCE, &focus);
    else
        toggle(view);
}

static void click(struct view *view, int x, int y)
{
    struct grid *grid = view->state;
    for (uint32_t i = 0; y == 0 && i < grid->columns.list.count; i++) {
        const struct grid_column *column = &grid->columns.list.at[i];
        if (column->metric && x >= column->x && x < column->x + column->width)
            grid_sort_by(view, i);
    }
    const uint32_t index = grid->first + (uint32_t)y - 1;
    if (y < 1 || y > grid->row_count_shown || index >= grid->rows.count)
        return;
    const bool was_in_calls = grid->calls.has_cursor;
    grid->calls.has_cursor = false;
    if (index != grid->cursor || was_in_calls)
        grid->cursor = index;
    else
        viewer_press(view->viewer, x < grid->columns.name_width ? ' ' : PRESS_ENTER);
}

void grid_copy(struct view *view, struct text *text)
{
    const struct node *node = grid_selected(view->state);
    const struct related_call *call =
        calls_panel_selected(&((const struct grid *)view->state)->calls);
    if (call)
        place_describe(text, view_profile(view), &call->place, BY_FUNCTION);
    else if (node)
        place_describe(text, view->viewer->pair->profiles[node_side(node)], node_place(node),
                       node->key);
}

static struct filter selection_filter(struct view *view)
{
    const struct focus focus = view_selection(view);
    const struct grid *grid = view->state;
    const struct node *node = grid_selected(grid);
    const bool takes_callees = node->is_caller || grid->outline->kind == OUTLINE_TOP_DOWN ||
                               grid->calls.has_cursor || grid->order.measure == MEASURE_TOTAL ||
                               !node_has_cost(node, node_side(node));
    return (struct filter){focus.row_key, MATCH_KEY, focus.keys[focus.row_key],
                           .is_through = takes_callees && node->key == BY_FUNCTION};
}

const char *grid_cannot_filter(struct view *view)
{
    if (grid_lacks_selection(view))
        return grid_lacks_selection(view);
    const struct filter filter = selection_filter(view);
    for (uint32_t i = 0; i < view->scope.filter_count; i++) {
        const struct filter *old = &view->scope.filters[i];
        if (old->key == filter.key && old->match == MATCH_KEY &&
            old->is_through == filter.is_through && string_equal(old->text, filter.text))
            return "The panes show only this already. F shows all.";
    }
    return view->scope.filter_count < USER_FILTER_LIMIT
               ? NULL
               : "That is too many filters. F clears them.";
}

void grid_keep_only_selection(struct view *view)
{
    struct scope scope = view->scope;
    scope_add_filter(&scope, selection_filter(view));
    view_push_scope(view, &scope);
}

static void toggle_panel(struct view *view)
{
    struct grid *grid = view->state;
    grid->shows_details = !grid->shows_details && !grid->calls.has_cursor;
    grid->calls.has_cursor = false;
    viewer_say(view->viewer, grid->shows_details ? "Details show, where there is room."
                                                 : "Details are hidden. d shows them again.");
}

static void toggle_percent(struct view *view)
{
    struct columns *columns = &((struct grid *)view->state)->columns;
    columns->shows_percent ^= true;
    viewer_say(view->viewer, columns->shows_percent ? "Costs are in percent of the total."
                                                    : "Costs are absolute.");
}

static const char *lacks_columns_right(struct view *view)
{
    return ((const struct grid *)view->state)->columns.hidden_count
               ? NULL
               : "No column is hidden on the right. c chooses more.";
}

static const char *lacks_columns_left(struct view *view)
{
    return ((const struct grid *)view->state)->columns.skipped ? NULL
                                                               : "No column is hidden on the left.";
}

static void scroll_right(struct view *view)
{
    ((struct grid *)view->state)->columns.skipped++;
}

static void scroll_left(struct view *view)
{
    ((struct grid *)view->state)->columns.skipped--;
}

// clang-format off
#define OPENING_BINDING \
    {"<Enter>", "source", "Open the row's source, or the details of a kernel with no lines", \
     grid_open_source, grid_lacks_source}
#define CALL_BINDINGS \
    {"<Tab>", "calls", "Go to the list of its callers", grid_go_to_callers, grid_lacks_calls}, \
    {"<S-Tab>", NULL, "Go to the list of its callees", grid_go_to_callees, grid_lacks_calls}
#define TREE_BINDINGS \
    {"l <Right>", "expand", "Expand into launches, callers or callees", expand, cannot_expand}, \
    {"h <Left>", NULL, "Collapse, or go to the parent", collapse, cannot_collapse}, \
    {"<Space>", NULL, "Expand or collapse", toggle, lacks_children}, \
    {"*", NULL, "Expand the heaviest path, until self cost outweighs the callees", \
     expand_hot_path, grid_lacks_selection}, \
    {"s", "sort", "Sort by a column", grid_ask_for_order, view_lacks_rows}, \
    {"D", "details", "What bounds a kernel; the whole name, all metrics, stacks and advice", \
     grid_show_details, grid_lacks_selection}, \
    {"u", "your code", "Fold system and library frames into your code that called them", \
     view_toggle_system_frames, view_lacks_system_code}, \
    {"c", "columns", "Choose the columns", grid_ask_for_columns, view_lacks_rows}, \
    {"/", "find", "Find a row by a text or regular expression in its whole name", \
     view_ask_to_find, view_lacks_rows}, \
    {"%", "percent", "Absolute figures, or percent of the total", toggle_percent, \
     view_lacks_rows}, \
    {"x", "only this", "Filter all panes to this row; in a call tree, with all that it calls", \
     grid_keep_only_selection, grid_cannot_filter}, \
    {"d", NULL, "Show or hide the panel of details", toggle_panel, view_lacks_rows}, \
    {">", NULL, "Scroll the columns right", scroll_right, lacks_columns_right}, \
    {"<lt>", NULL, "Scroll the columns left", scroll_left, lacks_columns_left}
#define GRID_PANE \
    .open = open_grid, .close = grid_close, .draw = draw, .move = move, .window = window, \
    .selection = grid_selection, .narrow = grid_narrow, .find = find, .click = click, \
    .trail = trail, .copy = grid_copy
// clang-format on

static const struct binding bottom_up_bindings[] = {
    {"g", "group", "Group by another key", grid_ask_for_grouping},
    {"+", NULL, "Add a key under the grouping", grid_ask_for_subgroup, view_lacks_rows},
    OPENING_BINDING,
    CALL_BINDINGS,
    {"t", "total", "Sort functions by their cost with callees, or by self cost", grid_sort_by_total,
     grid_lacks_totals},
    TREE_BINDINGS,
    {NULL},
};

static const struct binding top_down_bindings[] = {
    OPENING_BINDING,
    {"v", "flame", "Show the tree as a flame graph", flame_take_over, view_lacks_rows},
    {"z", "unfold", "Show or fold the framework's frames under a row (+N), or small rows",
     toggle_fold, lacks_fold},
    {"Z", NULL, "Show or fold them everywhere", toggle_folds},
    TREE_BINDINGS,
    CALL_BINDINGS,
    {NULL},
};

const struct pane bottom_up_pane = {"Bottom-up", bottom_up_bindings, GRID_PANE,
                                    .inner = &grid_calls_keys};
const struct pane top_down_pane = {"Top-down", top_down_bindings, GRID_PANE};
