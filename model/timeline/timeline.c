#include "model/timeline/timeline.h"

#include "model/query/cache.h"
#include "model/timeline/derive.h"

enum {
    LOOK_AHEAD = 24
};

struct timeline *timeline_build(const struct profile *profile, const struct scope *scope)
{
    struct timeline *timeline = alloc_zeroed(1, sizeof *timeline);
    *timeline = (struct timeline){
        .profile = profile,
        .placing = {profile, alloc_zeroed(profile->tracks.count, sizeof(int64_t)),
                    .wait_metric = profile_find_metric(profile, WAIT_ID)},
        .length = 1,
        .longest_launches = alloc_zeroed(profile->runs.count, sizeof *timeline->longest_launches),
        .hides_work = alloc_zeroed(profile->tracks.count, sizeof *timeline->hides_work),
        .lane_rows = alloc_zeroed((size_t)profile->tracks.count * LANE_KINDS, sizeof(uint32_t)),
    };
    for (uint32_t i = 0; i < profile->tracks.count; i++)
        timeline->placing.origins[i] = profile->runs.at[profile->tracks.at[i].run].start;
    for (uint32_t i = 1; i < profile->runs.count; i++) {
        const struct run *run = &profile->runs.at[i];
        timeline->length = MAX(timeline->length, MIN(run->end - run->start, TIMELINE_LENGTH_LIMIT));
    }
    struct sieve sieve = {profile, scope};
    timeline_lay_out(timeline, &sieve);
    timeline_list_counters(timeline, &sieve);
    sieve_free(&sieve);
    return timeline;
}

void lane_free(struct lane *lane)
{
    for (uint32_t level = 0; level < lane->levels.count; level++)
        band_free(&lane->levels.at[level]);
    VEC_FREE(&lane->levels);
    band_free(&lane->cover);
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->longest_launches);
    for (uint32_t i = 0; i < timeline->lanes.count; i++)
        lane_free(&timeline->lanes.at[i]);
    VEC_FREE(&timeline->lanes);
    VEC_FREE(&timeline->counters);
    VEC_FREE(&timeline->idle_spells);
    free(timeline->hides_work);
    free(timeline->placing.origins);
    free(timeline->placing.sequence);
    layout_free(timeline->layout);
    free(timeline->lane_rows);
    free(timeline);
}

static void *make_timeline(const void *request)
{
    const struct sieve *wanted = request;
    return timeline_build(wanted->profile, wanted->scope);
}

static void release_timeline(void *timeline)
{
    timeline_free(timeline);
}

const struct timeline *timeline_borrow(struct profile *profile, const struct scope *scope)
{
    static const struct cached_kind timelines = {make_timeline, release_timeline};
    /* A time range is drawn over the whole run, and the modes matter only to filters. */
    struct scope filters = scope->filter_count ? *scope : (struct scope){0};
    filters.range.is_set = filters.prefers_steps = filters.is_per_launch = false;
    return cache_borrow(profile, &timelines, &filters, "", 0, &(struct sieve){profile, &filters});
}

uint32_t timeline_lane_of(const struct timeline *timeline, uint32_t launch)
{
    const struct launch *row = &timeline->profile->launches.at[launch];
    const enum lane_kind kind = launch_lane_kind(timeline->profile, row);
    return timeline->lane_rows[(size_t)row->track * LANE_KINDS + kind] - 1;
}

/* Launches mostly come in order, and are then read only once. */
struct launch_set timeline_launches(const struct timeline *timeline, uint32_t task)
{
    const struct profile *profile = timeline->profile;
    struct launch_set set = {.cover = {&timeline->placing, MARKS_OF_LAUNCHES}};
    if (!task)
        return set;
    const struct launch_likes likes = cache_launch_likes(profile);
    const struct launch *launches = profile->launches.at;
    uint32_t count = 0;
    /* Only the pages that are written to take memory. */
    VEC_RESERVE(&set.rows, profile->launches.count);
    for (uint32_t i = 1, end = profile->launches.count; i < end; i++) {
        set.rows.at[count] = i;
        count += launches[launch_like(likes, i)].task == task;
    }
    struct mark last = {-1};
    bool is_sorted = true;
    for (uint32_t i = 0; i < count; i++) {
        const struct launch *ahead = &launches[set.rows.at[MIN(i + LOOK_AHEAD, count - 1)]];
        __builtin_prefetch(&ahead->track);
        __builtin_prefetch(&ahead->duration);
        if (timeline_start(timeline, set.rows.at[i]) < 0)
            continue;
        const struct mark mark = placing_launch_mark(&timeline->placing, set.rows.at[i]);
        set.rows.at[set.rows.count++] = mark.row;
        set.longest = timeline_longer_launch(timeline, set.longest, mark.row);
        is_sorted = is_sorted && marks_compare(last, mark) <= 0;
        last = mark;
        if (is_sorted)
            band_cover(&set.cover, mark);
    }
    if (is_sorted)
        return set;
    band_free(&set.cover);
    band_sort_rows(&set.cover, &set.rows);
    for (uint32_t i = 0; i < set.rows.count; i++)
        band_cover(&set.cover, launch_set_mark(&set, i));
    return set;
}

struct launch_set timeline_work_near(const struct timeline *timeline, uint32_t run, int64_t time)
{
    struct launch_set set = {.cover = {&timeline->placing, MARKS_OF_LAUNCHES}};
    for (uint32_t k = 0; k < timeline->lanes.count; k++) {
        const struct lane *lane = &timeline->lanes.at[k];
        if ((lane->kind != LANE_KERNELS && lane->kind != LANE_TRANSFERS) ||
            timeline->profile->tracks.at[lane->track].run != run)
            continue;
        for (uint32_t level = 0; level < lane->levels.count; level++) {
            const struct band *band = &lane->levels.at[level];
            const uint32_t end = MIN(band_first_from(band, time + 1) + 1, band_count(band));
            for (uint32_t i = MAX(band_first_from(band, time), 1) - 1; i < end; i++)
                VEC_PUSH(&set.rows, band->firsts.at[i]);
        }
    }
    band_sort_rows(&set.cover, &set.rows);
    return set;
}

struct mark launch_set_mark(const struct launch_set *set, uint32_t index)
{
    return band_row_mark(&set->cover, set->rows.at[index]);
}

uint32_t launch_set_first_from(const struct launch_set *set, int64_t time)
{
    return BISECT(i, set->rows.count, launch_set_mark(set, i).start < time);
}

uint32_t launch_set_step(const struct launch_set *set, uint32_t launch, int64_t time,
                         bool is_forward)
{
    const index_list *rows = &set->rows;
    uint32_t next = launch_set_first_from(set, time);
    uint32_t after_previous = next;
    for (uint32_t i = next; launch && i < rows->count && launch_set_mark(set, i).start == time;
         i++) {
        if (rows->at[i] == launch) {
            after_previous = i;
            next = i + 1;
            break;
        }
    }
    if (is_forward)
        return next < rows->count ? rows->at[next] : 0;
    return after_previous ? rows->at[after_previous - 1] : 0;
}

void launch_set_free(struct launch_set *set)
{
    VEC_FREE(&set->rows);
    band_free(&set->cover);
}

const struct band *lane_cover(const struct lane *lane)
{
    return lane->levels.count == 1 ? &lane->levels.at[0] : &lane->cover;
}

bool lane_has_launches(const struct lane *lane)
{
    return lane->kind >= LANE_KERNELS && lane->kind <= LANE_COMMANDS;
}

const char *lane_row_name(const struct profile *profile, const struct lane *lane, uint32_t row)
{
    return lane_has_launches(lane) ? profile->tasks.at[profile->launches.at[row].task].name
                                   : profile->spans.at[row].name;
}
