/* Which rows a view has, and in what order. */
#include "model/timeline/timeline_view.h"

#include "model/query/cache.h"

#define FALLBACK_PLOT_COUNT 3
#define FLAT_PERCENT 5
#define OPEN_LEVEL_LIMIT 4

/* A device whose work is all in one lane needs no second row to say the same. */
static bool repeats_next_lane(const struct timeline *timeline, uint32_t index)
{
    const struct lane *lanes = timeline->lanes.at;
    return lanes[index].kind == LANE_DEVICE &&
           (index + 2 >= timeline->lanes.count || lanes[index + 2].owner != lanes[index].owner);
}

static void add_lane_rows(struct timeline_view *view, uint32_t index)
{
    const struct lane *lane = &view->timeline->lanes.at[index];
    const struct timeline_row *above =
        view->rows.count ? &view->rows.at[view->rows.count - 1] : NULL;
    const bool is_first = !above || view->timeline->lanes.at[above->index].owner != lane->owner;
    if (repeats_next_lane(view->timeline, index))
        return;
    if (!view->is_open[index])
        VEC_PUSH(&view->rows, (struct timeline_row){ROW_LANE, index, 0, is_first});
    for (uint32_t level = 0; view->is_open[index] && level < lane->levels.count; level++)
        VEC_PUSH(&view->rows, (struct timeline_row){ROW_LEVEL, index, level, is_first && !level});
}

/* A percentage that stays near 0 draws a flat line, which should not push the others down. */
static bool is_flat(const struct timeline_view *view, uint32_t index)
{
    double mean = 0;
    plot_means(&view->plots[index], (const int64_t[]){0, view->timeline->length}, 1, &mean);
    return view->timeline->counters.at[index].unit == UNIT_PERCENT && mean < FLAT_PERCENT;
}

/* Rank by rank: the devices, their counters, the threads, and the host's counters. */
static int64_t section_of(const struct timeline_view *view, const struct timeline_row *row)
{
    const struct timeline *timeline = view->timeline;
    const struct profile *profile = timeline->profile;
    const struct track *track =
        &profile->tracks.at[row_is_lane(row) ? timeline->lanes.at[row->index].owner
                                             : timeline->counters.at[row->index].track];
    const int part = row_is_lane(row) ? 0 : 1 + is_flat(view, row->index);
    return (int64_t)profile->runs.at[track->run].rank * 6 + (track->kind < TRACK_DEVICE) * 3 + part;
}

static int by_section(const void *left, const void *right, void *context)
{
    const struct timeline_row *a = left;
    const struct timeline_row *b = right;
    const int order = COMPARE(section_of(context, a), section_of(context, b));
    return order ? order : COMPARE(pair_key(a->index, a->level), pair_key(b->index, b->level));
}

static void add_headings(struct timeline_view *view)
{
    const struct profile *profile = view->timeline->profile;
    struct timeline_row *rows = view->rows.at;
    const uint32_t count = view->rows.count;
    view->rows.at = NULL;
    VEC_FREE(&view->rows);
    if (view->launches.rows.count)
        VEC_PUSH(&view->rows, (struct timeline_row){ROW_TASK});
    for (uint32_t i = 0, last_run = 0; i < count; i++) {
        const uint32_t run = timeline_view_run(view, &rows[i]);
        if (run != last_run && profile->runs.count > 2)
            VEC_PUSH(&view->rows, (struct timeline_row){ROW_RANK, run});
        last_run = run;
        VEC_PUSH(&view->rows, rows[i]);
    }
    free(rows);
}

/* The selection stays on its lane or plot. */
static void list_rows(struct timeline_view *view)
{
    const struct timeline_row was =
        view->rows.count ? view->rows.at[view->row] : (struct timeline_row){ROW_RANK};
    view->rows.count = 0;
    for (uint32_t i = 0; i < view->timeline->lanes.count; i++)
        add_lane_rows(view, i);
    for (uint32_t i = 0; i < view->timeline->counters.count; i++) {
        if (!view->is_plotted[i]) {
            plot_free(&view->plots[i]);
            continue;
        }
        if (!view->plots[i].steps.count)
            view->plots[i] = plot_build(view->timeline, &view->timeline->counters.at[i]);
        VEC_PUSH(&view->rows, (struct timeline_row){ROW_PLOT, i});
    }
    VEC_SORT(&view->rows, by_section, view);
    add_headings(view);
    for (uint32_t i = view->rows.count; i-- > 0;) {
        const struct timeline_row *row = &view->rows.at[i];
        if (row->index == was.index &&
            (row->kind == was.kind || (row_is_lane(row) && row_is_lane(&was))))
            view->row = i;
    }
    timeline_view_select_row(view, view->row);
}

static void choose_plots(struct timeline_view *view)
{
    const struct timeline *timeline = view->timeline;
    bool has_default = false;
    for (uint32_t i = 0; i < timeline->counters.count; i++) {
        view->is_plotted[i] = timeline->counters.at[i].is_default;
        has_default |= view->is_plotted[i];
    }
    for (uint32_t i = 0; !has_default && i < MIN(timeline->counters.count, FALLBACK_PLOT_COUNT);
         i++)
        view->is_plotted[i] = !timeline->counters.at[i].metric;
}

/* Another filter keeps the user's choice of counters. */
static void keep_plots(struct timeline_view *view, const struct timeline_view *earlier)
{
    struct number_map choices = {0};
    for (uint32_t i = 0; i < earlier->timeline->counters.count; i++)
        *number_map_slot(&choices, (uintptr_t)earlier->timeline->counters.at[i].id) |=
            1U << earlier->is_plotted[i];
    for (uint32_t i = 0; i < view->timeline->counters.count; i++) {
        /* Its tracks differ only where the user has not chosen. */
        const uint32_t choice =
            number_map_get(&choices, (uintptr_t)view->timeline->counters.at[i].id);
        if (choice == 1 || choice == 2)
            view->is_plotted[i] = choice == 2;
    }
    number_map_free(&choices);
}

void timeline_view_choose_task(struct timeline_view *view, uint32_t task, uint32_t launch)
{
    launch_set_free(&view->launches);
    view->launches = timeline_launches(view->timeline, task);
    view->task = task;
    list_rows(view);
    if (!view->launches.rows.count)
        return;
    view->row = 0;
    timeline_view_go_to_launch(view, launch ? launch : view->launches.longest);
}

static void open_overlaps(struct timeline_view *view)
{
    for (uint32_t i = 0; i < view->timeline->lanes.count; i++) {
        const struct lane *lane = &view->timeline->lanes.at[i];
        view->is_open[i] = lane_has_launches(lane) && lane->levels.count > 1 &&
                           lane->levels.count <= OPEN_LEVEL_LIMIT;
    }
}

static void start_afresh(struct timeline_view *view, const struct timeline_view *earlier)
{
    open_overlaps(view);
    choose_plots(view);
    if (earlier && earlier->profile == view->profile)
        keep_plots(view, earlier);
    view->length = view->timeline->length;
    view->columns = 1;
    timeline_view_show_all(view);
    view->cursor = view->length / 2;
    list_rows(view);
    if (view->rows.count)
        timeline_view_go_to_launch(
            view,
            view->timeline->longest_launches[timeline_view_run(view, &view->rows.at[view->row])]);
}

static void carry_on(struct timeline_view *view, const struct timeline_view *earlier)
{
    const struct timeline *timeline = view->timeline;
    memcpy(view->is_open, earlier->is_open, timeline->lanes.count * sizeof *view->is_open);
    memcpy(view->is_plotted, earlier->is_plotted,
           timeline->counters.count * sizeof *view->is_plotted);
    view->launches = timeline_launches(timeline, earlier->task);
    view->task = earlier->task;
    timeline_view_take_window(view, earlier);
    list_rows(view);
    timeline_view_select_row(view, earlier->row);
    view->launch = earlier->launch;
}

struct timeline_view *timeline_view_new(struct profile *profile, const struct scope *scope,
                                        const struct timeline_view *earlier)
{

    struct timeline_view *view = alloc_zeroed(1, sizeof *view);
    view->profile = profile;
    view->timeline = timeline_borrow(profile, scope);
    const bool is_shared = earlier && earlier->timeline == view->timeline;
    view->is_open = alloc_zeroed(view->timeline->lanes.count, sizeof *view->is_open);
    view->is_plotted = alloc_zeroed(view->timeline->counters.count, sizeof *view->is_plotted);
    view->plots = alloc_zeroed(view->timeline->counters.count, sizeof *view->plots);
    if (is_shared)
        carry_on(view, earlier);
    else
        start_afresh(view, earlier);
    if (earlier && !is_shared)
        timeline_view_take_window(view, earlier);
    return view;
}

void timeline_view_free(struct timeline_view *view)
{
    if (!view)
        return;
    launch_set_free(&view->launches);
    for (uint32_t i = 0; i < view->timeline->counters.count; i++)
        plot_free(&view->plots[i]);
    free(view->plots);
    cache_give_back(view->profile, view->timeline);
    VEC_FREE(&view->rows);
    free(view->is_open);
    free(view->is_plotted);
    free(view);
}

void timeline_view_select_row(struct timeline_view *view, int64_t row)
{
    if (!view->rows.count) {
        view->row = 0;
        return;
    }
    const bool is_upward = row < view->row;
    view->row = (uint32_t)MAX(MIN(row, (int64_t)view->rows.count - 1), 0);
    /* A heading is never the last row. */
    if (view->rows.at[view->row].kind == ROW_RANK)
        view->row = is_upward && view->row ? view->row - 1 : view->row + 1;
}

bool timeline_view_toggle_lane(struct timeline_view *view)
{
    const struct lane *lane =
        view->rows.count ? timeline_view_lane(view, &view->rows.at[view->row]) : NULL;
    if (!lane || lane->levels.count < 2)
        return false;
    view->is_open[view->rows.at[view->row].index] ^= true;
    list_rows(view);
    return true;
}

void timeline_view_toggle_counter(struct timeline_view *view, uint32_t counter)
{
    const struct timeline *timeline = view->timeline;
    const bool is_plotted = !view->is_plotted[counter];
    for (uint32_t i = 0; i < timeline->counters.count; i++)
        if (timeline->counters.at[i].id == timeline->counters.at[counter].id)
            view->is_plotted[i] = is_plotted;
    list_rows(view);
    for (uint32_t i = 0; i < view->rows.count; i++)
        if (view->rows.at[i].kind == ROW_PLOT && view->rows.at[i].index == counter)
            view->row = i;
}

const struct lane *timeline_view_lane(const struct timeline_view *view,
                                      const struct timeline_row *row)
{
    return row_is_lane(row) ? timeline_lane(view->timeline, row->index) : NULL;
}

uint32_t timeline_view_run(const struct timeline_view *view, const struct timeline_row *row)
{
    const struct timeline *timeline = view->timeline;
    if (row->kind == ROW_RANK || row->kind == ROW_TASK)
        return row->index;
    const uint32_t track = row_is_lane(row) ? timeline->lanes.at[row->index].track
                                            : timeline->counters.at[row->index].track;
    return timeline->profile->tracks.at[track].run;
}

const struct band *timeline_view_band(const struct timeline_view *view,
                                      const struct timeline_row *row)
{
    const struct lane *lane = timeline_view_lane(view, row);
    if (!lane)
        return row->kind == ROW_TASK ? &view->launches.cover : NULL;
    return row->kind == ROW_LEVEL ? &lane->levels.at[row->level] : lane_cover(lane);
}
