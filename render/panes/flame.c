#include "render/panes/flame.h"

#include "model/base/path.h"
#include "model/compare/change.h"
#include "model/query/folds.h"
#include "model/text/format.h"
#include "render/clean.h"
#include "render/panes/diagnostics.h"
#include "render/pen.h"

enum {
    FOOT_HEIGHT = 3,
    FOOT_FROM_HEIGHT = 10,
    NAMED_FROM_WIDTH = 4,
};

/* How a box looks. The mark says what the colour says, for screens that have none. */
enum look {
    LOOK_YOURS,
    LOOK_LIBRARY,
    LOOK_GPU,
    LOOK_MORE,
    LOOK_LESS,
    LOOK_SAME,
    LOOK_FOUND,
};

static const struct {
    enum role role;
    uint32_t mark;
    const char *legend;
} looks[] = {
    [LOOK_YOURS] = {ROLE_WARM, U'┃', "your code"}, [LOOK_LIBRARY] = {ROLE_COLD, U'╎', "library"},
    [LOOK_GPU] = {ROLE_GOOD, U'›', "GPU"},         [LOOK_MORE] = {ROLE_HOT, U'▲', "worse"},
    [LOOK_LESS] = {ROLE_LESS, U'▼', "better"},     [LOOK_SAME] = {ROLE_COMMENT, U'│', "the same"},
    [LOOK_FOUND] = {ROLE_KEYWORD, '*', "found"},
};

static const double *totals_of(const struct outline *outline, const struct node *node,
                               enum side side)
{
    return node->parent ? node_totals(node, side) : outline_sum(outline, side);
}

static double amount_on(const struct outline *outline, const struct node *node, enum side side)
{
    return zero_if_absent(
        totals_get(outline->pair->profiles[side], totals_of(outline, node, side),
                   pair_metric(outline->pair, side, outline_main_metric(outline))));
}

double flame_amount(const struct grid *grid, const struct node *node)
{
    return fmax(amount_on(grid->outline, node, grid->flame.side), 0);
}

static double share_of(const struct grid *grid, const struct node *node)
{
    return flame_amount(grid, node) / flame_amount(grid, &grid->outline->root);
}

ORDER(widest_first, struct node *, COMPARE(flame_amount(context, *b), flame_amount(context, *a)),
      COMPARE((*a)->key, (*b)->key), COMPARE((*a)->position, (*b)->position))

node_list flame_children(const struct grid *grid, struct node *node)
{
    struct node *end = grid_chain_end(grid, node);
    const node_list *lists[] = {outline_children(grid->outline, end),
                                outline_lines(grid->outline, end)};
    node_list children = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (uint32_t i = 0; i < lists[list]->count; i++)
            if (flame_amount(grid, lists[list]->at[i]) > 0)
                VEC_PUSH(&children, lists[list]->at[i]);
    VEC_SORT(&children, widest_first, grid);
    return children;
}

static void add_children(struct grid *grid, struct flame_box parent, double scale)
{
    node_list children = flame_children(grid, parent.node);
    struct flame_box box = {NULL, parent.level + 1, parent.start};
    for (uint32_t i = 0; i < children.count; i++) {
        const double width = flame_amount(grid, children.at[i]) * scale;
        if (width < 1) {
            box.width += width;
            continue;
        }
        VEC_PUSH(&grid->flame.boxes,
                 (struct flame_box){children.at[i], box.level, box.start, width});
        box.start += width;
    }
    if (box.width > 0)
        VEC_PUSH(&grid->flame.boxes, box);
    VEC_FREE(&children);
}

/* The level of the box to zoom to, which is one on the path. */
static uint32_t zoom_level(const struct grid *grid, const node_list *path)
{
    const struct flame *flame = &grid->flame;
    const struct node *above = flame->zoomed;
    uint32_t level = path->count - 1;
    /* The nearest that the zoom and the selection both lie under. */
    while (path->at[level] != above)
        if (path->at[level]->depth > above->depth)
            level--;
        else
            above = above->parent;
    const double amount = flame_amount(grid, flame->selected);
    while (level + 1 < path->count &&
           !(amount * (flame->width / flame_amount(grid, path->at[level])) >= 1))
        level++;
    return level;
}

uint32_t flame_lay_out(struct grid *grid, uint32_t levels_below)
{
    struct flame *flame = &grid->flame;
    node_list path = grid_path(grid, flame->selected);
    const uint32_t zoom = zoom_level(grid, &path);
    flame->zoomed = path.at[zoom];
    flame->boxes.count = 0;
    for (uint32_t level = 0; level <= zoom; level++)
        VEC_PUSH(&flame->boxes, (struct flame_box){path.at[level], level, 0, flame->width});
    const double scale = flame->width / flame_amount(grid, flame->zoomed);
    uint32_t selected = zoom;
    for (uint32_t i = zoom; i < flame->boxes.count; i++) {
        const struct flame_box box = flame->boxes.at[i];
        selected = box.node == flame->selected ? i : selected;
        if (box.node && box.level < path.count - 1 + levels_below)
            add_children(grid, box, scale);
    }
    VEC_FREE(&path);
    return selected;
}

bool flame_matches(const struct grid *grid, struct node *node)
{
    const struct filter filter = {BY_FUNCTION, MATCH_PATTERN, .pattern = grid->flame.sought};
    if (!filter.pattern || node->key != BY_FUNCTION)
        return false;
    for (const struct node *frame = grid_chain_end(grid, node); frame != node->parent;
         frame = frame->parent)
        if (place_matches(grid->outline->pair->profiles[node_side(frame)], node_place(frame),
                          &filter))
            return true;
    return false;
}

static bool is_on_gpu(const struct outline *outline, const struct node *node)
{
    const enum side side = node_side(node);
    const struct profile *profile = outline->pair->profiles[side];
    const struct place *place = node_place(node);
    if (outline->kind == OUTLINE_TOP_DOWN)
        return node->key == BY_SOURCE_LINE ||
               call_node_code(outline->trees[side], node->rows[side]->node)->task;
    return place->task &&
           (node->depth == 1 || profile->modules.at[place->module].kind == MODULE_GPU ||
            profile->tasks.at[place->task].function == place->frame.function);
}

static enum look look_of(const struct grid *grid, struct node *node)
{
    const struct outline *outline = grid->outline;
    const uint32_t metric = outline_main_metric(outline);
    if (flame_matches(grid, node))
        return LOOK_FOUND;
    if (pair_compares(outline->pair)) {
        const enum change_kind kind =
            (node->parent ? node_change(outline, node, metric) : total_change(outline, metric))
                .kind;
        if (node->parent && change_is_slight(outline, node, metric))
            return LOOK_SAME;
        return kind == CHANGE_WORSE || kind == CHANGE_NEW     ? LOOK_MORE
               : kind == CHANGE_BETTER || kind == CHANGE_GONE ? LOOK_LESS
                                                              : LOOK_SAME;
    }
    if (!node->parent)
        return LOOK_SAME;
    if (is_on_gpu(outline, node))
        return LOOK_GPU;
    return node_is_framework(outline, node) ? LOOK_LIBRARY : LOOK_YOURS;
}

static void add_label(struct text *label, const struct grid *grid, struct node *node)
{
    if (node->parent)
        node_label(label, grid->outline, node);
    else
        text_add(label, "All");
}

static void draw_box(const struct grid *grid, struct canvas row, const struct flame_box *box)
{
    const int x = (int)lround(box->start);
    const struct canvas cells = canvas_part(row, x, 0, (int)lround(box->start + box->width) - x, 1);
    if (!box->node) {
        canvas_fill(cells, ROLE_FAINT, U'·');
        return;
    }
    const enum look look = look_of(grid, box->node);
    const enum role role = looks[look].role;
    const uint32_t folded = grid_chain_end(grid, box->node)->depth - box->node->depth;
    const bool is_selected = box->node == grid->flame.selected;
    struct text label = {0};
    char extra[2][24] = {""};
    add_label(&label, grid, box->node);
    if (folded)
        snprintf(extra[0], sizeof extra[0], " +%u", folded);
    snprintf(extra[1], sizeof extra[1], " %.20s", format_share(share_of(grid, box->node)).text);
    for (size_t i = 0; i < COUNT_OF(extra); i++)
        if (clean_width(label.bytes) + clean_width(extra[i]) < cells.width)
            text_add(&label, extra[i]);
    canvas_fill(cells, role, U'─');
    canvas_put(cells, 0, 0, role, is_selected ? U'▶' : looks[look].mark);
    if (cells.width >= NAMED_FROM_WIDTH)
        canvas_name(cells, 1, 0, cells.width - 1, role, label.bytes);
    canvas_paint(cells);
    if (is_selected)
        canvas_select(cells);
    text_free(&label);
}

static void draw_title(const struct grid *grid, struct canvas row)
{
    const struct flame *flame = &grid->flame;
    const struct outline *outline = grid->outline;
    struct text note = {0};
    if (flame->sought)
        text_printf(&note, " * %s under \"%.24s\" ",
                    format_amount(UNIT_PERCENT, 100 * flame->sought_share).text,
                    flame->sought->text);
    struct pen pen = {canvas_until(row, row.width - clean_width(text_string(&note))), 1};
    pen_printf(&pen, ROLE_HEADING, "%s%s, %s",
               outline->pair->metrics.at[outline_main_metric(outline)].title,
               !pair_compares(outline->pair) ? ""
               : flame->side == BEFORE       ? " before"
                                             : " after",
               outline->kind == OUTLINE_TOP_DOWN ? "callees below" : "callers below");
    if (flame->zoomed->parent)
        pen_printf(&pen, ROLE_WARNING, "  zoomed to %s (- out)",
                   format_amount(UNIT_PERCENT, 100 * share_of(grid, flame->zoomed)).text);
    if (flame->first_level)
        pen_printf(&pen, ROLE_FAINT, "  ↑ %u more", flame->first_level);
    canvas_text_right(row, row.width, 0, looks[LOOK_FOUND].role, text_string(&note));
    text_free(&note);
}

static void write_figure(struct pen *pen, const struct grid *grid, const char *label, double amount,
                         bool is_estimate)
{
    const struct outline *outline = grid->outline;
    const uint32_t metric = outline_main_metric(outline);
    pen_text(pen, ROLE_FAINT, label);
    pen_printf(pen, ROLE_STRONG, "%s%s  ", is_estimate && metric == METRIC_GPU_TIME ? "≈" : "",
               format_brief(outline->pair->metrics.at[metric].unit, amount).text);
}

static void write_selection(struct pen *pen, const struct grid *grid)
{
    const struct outline *outline = grid->outline;
    struct node *node = grid->flame.selected;
    const uint32_t metric = outline_main_metric(outline);
    const enum side side = node->parent ? node_side(node) : AFTER;
    const struct row *row = node->rows[side];
    const struct table *table = row && node->parent ? node->parent->branch->tables[side] : NULL;
    const bool is_estimate = table && table->is_estimated && !row->is_exact;
    struct text label = {0};
    add_label(&label, grid, node);
    const struct profile *profile = outline->pair->profiles[side];
    const struct function *function = &profile->functions.at[row ? row->place.frame.function : 0];
    pen->x =
        canvas_name(pen->canvas, pen->x, pen->y, pen->canvas.width - 2, ROLE_STRONG, label.bytes);
    text_free(&label);
    if (row && node->key == BY_FUNCTION && function->line)
        pen_printf(pen, ROLE_FAINT, "  %s:%u", path_base(profile->files.at[function->file].path),
                   function->line);
    else if (row && node->key == BY_FUNCTION && row->place.frame.function)
        pen_printf(pen, ROLE_FAINT, "  %s",
                   string_or(profile->modules.at[row->place.module].name, ""));
    pen_newline(pen);
    if (pair_compares(outline->pair)) {
        write_figure(pen, grid, "Before ", amount_on(outline, node, BEFORE), is_estimate);
        write_figure(pen, grid, "After ", amount_on(outline, node, AFTER), is_estimate);
        if (row)
            draw_change(canvas_row(pen->canvas, pen->y), pen->x + 9, outline, node, metric);
        return;
    }
    write_figure(pen, grid, "", flame_amount(grid, node), is_estimate);
    pen_printf(pen, ROLE_PLAIN, "%s of all  ",
               format_amount(UNIT_PERCENT, 100 * share_of(grid, node)).text);
    const double self =
        row && row->inclusive ? node_value(outline, node, metric, MEASURE_SELF) : NAN;
    if (table && self > 0)
        write_figure(pen, grid, "Self ", self, table->is_estimated);
    const uint32_t folded = grid_chain_end(grid, node)->depth - node->depth;
    if (folded)
        pen_printf(pen, ROLE_FAINT, "z shows the %u folded under it", folded);
}

static void draw_foot(const struct grid *grid, struct canvas foot, bool goes_deeper)
{
    const struct profile_pair *pair = grid->outline->pair;
    const enum look first = pair_compares(pair) ? LOOK_MORE : LOOK_YOURS;
    const enum look count = pair_compares(pair) || pair->profiles[AFTER]->tasks.count > 1 ? 3 : 2;
    canvas_rule(foot, 0, NULL);
    int x = 1;
    for (enum look look = first; look < first + count; look++) {
        canvas_put(foot, x, 0, ROLE_PLAIN, ' ');
        canvas_put(foot, x + 1, 0, looks[look].role, looks[look].mark);
        canvas_paint(canvas_part(foot, x + 1, 0, 1, 1));
        x = canvas_printf(foot, x + 2, 0, ROLE_FAINT, " %s ", looks[look].legend);
    }
    canvas_text(foot, x, 0, ROLE_FAINT, " · too narrow ");
    if (goes_deeper)
        canvas_text_right(foot, foot.width - 1, 0, ROLE_ACCENT, " ↓ more ");
    write_selection(&(struct pen){foot, 1, 1, 1}, grid);
}

void flame_draw(struct grid *grid, struct canvas canvas)
{
    struct flame *flame = &grid->flame;
    if (!(flame_amount(grid, &grid->outline->root) > 0)) {
        flame->boxes.count = 0;
        draw_emptiness(canvas, grid->outline->pair->profiles[AFTER]);
        return;
    }
    const int height = canvas.height - 1 - (canvas.height >= FOOT_FROM_HEIGHT ? FOOT_HEIGHT : 0);
    flame->width = canvas.width;
    flame->height = height;
    const uint32_t selected = flame_lay_out(grid, (uint32_t)height);
    const uint32_t level_count = flame->boxes.at[flame->boxes.count - 1].level + 1;
    flame->first_level =
        scroll_to(flame->first_level, flame->boxes.at[selected].level, level_count, height);
    for (uint32_t i = 0; i < flame->boxes.count; i++) {
        const int64_t y = (int64_t)flame->boxes.at[i].level - flame->first_level;
        if (y >= 0 && y < height)
            draw_box(grid, canvas_row(canvas, 1 + (int)y), &flame->boxes.at[i]);
    }
    draw_title(grid, canvas);
    draw_foot(grid, canvas_part(canvas, 0, 1 + height, canvas.width, FOOT_HEIGHT),
              level_count > flame->first_level + (uint32_t)height);
}
