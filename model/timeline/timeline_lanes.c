/* Lays a profile out in lanes: those of launches and samples at once, and those of the host's spans
 * mostly when they are first shown. */
#include <math.h>

#include "model/query/pace.h"
#include "model/timeline/activity.h"
#include "model/timeline/lane_draft.h"

enum {
    LOOK_AHEAD = 48,
    BLOCK = 4096, /* rows that are picked at a time */
    BEYOND = 256,
    /* So many spans take some 5 ms. More are laid out at once, where Esc can cancel it. */
    LATE_SPAN_LIMIT = 1 << 18,
};

/* Spans that share no lane with any outside them: as a rule, those of one rank. */
struct span_part {
    uint32_t first;
    uint32_t end;
    index_list lanes; /* as places in `lane_rows`; empty once they are laid out */
};

struct layout {
    struct timeline *timeline;
    const struct profile *profile;
    struct kept_rows kept;
    VEC(struct lane_draft) drafts; /* in the end, in the order of the lanes */
    uint32_t *device_of;           /* by track */
    bool *is_launcher;             /* by track */
    VEC(struct span_part) parts;
    uint32_t *part_of;  /* like `lane_rows` */
    uint32_t *expected; /* likewise: the number of launches, if the pre-sums tell it */
};

/* Where the launches of one pre-sum go. */
struct route {
    uint32_t lane;   /* a draft, counted from 1 */
    uint32_t device; /* likewise; none for commands */
    uint32_t run;
    int64_t origin;
};

static size_t lane_slot(uint32_t track, enum lane_kind kind)
{
    return (size_t)track * LANE_KINDS + kind;
}

/* Counted from 1. */
static uint32_t draft_of(struct layout *layout, uint32_t track, enum lane_kind kind)
{
    uint32_t *row = &layout->timeline->lane_rows[lane_slot(track, kind)];
    if (!*row) {
        const struct lane_draft draft =
            lane_draft_open(&layout->timeline->placing, kind, track, layout->device_of[track],
                            layout->expected[lane_slot(track, kind)]);
        *row = VEC_PUSH(&layout->drafts, draft) + 1;
    }
    return *row;
}

static int64_t length_with(int64_t length, struct mark mark)
{
    return MAX(length, MAX(mark.end, mark.start + 1));
}

/* Counts the kept rows of a block. The list goes on, for those who look ahead. */
static uint32_t pick_rows(struct kept_launches kept, uint32_t first, uint32_t end,
                          uint32_t rows[BLOCK + BEYOND + LOOK_AHEAD])
{
    const uint32_t last = first + MIN(end - first, BLOCK + BEYOND);
    uint32_t listed = 0;
    uint32_t row = first;
    /* The usual case has a loop with no other question in it. */
    for (; kept.answer_of && row < last; row++) {
        rows[listed] = row;
        listed += kept.answers[kept.answer_of[row]];
    }
    for (; row < last; row++) {
        rows[listed] = row;
        listed += launch_is_kept(kept, row);
    }
    for (uint32_t i = listed; i < listed + LOOK_AHEAD; i++)
        rows[i] = first;
    return BISECT(i, listed, rows[i] - first < BLOCK);
}

/* The launches of a replayed run that has no start times are laid end to end. */
static void place_sequences(struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    bool has_replay = false;
    for (uint32_t i = 1; i < profile->runs.count; i++)
        has_replay |= profile->runs.at[i].is_replayed;
    if (!has_replay)
        return;
    bool *is_timed = alloc_zeroed(profile->runs.count, sizeof *is_timed);
    int64_t *reached = alloc_zeroed(profile->runs.count, sizeof *reached);
    int64_t *starts = alloc_zeroed(profile->launches.count, sizeof *starts);
    for (uint32_t i = 1; i < profile->launches.count; i++)
        is_timed[profile->tracks.at[profile->launches.at[i].track].run] |=
            profile->launches.at[i].is_timed;
    for (uint32_t i = 0; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        const uint32_t run = profile->tracks.at[launch->track].run;
        starts[i] = -1;
        if (!profile->runs.at[run].is_replayed || is_timed[run] || launch->total_of ||
            launch->is_unmeasured)
            continue;
        starts[i] = reached[run];
        reached[run] = MIN(reached[run] + launch->duration, TIMELINE_LENGTH_LIMIT);
        timeline->length = MAX(timeline->length, reached[run]);
        timeline->is_sequence = true;
    }
    timeline->placing.sequence = starts;
    free(is_timed);
    free(reached);
}

static struct route route_of(struct layout *layout, const struct launch *launch)
{
    const enum lane_kind kind = launch_lane_kind(layout->profile, launch);
    struct route route = {draft_of(layout, launch->track, kind),
                          .run = layout->profile->tracks.at[launch->track].run,
                          layout->timeline->placing.origins[launch->track]};
    if (kind != LANE_COMMANDS)
        route.device = draft_of(layout, layout->device_of[launch->track], LANE_DEVICE);
    return route;
}

/* Returns how long another launch must be to have a chance. */
static int64_t offer_as_longest(struct timeline *timeline, uint32_t run, uint32_t launch)
{
    uint32_t *longest = &timeline->longest_launches[run];
    *longest = timeline_longer_launch(timeline, *longest, launch);
    const struct launch *row = &timeline->profile->launches.at[*longest];
    return launch_lane_kind(timeline->profile, row) == LANE_KERNELS ? row->duration : 0;
}

static void add_launches(struct layout *layout)
{
    struct timeline *timeline = layout->timeline;
    const struct profile *profile = layout->profile;
    const struct placing placing = timeline->placing;
    const struct launch *launches = profile->launches.at;
    const uint32_t end = profile->launches.count;
    const uint32_t *sum_of = cache_launch_likes(profile).rows;
    struct route *routes =
        alloc_zeroed(MAX(cache_launch_likes(profile).sum_count, 1), sizeof *routes);
    int64_t *bars = alloc_zeroed(profile->runs.count, sizeof *bars);
    int64_t length = timeline->length;
    uint32_t rows[BLOCK + BEYOND + LOOK_AHEAD];
    timeline->undrawn_count = 0;
    for (uint32_t first = 1;
         first < end && pace_goes_on(profile, "Laying out launches", first, end); first += BLOCK)
        for (uint32_t i = 0, count = pick_rows(layout->kept.launches, first, end, rows); i < count;
             i++) {
            /* Only what lies between these two is read of most. */
            __builtin_prefetch(&launches[rows[i + LOOK_AHEAD]].total_of);
            __builtin_prefetch(&launches[rows[i + LOOK_AHEAD]].duration);
            const struct launch *launch = &launches[rows[i]];
            struct route *route = sum_of ? &routes[sum_of[rows[i]]] : routes;
            const bool is_routed = sum_of && route->lane;
            const int64_t start = is_routed && launch->is_timed && !launch->total_of
                                      ? offset_from(route->origin, launch->start)
                                      : placing_launch_start(&placing, rows[i]);
            if (start < 0) {
                timeline->undrawn_count += MAX(launch->total_of, 1);
                continue;
            }
            const struct mark mark = launch_mark_from(start, launch, rows[i]);
            if (!is_routed)
                *route = route_of(layout, launch);
            length = length_with(length, mark);
            lane_draft_stack(&layout->drafts.at[route->lane - 1], mark);
            if (!route->device)
                continue;
            lane_draft_cover(&layout->drafts.at[route->device - 1], mark);
            if (launch->duration >= bars[route->run])
                bars[route->run] = offer_as_longest(timeline, route->run, mark.row);
        }
    timeline->length = length;
    free(routes);
    free(bars);
}

static bool is_cpu_sample(const struct profile *profile, const struct sample *sample)
{
    return !sample->task && profile->tracks.at[sample->track].kind <= TRACK_THREAD &&
           (!isnan(profile_value(profile, sample->values, METRIC_CPU_TIME)) ||
            !isnan(profile_value(profile, sample->values, METRIC_SAMPLES)));
}

static void add_sample(struct layout *layout, enum lane_kind kind, uint32_t row)
{
    const uint32_t index = draft_of(layout, layout->profile->samples.at[row].track, kind) - 1;
    struct lane_draft *draft = &layout->drafts.at[index];
    const struct mark mark = band_row_mark(&draft->lane.cover, row);
    layout->timeline->length = length_with(layout->timeline->length, mark);
    /* One with no length gets it from the others. */
    if (kind == LANE_CPU && mark.start == mark.end)
        lane_draft_set_aside(draft, row);
    else
        lane_draft_cover(draft, mark);
}

static void add_samples(struct layout *layout)
{
    const struct profile *profile = layout->profile;
    const uint32_t wait_metric = layout->timeline->placing.wait_metric;
    const uint32_t count = profile->samples.count;
    for (uint32_t i = 0; i < count && pace_goes_on(profile, "Laying out samples", i, count); i++) {
        const struct sample *sample = &profile->samples.at[i];
        if ((layout->kept.samples && !layout->kept.samples[i]) || !sample->is_timed)
            continue;
        if (is_cpu_sample(profile, sample))
            add_sample(layout, LANE_CPU, i);
        if (wait_metric && profile_value(profile, sample->values, wait_metric) > 0)
            add_sample(layout, LANE_WAITS, i);
    }
}

static bool end_pass(struct layout *layout, uint32_t index, bool can_cancel)
{
    struct lane_draft *draft = &layout->drafts.at[index];
    if (can_cancel && draft->rows.count &&
        !pace_report(layout->profile, "Stacking the lanes", (double)index / layout->drafts.count))
        VEC_FREE(&draft->rows);
    return lane_draft_end_pass(draft);
}

/* `add` opens the drafts that it needs. */
static void lay_out_with(struct layout *layout, void (*add)(struct layout *layout))
{
    const uint32_t first = layout->drafts.count;
    for (bool wants_pass = true; wants_pass;) {
        add(layout);
        wants_pass = false;
        for (uint32_t i = first; i < layout->drafts.count; i++)
            wants_pass |= end_pass(layout, i, true);
    }
}

static enum lane_kind span_lane_kind(const struct span *span)
{
    static const enum lane_kind kinds[] = {[SPAN_CALL] = LANE_CALLS,
                                           [SPAN_WAIT] = LANE_CALLS,
                                           [SPAN_OPERATOR] = LANE_OPERATORS,
                                           [SPAN_RANGE] = LANE_RANGES};
    return kinds[span->kind];
}

/* Opens the lanes of spans, and finds their parts. */
static void survey_spans(struct layout *layout)
{
    struct timeline *timeline = layout->timeline;
    const struct profile *profile = layout->profile;
    const struct span *spans = profile->spans.at;
    const uint32_t end = profile->spans.count;
    const uint32_t first_draft = layout->drafts.count;
    /* Until the parts are known, it has each lane's last span. */
    uint32_t *lasts = layout->part_of;
    index_list firsts = {0};
    int64_t length = timeline->length;
    for (uint32_t i = 1; i < end && pace_goes_on(profile, "Laying out calls", i, end); i++) {
        __builtin_prefetch(&spans[MIN(i + 2 * LOOK_AHEAD, end - 1)]);
        if (layout->kept.spans && !layout->kept.spans[i])
            continue;
        uint32_t *last = &lasts[lane_slot(spans[i].track, span_lane_kind(&spans[i]))];
        if (!*last) {
            draft_of(layout, spans[i].track, span_lane_kind(&spans[i]));
            VEC_PUSH(&firsts, i);
        }
        *last = i;
        length = length_with(length, placing_span_mark(&timeline->placing, i));
    }
    timeline->length = length;
    for (uint32_t i = 0; i < firsts.count; i++) {
        const struct lane *lane = &layout->drafts.at[first_draft + i].lane;
        const size_t slot = lane_slot(lane->track, lane->kind);
        if (!i || firsts.at[i] >= layout->parts.at[layout->parts.count - 1].end)
            VEC_PUSH(&layout->parts, (struct span_part){firsts.at[i]});
        struct span_part *part = &layout->parts.at[layout->parts.count - 1];
        part->end = MAX(part->end, lasts[slot] + 1);
        VEC_PUSH(&part->lanes, (uint32_t)slot);
        layout->part_of[slot] = layout->parts.count - 1;
    }
    VEC_FREE(&firsts);
}

static bool is_late(const struct span_part *part)
{
    return part->end - part->first <= LATE_SPAN_LIMIT;
}

static void add_spans(struct layout *layout, const struct span_part *part)
{
    const struct profile *profile = layout->profile;
    const struct span *spans = profile->spans.at;
    const uint32_t *lane_rows = layout->timeline->lane_rows;
    for (uint32_t i = part->first;
         i < part->end &&
         (is_late(part) || pace_goes_on(profile, "Laying out calls", i, profile->spans.count));
         i++) {
        __builtin_prefetch(&spans[MIN(i + 2 * LOOK_AHEAD, part->end - 1)]);
        if (layout->kept.spans && !layout->kept.spans[i])
            continue;
        const uint32_t lane = lane_rows[lane_slot(spans[i].track, span_lane_kind(&spans[i]))] - 1;
        lane_draft_stack(&layout->drafts.at[lane],
                         placing_span_mark(&layout->timeline->placing, i));
    }
}

static void lay_out_part(struct layout *layout, struct span_part *part)
{
    for (bool wants_pass = part->lanes.count; wants_pass;) {
        add_spans(layout, part);
        wants_pass = false;
        for (uint32_t i = 0; i < part->lanes.count; i++) {
            const uint32_t lane = layout->timeline->lane_rows[part->lanes.at[i]] - 1;
            wants_pass |= end_pass(layout, lane, !is_late(part));
            layout->timeline->lanes.at[lane] = layout->drafts.at[lane].lane;
        }
    }
    VEC_FREE(&part->lanes);
}

const struct lane *timeline_lane(const struct timeline *timeline, uint32_t index)
{
    const struct lane *lane = &timeline->lanes.at[index];
    struct layout *layout = timeline->layout;
    if (lane->cover.source == MARKS_OF_SPANS)
        lay_out_part(layout,
                     &layout->parts.at[layout->part_of[lane_slot(lane->track, lane->kind)]]);
    return lane;
}

/* The threads that launch come first: they are the ones that can keep a GPU waiting. */
static int by_place(const void *left, const void *right, void *context)
{
    const struct layout *layout = context;
    const struct profile *profile = layout->profile;
    const struct lane_draft *a = left;
    const struct lane_draft *b = right;
    const struct track *tracks = profile->tracks.at;
    const struct track *owners[] = {&tracks[a->lane.owner], &tracks[b->lane.owner]};
    const int orders[] = {
        COMPARE(profile->runs.at[owners[0]->run].rank, profile->runs.at[owners[1]->run].rank),
        COMPARE(owners[0]->kind < TRACK_DEVICE, owners[1]->kind < TRACK_DEVICE),
        COMPARE(layout->is_launcher[b->lane.owner], layout->is_launcher[a->lane.owner]),
        COMPARE(owners[0]->id, owners[1]->id),
        RISING(lane.owner),
        COMPARE(a->lane.track != a->lane.owner, b->lane.track != b->lane.owner),
        COMPARE(tracks[a->lane.track].id, tracks[b->lane.track].id),
        RISING(lane.track)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return RISING(lane.kind);
}

static void survey_launches(struct layout *layout)
{
    const struct profile *profile = layout->profile;
    const struct launch_likes likes = cache_launch_likes(profile);
    const struct kept_launches kept = layout->kept.launches;
    const bool by_sums = likes.rows && (!kept.answers || kept.answer_of);
    const uint32_t count = by_sums ? likes.sum_count : profile->launches.count;
    for (uint32_t i = by_sums ? 0 : 1; i < count; i++) {
        const uint32_t first = by_sums ? likes.sums[i].first : i;
        const struct launch *launch = &profile->launches.at[first];
        const uint32_t device = layout->device_of[launch->track];
        layout->is_launcher[launch->thread] = true;
        if (!launch_is_kept(kept, first)) {
            layout->timeline->hides_work[device] = true;
        } else if (by_sums) {
            layout->expected[lane_slot(launch->track, launch_lane_kind(profile, launch))] +=
                likes.sums[i].count;
            layout->expected[lane_slot(device, LANE_DEVICE)] += likes.sums[i].count;
        }
    }
}

static void list_lanes(struct layout *layout)
{
    struct timeline *timeline = layout->timeline;
    const struct profile *profile = layout->profile;
    VEC_SORT(&layout->drafts, by_place, layout);
    VEC_RESERVE(&timeline->idle_spells, IDLE_SPELL_COUNT);
    for (const struct lane_draft *draft = layout->drafts.at;
         timeline->lanes.count < layout->drafts.count; draft++) {
        const uint32_t track = draft->lane.track;
        const uint32_t lane = VEC_PUSH(&timeline->lanes, draft->lane);
        timeline->lane_rows[lane_slot(track, draft->lane.kind)] = lane + 1;
        const bool shows_idling = !profile->runs.at[profile->tracks.at[track].run].is_replayed &&
                                  !timeline->hides_work[track];
        for (uint32_t i = 0; shows_idling && i < draft->spell_count; i++)
            idle_spells_offer(
                timeline->idle_spells.at, &timeline->idle_spells.count,
                (struct idle_spell){lane, draft->spells[i].start, draft->spells[i].end});
        free(draft->spells);
    }
}

void timeline_lay_out(struct timeline *timeline, struct sieve *sieve)
{
    const struct profile *profile = timeline->profile;
    struct layout *layout = timeline->layout = alloc_zeroed(1, sizeof *layout);
    *layout = (struct layout){
        timeline,
        profile,
        kept_rows_find(sieve),
        .device_of = track_devices(profile),
        .is_launcher = alloc_zeroed(profile->tracks.count, sizeof *layout->is_launcher),
        .part_of = alloc_zeroed(lane_slot(profile->tracks.count, 0), sizeof *layout->part_of),
        .expected = alloc_zeroed(lane_slot(profile->tracks.count, 0), sizeof *layout->expected)};
    VEC_RESERVE(&layout->drafts, 1);
    timeline->kept = layout->kept.launches;
    place_sequences(timeline);
    survey_launches(layout);
    lay_out_with(layout, add_launches);
    lay_out_with(layout, add_samples);
    survey_spans(layout);
    list_lanes(layout);
    for (uint32_t i = 0; i < layout->parts.count; i++)
        if (!is_late(&layout->parts.at[i]))
            lay_out_part(layout, &layout->parts.at[i]);
    timeline->is_unfinished = pace_is_cancelled(profile);
}

void layout_free(struct layout *layout)
{
    for (uint32_t i = 0; i < layout->parts.count; i++)
        VEC_FREE(&layout->parts.at[i].lanes);
    VEC_FREE(&layout->parts);
    VEC_FREE(&layout->drafts);
    free(layout->part_of);
    free(layout->expected);
    free(layout->device_of);
    free(layout->is_launcher);
    free(layout->kept.launches.answers);
    free(layout->kept.spans);
    free(layout->kept.samples);
    free(layout);
}
