#include "tui/panes/grid.h"

static const char *const key_hints[GROUP_KEY_COUNT] = {
    [BY_TASK] = "kernels and transfers",
    [BY_FUNCTION] = "opens into its callers",
    [BY_MODULE] = "programs and libraries",
    [BY_ADDRESS] = "single instructions",
    [BY_LAUNCH] = "each run of a kernel",
    [BY_STEP] = "each turn of the main loop",
    [BY_OPERATOR] = "with its shapes and its backward pass",
    [BY_SYNC_OBJECT] = "locks and files that threads waited for",
};

static void choose_grouping(struct view *view, uint64_t key)
{
    grid_regroup(view, (struct grouping){{(enum group_key)key}, 1});
}

static void choose_subgroup(struct view *view, uint64_t key)
{
    struct grouping grouping = ((const struct grid *)view->state)->outline->grouping;
    grouping.keys[grouping.count++] = (enum group_key)key;
    grid_regroup(view, grouping);
}

static bool has_sync_objects(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->locations.count; i++)
        if (profile->locations.at[i].sync_object)
            return true;
    return false;
}

static bool result_has_key(const struct view *view, enum group_key key)
{
    const struct profile *profile = view_profile(view);
    switch (key) {
    case BY_TASK:
    case BY_LAUNCH:
    case BY_DEVICE:
        return profile->tasks.count > 1;
    case BY_ADDRESS:
        return view->viewer->traits.has_addresses;
    case BY_RANK:
        return profile->runs.count > 2;
    case BY_STEP:
        return profile->steps.count > 1;
    case BY_OPERATOR:
        return profile->operators.count > 1;
    case BY_SYNC_OBJECT:
        return has_sync_objects(profile);
    default:
        return true;
    }
}

static void list_keys(struct view *view, bool is_adding)
{
    const struct grouping *grouping = &((const struct grid *)view->state)->outline->grouping;
    for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++)
        if (result_has_key(view, key) && !(is_adding && grouping_has(grouping, key)))
            menu_add(view->viewer, (struct menu_item){group_keys[key].title, key_hints[key],
                                                      key == grouping->keys[0], key});
}

void grid_ask_for_grouping(struct view *view)
{
    menu_open(view->viewer, "Group by", false, choose_grouping);
    list_keys(view, false);
}

void grid_ask_for_subgroup(struct view *view)
{
    menu_open(view->viewer, "Then by", false, choose_subgroup);
    list_keys(view, true);
}

void grid_sort_by(struct view *view, uint64_t column)
{
    struct grid *grid = grid_list_all(view);
    const struct order now = grid->order;
    struct order order = {.is_ascending = true};
    if (column < grid->columns.list.count) {
        struct grid_column *chosen = &grid->columns.list.at[column];
        chosen->is_shown = true;
        order = (struct order){chosen->metric, chosen->measure};
    }
    if (order.metric == now.metric && (!order.metric || order.measure == now.measure))
        order.is_ascending = !now.is_ascending;
    grid->order = order;
    grid->is_order_chosen = true;
    grid_list_rows(grid, grid_selected(grid));
}

static void list_column(struct view *view, uint32_t index, bool is_checked)
{
    const struct grid *grid = view->state;
    const struct grid_column *column = &grid->columns.list.at[index];
    const struct metric *metric = &view_profile(view)->metrics.at[column->metric];
    const bool is_plain = column->kind == COLUMN_VALUE && column->measure == MEASURE_INCLUSIVE;
    struct text title = {0};
    text_add(&title, metric_is_stall(metric) ? "Stall: " : "");
    column_title(&title, &grid->columns, column);
    menu_add(view->viewer,
             (struct menu_item){title.bytes, is_plain ? metric->meaning : metric->title, is_checked,
                                index});
    text_free(&title);
}

void grid_ask_for_order(struct view *view)
{
    const struct grid *grid = view->state;
    const struct order order = grid->order;
    menu_open(view->viewer, "Sort by (again reverses)", false, grid_sort_by);
    menu_add(view->viewer, (struct menu_item){"Name", NULL, !order.metric, UINT64_MAX});
    for (uint32_t i = 0; i < grid->columns.list.count; i++) {
        const struct grid_column *column = &grid->columns.list.at[i];
        if (column->kind == COLUMN_VALUE)
            list_column(view, i,
                        column->metric == order.metric && column->measure == order.measure);
    }
}

static void toggle_column(struct view *view, uint64_t column)
{
    ((struct grid *)view->state)->columns.list.at[column].is_shown ^= true;
}

void grid_ask_for_columns(struct view *view)
{
    const struct grid *grid = view->state;
    menu_open(view->viewer, "Columns", true, toggle_column);
    for (uint32_t i = 0; i < grid->columns.list.count; i++)
        list_column(view, i, grid->columns.list.at[i].is_shown);
}
