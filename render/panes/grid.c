#include "render/panes/grid.h"

#include "model/query/folds.h"
#include "model/text/format.h"
#include "render/panes/details.h"
#include "render/panes/diagnostics.h"

enum {
    SIDE_PANEL_FROM = 150,
    SIDE_PANEL_WIDTH = 52,
    ROWS_MEASURED = 300,
    INDENT = 2,
    NAME_ROOM = 22,
    FOLD_MARK_WIDTH = 5,
    BRIEF_DETAILS_HEIGHT = 5,
};

bool grid_has_mark(const struct grid *grid, const struct node *node, enum node_mark mark)
{
    return number_map_get(&grid->marks, (uintptr_t)node) & mark;
}

void grid_set_mark(struct grid *grid, const struct node *node, enum node_mark mark, bool is_set)
{
    uint32_t *marks = number_map_slot(&grid->marks, (uintptr_t)node);
    *marks = is_set ? *marks | mark : *marks & ~(uint32_t)mark;
}

uint32_t grid_fold_metric(const struct grid *grid)
{
    const struct outline *outline = grid->outline;
    const uint32_t sorted = grid->order.metric;
    return sorted && !grid->flame.selected &&
                   outline->pair->metrics.at[sorted].combine == COMBINE_SUM
               ? sorted
               : outline_main_metric(outline);
}

struct node *grid_chain_end(const struct grid *grid, struct node *node)
{
    return grid->folds && !grid_has_mark(grid, node, MARK_CHAIN_SHOWN)
               ? fold_chain_end(grid->outline, node, grid_fold_metric(grid))
               : node;
}

node_list grid_path(struct grid *grid, struct node *node)
{
    const uint32_t depth = node->depth;
    node_list path = {0};
    VEC_RESERVE(&path, depth + 1);
    for (; node; node = node->parent)
        path.at[node->depth] = node;
    for (uint32_t at = 0; at <= depth; at++) {
        node = path.at[path.count++] = path.at[at];
        struct node *end = at < depth ? grid_chain_end(grid, node) : node;
        if (end->depth < depth && path.at[end->depth] == end)
            at = end->depth;
        else
            for (; end != node; end = end->parent)
                grid_set_mark(grid, end->parent, MARK_CHAIN_SHOWN, true);
    }
    return path;
}

static bool is_small(const struct grid *grid, const struct node *node, uint32_t metric)
{
    return node_share(grid->outline, node, metric) < SMALL_ROW_SHARE &&
           !grid_has_mark(grid, node, MARK_SOUGHT);
}

static struct grid_row unlisted_launches(const struct grid *grid, struct node *root)
{
    const node_list *listed = outline_children(grid->outline, root);
    double share = 1;
    for (uint32_t i = 0; i < listed->count; i++)
        share -= zero_if_absent(node_share(grid->outline, listed->at[i], grid_fold_metric(grid)));
    return (struct grid_row){root, .small_count = outline_left_out(grid->outline), share};
}

/* The row that stands for the small children; its count is 0 if they all show. */
static struct grid_row small_children(const struct grid *grid, struct node *node, uint32_t metric)
{
    const node_list *children = outline_children(grid->outline, node);
    struct grid_row row = {node};
    if (!node->parent && outline_left_out(grid->outline))
        return unlisted_launches(grid, node);
    if (!grid->folds || grid->outline->kind != OUTLINE_TOP_DOWN ||
        grid_has_mark(grid, node, MARK_SMALL_SHOWN))
        return row;
    for (uint32_t i = 0; i < children->count; i++) {
        if (!is_small(grid, children->at[i], metric))
            continue;
        row.small_count++;
        row.small_share += zero_if_absent(totals_share(grid->outline->pair->profiles[AFTER],
                                                       node_totals(children->at[i], AFTER),
                                                       outline_sum(grid->outline, AFTER), metric));
    }
    /* A fold must save a row, and leave one. */
    return row.small_count < 2 || row.small_count == children->count ? (struct grid_row){node}
                                                                     : row;
}

static void open_way_to(struct grid *grid, struct node *node)
{
    node_list path = grid_path(grid, node);
    for (uint32_t i = 1; i < path.count; i++) {
        grid_set_mark(grid, path.at[i - 1], MARK_OPEN, true);
        grid_set_mark(grid, path.at[i], MARK_SOUGHT, true);
    }
    VEC_FREE(&path);
}

void grid_list_rows(struct grid *grid, struct node *selected)
{
    outline_sort(grid->outline, grid->order);
    if (selected)
        open_way_to(grid, selected);
    const uint32_t metric = grid_fold_metric(grid);
    VEC(struct grid_row) pending = {0};
    VEC_PUSH(&pending, (struct grid_row){&grid->outline->root});
    grid->rows.count = 0;
    grid->wanted_name_width = 0;
    while (pending.count) {
        struct grid_row row = pending.at[--pending.count];
        if (!row.small_count && (!row.level || grid_has_mark(grid, row.node, MARK_OPEN))) {
            struct node *end = grid_chain_end(grid, row.node);
            const node_list *children = outline_children(grid->outline, end);
            struct grid_row small = small_children(grid, end, metric);
            row.folded_frames = end->depth - row.node->depth;
            small.level = row.level + 1;
            if (small.small_count)
                VEC_PUSH(&pending, small);
            for (uint32_t i = children->count; i-- > 0;)
                if (!small.small_count || outline_left_out(grid->outline) ||
                    !is_small(grid, children->at[i], metric))
                    VEC_PUSH(&pending, (struct grid_row){children->at[i], row.level + 1});
        }
        if (!row.level)
            continue;
        const uint32_t index = VEC_PUSH(&grid->rows, row);
        if (row.small_count)
            continue;
        grid->cursor = row.node == selected ? index : grid->cursor;
        const int width = index < ROWS_MEASURED ? node_label_width(grid->outline, row.node) +
                                                      (int)row.level * INDENT + 1 +
                                                      (row.folded_frames ? FOLD_MARK_WIDTH : 0)
                                                : 0;
        grid->wanted_name_width = MAX(grid->wanted_name_width, width);
    }
    grid->cursor = cursor_moved(grid->cursor, 0, grid->rows.count);
    VEC_FREE(&pending);
}

struct node *grid_selected(const struct grid *grid)
{
    if (grid->flame.selected)
        return grid->flame.selected->parent ? grid->flame.selected : NULL;
    return grid->rows.count && !grid->rows.at[grid->cursor].small_count
               ? grid->rows.at[grid->cursor].node
               : NULL;
}

bool grid_find_calls(struct grid *grid)
{
    const struct node *node = grid_selected(grid);
    if (!grid->calls.tree || !node || node->key != BY_FUNCTION || !node->rows[AFTER])
        return false;
    calls_panel_show(&grid->calls, node->rows[AFTER]->id, outline_main_metric(grid->outline));
    return true;
}

static void draw_header(const struct grid *grid, struct canvas row)
{
    const struct outline *outline = grid->outline;
    struct text title = {0};
    for (uint32_t i = 0; outline->kind != OUTLINE_TOP_DOWN && i < outline->grouping.count; i++)
        text_printf(&title, "%s%s", i ? " / " : "", group_keys[outline->grouping.keys[i]].title);
    columns_draw_header(row, &grid->columns, title.length ? title.bytes : "Function and callees");
    text_free(&title);
}

static void draw_row(const struct grid *grid, struct canvas canvas, const struct grid_row *row,
                     int x, const char *name)
{
    if (row->small_count) {
        if (outline_left_out(grid->outline))
            canvas_printf(canvas, x, 0, ROLE_FAINT, "▸ %s more",
                          format_amount(UNIT_COUNT, row->small_count).text);
        else
            canvas_printf(canvas, x, 0, ROLE_FAINT, "▸ %u more, each under %g%%", row->small_count,
                          100 * SMALL_ROW_SHARE);
        for (uint32_t i = 0; i < grid->columns.list.count && row->small_share > 0; i++) {
            const struct grid_column *column = &grid->columns.list.at[i];
            if (column->kind == COLUMN_SHARE && column->width &&
                column->metric == grid_fold_metric(grid))
                canvas_text_right(canvas, column->x + column->width, 0, ROLE_FAINT,
                                  format_amount(UNIT_PERCENT, 100 * row->small_share).text);
        }
        return;
    }
    if (outline_may_have_children(grid->outline, row->node))
        canvas_put(canvas, x, 0, ROLE_FAINT,
                   grid_has_mark(grid, row->node, MARK_OPEN) ? U'▾' : U'▸');
    if (row->node->is_caller)
        canvas_put(canvas, x - 1, 0, ROLE_FAINT, U'←');
    x = columns_draw_row(canvas, &grid->columns, row->node, x + 2, name);
    if (row->folded_frames)
        canvas_printf(canvas, x, 0, ROLE_ACCENT, " +%u", row->folded_frames);
}

/* In a deep tree the indentation slides, so that the selected name stays readable. */
static int indentation(const struct grid *grid, const struct grid_row *row)
{
    if (grid->rows.count <= ROWS_MEASURED && grid->wanted_name_width <= grid->columns.name_width)
        return 1 + INDENT * ((int)row->level - 1);
    const int deepest = MAX((grid->columns.name_width - NAME_ROOM) / INDENT, 2);
    const int slid = MAX((int)grid->rows.at[grid->cursor].level - deepest, 0);
    return 1 + INDENT * MIN(MAX((int)row->level - 1 - slid, 0), deepest + 2);
}

static void draw_rows(struct grid *grid, struct canvas canvas)
{
    grid->row_count_shown = canvas.height;
    grid->first = scroll_to(grid->first, grid->cursor, grid->rows.count, canvas.height);
    const struct grid_row *rows = grid->rows.at + grid->first;
    const uint32_t count = MIN((uint32_t)canvas.height, grid->rows.count - grid->first);
    struct arena arena = {0};
    struct fitting *names = arena_alloc(&arena, count * sizeof *names);
    for (uint32_t i = 0; i < count; i++) {
        const int mark =
            rows[i].folded_frames ? snprintf(NULL, 0, " +%u", rows[i].folded_frames) : 0;
        names[i] = rows[i].small_count
                       ? (struct fitting){""}
                       : columns_name(&grid->columns, rows[i].node,
                                      indentation(grid, &rows[i]) + 2 + mark, &arena);
    }
    names_fit(&arena, names, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t index = grid->first + i;
        const struct canvas row = canvas_row(canvas, (int)i);
        draw_row(grid, row, &rows[i], indentation(grid, &rows[i]), names[i].text);
        if (index == grid->cursor)
            canvas_mark_cursor(row, !grid->calls.has_cursor);
    }
    arena_free(&arena);
}

static void draw_position(const struct grid *grid, struct canvas canvas, int y)
{
    char position[48];
    snprintf(position, sizeof position, " %u of %u ", grid->cursor + 1,
             grid->rows.count + MAX(outline_left_out(grid->outline), 1) - 1);
    canvas_text_right(canvas, canvas.width - 1, y, ROLE_FAINT, position);
}

/* The details, and under them any callers and callees, which take their room while in use. */
static void draw_panel(struct grid *grid, struct canvas panel, bool is_beside, bool has_calls)
{
    const struct canvas inside = canvas_part(panel, is_beside, 0, panel.width, panel.height);
    const int kept = grid->calls.has_cursor ? 2
                     : is_beside            ? panel.height / 2
                                            : BRIEF_DETAILS_HEIGHT;
    const int calls_height =
        has_calls ? MIN(calls_panel_height(&grid->calls, is_beside), panel.height - kept) : 0;
    canvas_fill(canvas_until(panel, is_beside), ROLE_FAINT, U'│');
    canvas_rule(panel, 0, "Details");
    canvas_put(panel, 0, 0, ROLE_FAINT, is_beside ? U'┌' : U'─');
    draw_position(grid, panel, 0);
    struct pen pen = {canvas_part(inside, 0, 1, inside.width, inside.height - 1 - calls_height), 1,
                      0, 1};
    if (grid_selected(grid))
        details_write(&pen, grid->outline, grid_selected(grid), false);
    else if (outline_left_out(grid->outline))
        pen_paragraph(&pen, ROLE_FAINT,
                      "No kernel among these launches took longer than those above. `l` lists them "
                      "all, which takes a while.");
    else
        pen_paragraph(&pen, ROLE_FAINT, "`z` shows these rows, and `Z` all that is folded.");
    const int top = 1 + MIN(pen.y, pen.canvas.height);
    if (calls_height > 1)
        calls_panel_draw(&grid->calls, grid->outline->pair,
                         canvas_part(inside, 0, top, inside.width, inside.height), is_beside);
}

void grid_draw(struct grid *grid, struct canvas canvas)
{
    if (!grid->rows.count) {
        draw_emptiness(canvas, grid->outline->pair->profiles[AFTER]);
        return;
    }
    outline_sort(grid->outline, grid->order);
    const bool is_beside = canvas.width >= SIDE_PANEL_FROM;
    const int spare = canvas.height - 2 - (int)MIN(grid->rows.count, 1000);
    /* One height for all rows, or the table would jump as the cursor moves. */
    const int usual =
        grid->calls.tree ? MIN(canvas.height * 3 / 7, 16) : MIN(canvas.height / 3, 12);
    const int panel_height = MAX(MAX(usual, 4), MIN(spare - 1, canvas.height * 3 / 5));
    struct canvas table = canvas;
    if (grid->calls.has_cursor || (grid->shows_details && canvas.height >= 12)) {
        table = is_beside ? canvas_until(canvas, canvas.width - SIDE_PANEL_WIDTH)
                          : canvas_part(canvas, 0, 0, canvas.width, canvas.height - panel_height);
        draw_panel(grid,
                   canvas_part(canvas, is_beside ? table.width : 0, is_beside ? 0 : table.height,
                               canvas.width, canvas.height),
                   is_beside, grid_find_calls(grid));
    }
    columns_lay_out(&grid->columns, table.width, grid->wanted_name_width);
    draw_header(grid, canvas_row(table, 0));
    draw_rows(grid, canvas_part(table, 0, 1, table.width, table.height));
}
