/* Which rows a chart has, and in what order. */
#include "model/chart.h"

#define FALLBACK_PLOT_COUNT 3
#define FLAT_PERCENT 5
#define OPEN_LEVEL_LIMIT 4

static bool is_lane(const struct chart_row *row)
{
    return row->kind == CHART_LANE || row->kind == CHART_LEVEL;
}

static uint32_t plot_track(const struct timeline *timeline, uint32_t plot)
{
    return timeline->profile->series.at[timeline->plots.at[plot].series].track;
}

/* A device whose work is all in one lane needs no second row to say the same. */
static bool repeats_next_lane(const struct timeline *timeline, uint32_t index)
{
    const struct lane *lanes = timeline->lanes.at;
    return lanes[index].kind == LANE_DEVICE &&
           (index + 2 >= timeline->lanes.count || lanes[index + 2].owner != lanes[index].owner);
}

static void add_lane_rows(struct chart *chart, uint32_t index)
{
    const struct lane *lane = &chart->timeline->lanes.at[index];
    const struct chart_row *above =
        chart->rows.count ? &chart->rows.at[chart->rows.count - 1] : NULL;
    const bool is_first = !above || chart->timeline->lanes.at[above->index].owner != lane->owner;
    if (repeats_next_lane(chart->timeline, index) ||
        !scope_admits(chart->timeline->profile, chart->scope, lane->track, 0))
        return;
    if (!chart->is_open[index])
        VEC_PUSH(&chart->rows, (struct chart_row){CHART_LANE, index, 0, is_first});
    for (uint32_t level = 0; chart->is_open[index] && level < lane->levels.count; level++)
        VEC_PUSH(&chart->rows, (struct chart_row){CHART_LEVEL, index, level, is_first && !level});
}

/* A percentage that stays near 0 draws a flat line, which should not push the others down. */
static bool is_flat(const struct timeline *timeline, uint32_t index)
{
    const struct plot *plot = &timeline->plots.at[index];
    double mean = 0;
    plot_means(plot, (const int64_t[]){0, timeline->length}, 1, &mean);
    return timeline->profile->series.at[plot->series].unit == UNIT_PERCENT && mean < FLAT_PERCENT;
}

/* Rank by rank: the devices, their counters, the threads, and the host's counters. */
static int64_t section_of(const struct chart *chart, const struct chart_row *row)
{
    const struct timeline *timeline = chart->timeline;
    const struct profile *profile = timeline->profile;
    const struct track *track =
        &profile->tracks.at[is_lane(row) ? timeline->lanes.at[row->index].owner
                                         : plot_track(timeline, row->index)];
    const int part = is_lane(row) ? 0 : 1 + is_flat(timeline, row->index);
    return (int64_t)profile->runs.at[track->run].rank * 6 + (track->kind < TRACK_DEVICE) * 3 + part;
}

static int by_section(const void *left, const void *right, void *context)
{
    const struct chart_row *a = left;
    const struct chart_row *b = right;
    const int order = COMPARE(section_of(context, a), section_of(context, b));
    return order ? order : COMPARE(pair_key(a->index, a->level), pair_key(b->index, b->level));
}

static void add_headings(struct chart *chart)
{
    const struct profile *profile = chart->timeline->profile;
    struct chart_row *rows = chart->rows.at;
    const uint32_t count = chart->rows.count;
    chart->rows.at = NULL;
    VEC_FREE(&chart->rows);
    if (chart->launches.cover.marks.count)
        VEC_PUSH(&chart->rows, (struct chart_row){CHART_TASK});
    for (uint32_t i = 0, last_run = 0; i < count; i++) {
        const uint32_t run = chart_run(chart, &rows[i]);
        if (run != last_run && profile->runs.count > 2)
            VEC_PUSH(&chart->rows, (struct chart_row){CHART_RANK, run});
        last_run = run;
        VEC_PUSH(&chart->rows, rows[i]);
    }
    free(rows);
}

/* The selection stays on its lane or plot. */
static void list_rows(struct chart *chart)
{
    const struct chart_row was =
        chart->rows.count ? chart->rows.at[chart->row] : (struct chart_row){CHART_RANK};
    chart->rows.count = 0;
    for (uint32_t i = 0; i < chart->timeline->lanes.count; i++)
        add_lane_rows(chart, i);
    for (uint32_t i = 0; i < chart->timeline->plots.count; i++)
        if (chart->is_plotted[i] &&
            scope_admits(chart->timeline->profile, chart->scope, plot_track(chart->timeline, i), 0))
            VEC_PUSH(&chart->rows, (struct chart_row){CHART_PLOT, i});
    VEC_SORT(&chart->rows, by_section, chart);
    add_headings(chart);
    for (uint32_t i = chart->rows.count; i-- > 0;) {
        const struct chart_row *row = &chart->rows.at[i];
        if (row->index == was.index && (row->kind == was.kind || (is_lane(row) && is_lane(&was))))
            chart->row = i;
    }
    chart_select_row(chart, chart->row);
}

static void choose_plots(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    bool has_default = false;
    for (uint32_t i = 0; i < timeline->plots.count; i++) {
        chart->is_plotted[i] =
            timeline->profile->series.at[timeline->plots.at[i].series].is_default;
        has_default |= chart->is_plotted[i];
    }
    for (uint32_t i = 0; !has_default && i < MIN(timeline->plots.count, FALLBACK_PLOT_COUNT); i++)
        chart->is_plotted[i] = true;
}

/* Of the set's kernels, or of its transfers if it has none. */
static uint32_t longest_launch(const struct chart *chart, const struct launch_set *set)
{
    const struct profile *profile = chart->timeline->profile;
    uint32_t longest = 0;
    int64_t most = INT64_MIN;
    for (uint32_t i = 0; i < set->marks.count; i++) {
        const struct launch *launch = &profile->launches.at[set->marks.at[i].row];
        const bool is_kernel = profile->tasks.at[launch->task].kind == TASK_KERNEL;
        const int64_t weight = launch->duration - (is_kernel ? 0 : INT64_MAX);
        if (weight > most) {
            most = weight;
            longest = set->marks.at[i].row;
        }
    }
    return longest;
}

void chart_choose_task(struct chart *chart, uint32_t task, uint32_t launch)
{
    launch_set_free(&chart->launches);
    chart->launches = timeline_launches(chart->timeline, task);
    chart->task = task;
    list_rows(chart);
    if (!chart->launches.marks.count)
        return;
    chart->row = 0;
    chart_go_to_launch(chart, launch ? launch : longest_launch(chart, &chart->launches));
}

static void open_overlaps(struct chart *chart)
{
    for (uint32_t i = 0; i < chart->timeline->lanes.count; i++) {
        const struct lane *lane = &chart->timeline->lanes.at[i];
        chart->is_open[i] = lane_has_launches(lane) && lane->levels.count > 1 &&
                            lane->levels.count <= OPEN_LEVEL_LIMIT;
    }
}

static void start_afresh(struct chart *chart)
{
    open_overlaps(chart);
    choose_plots(chart);
    chart->length = chart->timeline->length;
    chart->columns = 1;
    chart_show_all(chart);
    chart->cursor = chart->length / 2;
    list_rows(chart);
    if (chart->rows.count)
        chart_go_to_launch(
            chart,
            longest_launch(chart,
                           &chart->timeline->work[chart_run(chart, &chart->rows.at[chart->row])]));
}

static void carry_on(struct chart *chart, const struct chart *earlier)
{
    const struct timeline *timeline = chart->timeline;
    memcpy(chart->is_open, earlier->is_open, timeline->lanes.count * sizeof *chart->is_open);
    memcpy(chart->is_plotted, earlier->is_plotted,
           timeline->plots.count * sizeof *chart->is_plotted);
    chart->launches = timeline_launches(timeline, earlier->task);
    chart->task = earlier->task;
    chart_take_window(chart, earlier);
    list_rows(chart);
    chart_select_row(chart, earlier->row);
    chart->launch = earlier->launch;
}

struct chart *chart_new(const struct profile *profile, const struct scope *scope,
                        const struct chart *earlier)
{
    const bool is_shared = earlier && earlier->timeline->profile == profile;
    struct chart *chart = alloc_zeroed(1, sizeof *chart);
    chart->timeline = is_shared ? earlier->timeline : timeline_build(profile);
    chart->timeline->sharer_count += is_shared;
    chart->scope = scope;
    chart->is_open = alloc_zeroed(chart->timeline->lanes.count, sizeof *chart->is_open);
    chart->is_plotted = alloc_zeroed(chart->timeline->plots.count, sizeof *chart->is_plotted);
    if (is_shared)
        carry_on(chart, earlier);
    else
        start_afresh(chart);
    if (earlier && !is_shared)
        chart_take_window(chart, earlier);
    return chart;
}

void chart_free(struct chart *chart)
{
    if (!chart)
        return;
    launch_set_free(&chart->launches);
    timeline_free(chart->timeline);
    VEC_FREE(&chart->rows);
    free(chart->is_open);
    free(chart->is_plotted);
    free(chart);
}

void chart_select_row(struct chart *chart, int64_t row)
{
    if (!chart->rows.count) {
        chart->row = 0;
        return;
    }
    const bool is_upward = row < chart->row;
    chart->row = (uint32_t)MAX(MIN(row, (int64_t)chart->rows.count - 1), 0);
    /* A heading is never the last row. */
    if (chart->rows.at[chart->row].kind == CHART_RANK)
        chart->row = is_upward && chart->row ? chart->row - 1 : chart->row + 1;
}

bool chart_toggle_lane(struct chart *chart)
{
    const struct lane *lane =
        chart->rows.count ? chart_lane(chart, &chart->rows.at[chart->row]) : NULL;
    if (!lane || lane->levels.count < 2)
        return false;
    chart->is_open[chart->rows.at[chart->row].index] ^= true;
    list_rows(chart);
    return true;
}

void chart_toggle_counter(struct chart *chart, uint32_t plot)
{
    const struct timeline *timeline = chart->timeline;
    const struct series *series = timeline->profile->series.at;
    const bool is_plotted = !chart->is_plotted[plot];
    for (uint32_t i = 0; i < timeline->plots.count; i++)
        if (series[timeline->plots.at[i].series].id == series[timeline->plots.at[plot].series].id)
            chart->is_plotted[i] = is_plotted;
    list_rows(chart);
}

const struct lane *chart_lane(const struct chart *chart, const struct chart_row *row)
{
    return is_lane(row) ? &chart->timeline->lanes.at[row->index] : NULL;
}

uint32_t chart_run(const struct chart *chart, const struct chart_row *row)
{
    const struct profile *profile = chart->timeline->profile;
    const struct lane *lane = chart_lane(chart, row);
    if (row->kind == CHART_RANK || row->kind == CHART_TASK)
        return row->index;
    return profile->tracks.at[lane ? lane->track : plot_track(chart->timeline, row->index)].run;
}

const struct strip *chart_strip(const struct chart *chart, const struct chart_row *row)
{
    const struct lane *lane = chart_lane(chart, row);
    if (!lane)
        return row->kind == CHART_TASK ? &chart->launches.cover : NULL;
    return row->kind == CHART_LEVEL ? &lane->levels.at[row->level] : lane_cover(lane);
}
