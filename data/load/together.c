#include "data/load/together.h"

#include "data/diagnosis/causes.h"
#include "model/base/text.h"
#include "model/profile/builder.h"
#include "model/profile/events.h"

void agreement_open(struct agreement *agreement, struct profile *profile)
{
    agreement->value_count = profile->values.count;
    for (uint32_t i = COMMON_METRIC_COUNT; i < profile->metrics.count; i++)
        profile->metrics.at[i].is_provisional = true;
    for (uint32_t i = 0; i < COMMON_METRIC_COUNT; i++) {
        if (i == agreement->common.count)
            VEC_PUSH(&agreement->common, profile->metrics.at[i]);
        /* A mean has one weight, which a later reader must see. */
        agreement->common.at[i].weight = profile->metrics.at[i].weight;
        profile->metrics.at[i] = agreement->common.at[i];
    }
}

void agreement_free(struct agreement *agreement)
{
    VEC_FREE(&agreement->metrics);
    VEC_FREE(&agreement->common);
}

static void reconcile(struct profile *profile, uint32_t index, struct metric *agreed)
{
    const struct metric *own = &profile->metrics.at[index];
    if (own->flag != agreed->flag || own->threshold != agreed->threshold ||
        own->flag_only_with != agreed->flag_only_with)
        agreed->flag = FLAG_NEVER;
    if (own->meaning != agreed->meaning && index < COMMON_METRIC_COUNT)
        agreed->meaning = profile_intern(profile, common_metrics[index].meaning);
    if (!agreed->weight)
        agreed->weight = own->weight;
}

void agreement_close(struct agreement *agreement, struct profile *profile)
{
    struct metric *metrics = profile->metrics.at;
    bool *has_values = alloc_zeroed(profile->metrics.count, sizeof *has_values);
    for (uint32_t i = agreement->value_count; i < profile->values.count; i++)
        has_values[profile->values.at[i].metric] = true;
    for (uint32_t i = 0; i < profile->metrics.count; i++) {
        if (i == agreement->metrics.count)
            VEC_PUSH(&agreement->metrics, metrics[i]);
        struct metric *agreed = &agreement->metrics.at[i];
        if (has_values[metrics[i].combine == COMBINE_RATIO ? metrics[i].numerator : i]) {
            if (agreed->present)
                reconcile(profile, i, agreed);
            else
                *agreed = metrics[i];
            agreed->present = true;
        }
        metrics[i] = *agreed;
        metrics[i].present = metrics[i].is_provisional = false;
    }
    free(has_values);
}

static uint32_t run_of(const struct profile *profile, const struct sample *sample)
{
    return profile->tracks.at[sample->track].run;
}

/* A sampler that gives CPU time has a clock, whether or not it says so. */
static void find_clocks(struct profile *profile)
{
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.at[i];
        const uint32_t run = run_of(profile, sample);
        if (run && !profile->runs.at[run].event &&
            profile_value(profile, sample->values, METRIC_CPU_TIME) > 0)
            profile->runs.at[run].event = METRIC_CPU_TIME;
    }
}

/* By metric: whether it holds the samples of a secondary event that is like `event`. To be freed.
 */
static bool *find_samples_of(struct profile *profile, uint32_t event)
{
    bool *is_alike = alloc_zeroed(profile->metrics.count, sizeof *is_alike);
    for (uint32_t i = 1; i < profile->metrics.count; i++)
        if (string_starts_with(profile->metrics.at[i].id, EVENT_ID_PREFIX) &&
            events_are_alike(profile, i, profile, event))
            is_alike[profile_find_metric(profile, event_samples_id(&profile->arena, profile, i))] =
                true;
    return is_alike;
}

/* The two metrics that change places in a run: METRIC_SAMPLES goes to `own`, `secondary` to it. */
struct move {
    uint32_t own;
    uint32_t secondary;
    struct values last_old;
    struct values last_new;
};

/* Into a new list, since another run's samples may share the old one. */
static struct values move_values(struct profile *profile, struct move *move, const bool *is_alike,
                                 struct values old)
{
    if (values_are_shared(old, move->last_old))
        return move->last_new;
    move->last_old = old;
    move->last_new = (struct values){profile->values.count, old.count};
    for (uint32_t i = old.first; i < old.first + old.count; i++) {
        struct value value = profile->values.at[i];
        if (!move->secondary && is_alike[value.metric])
            move->secondary = value.metric;
        if (value.metric == METRIC_SAMPLES)
            value.metric = move->own;
        else if (value.metric == move->secondary)
            value.metric = METRIC_SAMPLES;
        VEC_PUSH(&profile->values, value);
    }
    return move->last_new;
}

static void move_samples(struct profile *profile, uint32_t main_event)
{
    struct move *moves = alloc_zeroed(profile->runs.count, sizeof *moves);
    for (uint32_t i = 1; i < profile->runs.count; i++) {
        struct run *run = &profile->runs.at[i];
        const uint32_t counted = run->samples_event ? run->samples_event : run->event;
        if (counted && !events_are_alike(profile, counted, profile, main_event)) {
            moves[i].own = event_samples_metric(profile, counted);
            run->samples_event = main_event;
        }
    }
    bool *is_alike = find_samples_of(profile, main_event);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample *sample = &profile->samples.at[i];
        struct move *move = &moves[run_of(profile, sample)];
        if (move->own)
            sample->values = move_values(profile, move, is_alike, sample->values);
    }
    free(is_alike);
    free(moves);
}

/* Whether a run names an event that is unlike this one. */
static bool has_unlike(const struct profile *profile, uint32_t event)
{
    for (uint32_t i = 1; i < profile->runs.count; i++)
        if (profile->runs.at[i].event &&
            !events_are_alike(profile, profile->runs.at[i].event, profile, event))
            return true;
    return false;
}

void separate_events(struct profile *profile)
{
    /* Spares the usual loads a pass over the samples. */
    if (profile->runs.count <= 2 || !has_unlike(profile, METRIC_CPU_TIME))
        return;
    find_clocks(profile);
    const uint32_t main_event = profile_event(profile);
    if (!has_unlike(profile, main_event))
        return;
    move_samples(profile, main_event);
    const uint32_t gap = gap_open(profile, CAUSE_UNLIKE_EVENTS, "all results");
    for (uint32_t i = 1; i < profile->runs.count; i++)
        if (profile->runs.at[i].event)
            gap_add_evidence(profile, gap, "%s sampled %s.", profile->runs.at[i].name,
                             profile->metrics.at[profile->runs.at[i].event].title);
}
