/* A profile laid out over time, so that any view of it costs a few binary searches for each cell.
 *
 * Times are nanoseconds from the start of each run, from 0 to `length`. */
#ifndef HOTPANE_MODEL_TIMELINE_TIMELINE_H
#define HOTPANE_MODEL_TIMELINE_TIMELINE_H

#include "model/timeline/band.h"
#include "model/timeline/timeline_filter.h"

enum {
    LANE_LEVEL_LIMIT = 48, /* what overlaps more deeply is only in the lane's cover */
    IDLE_SPELL_COUNT = 20,
};

/* The lanes of one track come in this order. */
enum lane_kind {
    LANE_DEVICE, /* all its kernels and transfers together */
    LANE_KERNELS,
    LANE_TRANSFERS,
    LANE_COMMANDS,
    LANE_CPU, /* from samples, as is the next */
    LANE_WAITS,
    LANE_OPERATORS,
    LANE_RANGES,
    LANE_CALLS,
    LANE_KINDS
};

struct lane {
    enum lane_kind kind;
    uint32_t track;
    uint32_t owner; /* the track of the device or thread that it is listed under */
    /* What overlaps goes a level deeper, as callees do. Device lanes and those of samples have no
     * levels. */
    VEC(struct band) levels;
    struct band cover; /* all of it; left empty where that would be the same as a single level */
};

struct idle_spell {
    uint32_t lane;
    int64_t start;
    int64_t end;
};

struct plot_step {
    double value;
    double area_before; /* of the steps before it, in value x nanoseconds */
};

/* What can be plotted. Series that were recorded within single launches join into one. */
struct plottable {
    const char *id;
    const char *title;
    enum unit unit;
    uint32_t track;
    bool is_default;
    uint32_t metric; /* set if it has one value for each launch, and no series */
    double maximum;
};

/* It is made only while it is on show: a result may have hundreds of counters. */
struct plot {
    struct intervals intervals;
    VEC(struct plot_step) steps; /* one for each mark */
    double minimum;
    double maximum;
};

struct launch_set {
    index_list rows; /* by start */
    struct band cover;
    uint32_t longest; /* as timeline_longer_launch judges */
};

struct timeline {
    const struct profile *profile;
    struct placing placing;
    bool is_unfinished; /* it was cancelled, so a launch may have no lane */
    int64_t length;     /* at least 1 */
    /* Some run has no start times, so its launches are laid end to end. */
    bool is_sequence;
    uint32_t undrawn_count; /* launches with no place in time */
    struct kept_launches kept;
    uint32_t *lane_rows; /* by track and kind, counted from 1 */
    /* By run, devices before threads. Only timeline_lane gives the marks of spans. */
    VEC(struct lane) lanes;
    struct layout *layout; /* what is still to be laid out */
    VEC(struct plottable) counters;
    uint32_t *longest_launches; /* by run, as timeline_longer_launch judges */
    bool *hides_work; /* by device: the filters leave launches out, so a blank is not idle time */
    VEC(struct idle_spell)
    idle_spells; /* the longest between two pieces of a device's work, longest first */
};

/* It has what the scope's filters keep. Give a borrowed one back with cache_give_back. */
struct timeline *timeline_build(const struct profile *profile, const struct scope *scope);
const struct timeline *timeline_borrow(struct profile *profile, const struct scope *scope);
void timeline_free(struct timeline *timeline);

/* Below 0 if it is not on the timeline. */
static inline int64_t timeline_start(const struct timeline *timeline, uint32_t launch)
{
    const bool is_kept = launch_is_kept(timeline->kept, launch);
    return is_kept && !timeline->is_unfinished ? placing_launch_start(&timeline->placing, launch)
                                               : -1;
}

const struct lane *timeline_lane(const struct timeline *timeline, uint32_t index);
/* Of a launch that has a start. */
uint32_t timeline_lane_of(const struct timeline *timeline, uint32_t launch);

static inline enum lane_kind launch_lane_kind(const struct profile *profile,
                                              const struct launch *launch)
{
    const enum task_kind kind = profile->tasks.at[launch->task].kind;
    return kind == TASK_KERNEL     ? LANE_KERNELS
           : kind == TASK_TRANSFER ? LANE_TRANSFERS
                                   : LANE_COMMANDS;
}

/* A kernel before any transfer, and the earlier of two alike. `first` may be none. */
static inline uint32_t timeline_longer_launch(const struct timeline *timeline, uint32_t first,
                                              uint32_t second)
{
    const struct profile *profile = timeline->profile;
    const struct launch *a = &profile->launches.at[first];
    const struct launch *b = &profile->launches.at[second];
    const bool is_kernel = profile->tasks.at[b->task].kind == TASK_KERNEL;
    if (!first || is_kernel != (profile->tasks.at[a->task].kind == TASK_KERNEL))
        return !first || is_kernel ? second : first;
    if (a->duration != b->duration)
        return a->duration > b->duration ? first : second;
    return placing_launch_start(&timeline->placing, first) <=
                   placing_launch_start(&timeline->placing, second)
               ? first
               : second;
}

/* The launches of one task in all runs. */
struct launch_set timeline_launches(const struct timeline *timeline, uint32_t task);
/* Enough of a run's kernels and transfers for one step from `time`, with no cover. */
struct launch_set timeline_work_near(const struct timeline *timeline, uint32_t run, int64_t time);
struct mark launch_set_mark(const struct launch_set *set, uint32_t index);
uint32_t launch_set_first_from(const struct launch_set *set, int64_t time);
/* The launch after or before `launch` in the set or, if it is not in it, after or before `time`.
 * None at either end. */
uint32_t launch_set_step(const struct launch_set *set, uint32_t launch, int64_t time,
                         bool is_forward);
void launch_set_free(struct launch_set *set);

void lane_free(struct lane *lane);
const struct band *lane_cover(const struct lane *lane);
bool lane_has_launches(const struct lane *lane);
/* The name of the task or span that a mark of the lane's levels stands for. */
const char *lane_row_name(const struct profile *profile, const struct lane *lane, uint32_t row);

struct plot plot_build(const struct timeline *timeline, const struct plottable *counter);
void plot_free(struct plot *plot);
/* The mean of a plot over time, for intervals side by side; NAN where it has no value. */
void plot_means(const struct plot *plot, const int64_t *edges, uint32_t count, double *means);
/* These three are for timeline_build and timeline_free. */
void timeline_lay_out(struct timeline *timeline, struct sieve *sieve);
void layout_free(struct layout *layout);
void timeline_list_counters(struct timeline *timeline, struct sieve *sieve);

#endif
