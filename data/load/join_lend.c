#include "data/load/join_lend.h"

#include "model/base/path.h"
#include "model/profile/builder.h"
#include "model/query/totals.h"
#include "model/text/lines.h"

struct sum {
    double amount;
    double weight; /* of a mean */
    bool is_set;
};

struct lender {
    struct profile *profile;
    const struct matching *matching;
    struct sum *sums;  /* by metric */
    index_list in_use; /* the metrics that have one */
    value_list values;
    uint32_t *pages; /* by launch: the one whose tool's rows it takes */
};

/* Samples stay as many as were taken. Counts of work grow to that of the timeline's launches, so
 * that they agree with the time beside them. */
struct scales {
    double samples;
    double work;
};

static bool is_the_timelines(uint32_t metric)
{
    return metric == METRIC_GPU_TIME || metric == METRIC_CPU_TIME ||
           metric == METRIC_TRANSFER_TIME || metric == METRIC_LAUNCHES || metric == METRIC_BYTES;
}

static void add_up(struct lender *lender, struct values values)
{
    const struct profile *profile = lender->profile;
    for (uint32_t i = values.first; i < values.first + values.count; i++) {
        const struct value value = profile->values.at[i];
        const struct metric *metric = &profile->metrics.at[value.metric];
        struct sum *sum = &lender->sums[value.metric];
        if (is_the_timelines(value.metric))
            continue;
        if (!sum->is_set)
            VEC_PUSH(&lender->in_use, value.metric);
        if (metric->combine == COMBINE_MEAN) {
            const double weight = totals_weight(profile, values, metric);
            sum->amount += value.amount * weight;
            sum->weight += weight;
        } else if (metric->combine == COMBINE_MAXIMUM) {
            sum->amount = sum->is_set ? fmax(sum->amount, value.amount) : value.amount;
        } else {
            sum->amount += value.amount;
        }
        sum->is_set = true;
    }
}

/* Moves the sums to `values`, but for the metrics that `known` marks, which may be NULL. */
static void take_sums(struct lender *lender, struct scales scales, bool *known)
{
    for (uint32_t i = 0; i < lender->in_use.count; i++) {
        const uint32_t index = lender->in_use.at[i];
        const struct metric *metric = &lender->profile->metrics.at[index];
        const struct sum sum = lender->sums[index];
        const bool is_sampled = index == METRIC_SAMPLES || metric->role == ROLE_OF_STALL;
        const double amount = metric->combine == COMBINE_MEAN ? sum.amount / sum.weight
                              : metric->combine == COMBINE_MAXIMUM
                                  ? sum.amount
                                  : sum.amount * (is_sampled ? scales.samples : scales.work);
        if (isfinite(amount) && !(known && known[index]))
            VEC_PUSH(&lender->values, (struct value){index, amount});
        if (known)
            known[index] = true;
        lender->sums[index] = (struct sum){0};
    }
    lender->in_use.count = 0;
}

static struct scales scales_of(const struct kernel_match *match, const struct batch *source)
{
    const double share = source->lent_seconds > 0 ? match->seconds / source->lent_seconds : 1;
    if (!source->members.count)
        return (struct scales){share, share};
    const bool is_by_time = !match->has_same_shape && source->seconds > 0 && match->seconds > 0;
    return (struct scales){share, is_by_time ? match->seconds / source->seconds
                                             : match->launches / source->launches};
}

ORDER_INDICES(by_place, struct sample, RISING(stack), RISING(charged), COMPARE(a, b))

/* One for each place in the code: every query goes through them many times. */
static void lend_samples(struct lender *lender, const struct batch *source, struct scales scales,
                         uint32_t launch)
{
    struct profile *profile = lender->profile;
    const index_list *samples = &source->samples;
    VEC_SORT(samples, by_place, profile->samples.at);
    for (uint32_t i = 0; i < samples->count; i++) {
        const struct sample sample = profile->samples.at[samples->at[i]];
        const struct sample *next =
            &profile->samples.at[samples->at[MIN(i + 1, samples->count - 1)]];
        add_up(lender, sample.values);
        if (i + 1 < samples->count && next->stack == sample.stack &&
            next->charged == sample.charged)
            continue;
        lender->values.count = 0;
        take_sums(lender, scales, NULL);
        profile_add_sample(profile,
                           &(struct sample){sample.stack, sample.charged, .launch = launch},
                           lender->values.at, lender->values.count);
    }
}

/* Of each metric, the first source that has it gives it; the timeline comes before them all. */
static struct values lend_figures(struct lender *lender, const struct kernel_match *match,
                                  uint32_t launch)
{
    struct profile *profile = lender->profile;
    bool *known = alloc_zeroed(profile->metrics.count, sizeof *known);
    add_up(lender, profile->launches.at[launch].values);
    take_sums(lender, (struct scales){0}, known);
    lender->values.count = 0;
    for (uint32_t i = 0; i < match->sources.count; i++) {
        const struct batch *source = &lender->matching->batches.at[match->sources.at[i]];
        for (uint32_t k = 0; k < source->members.count; k++)
            add_up(lender, profile->launches.at[source->members.at[k]].values);
        for (uint32_t k = 0; i == 0 && !match->has_own_samples && k < source->samples.count; k++)
            add_up(lender, profile->samples.at[source->samples.at[k]].values);
        take_sums(lender, scales_of(match, source), known);
    }
    free(known);
    const struct values values = {profile->values.count, lender->values.count};
    for (uint32_t i = 0; i < values.count; i++)
        VEC_PUSH(&profile->values, lender->values.at[i]);
    return values;
}

static void mark_launches(struct lender *lender, const struct kernel_match *match, uint32_t site)
{
    struct profile *profile = lender->profile;
    const bool has_definition = profile->locations.at[site].meaning == LINE_WHOLE_KERNEL &&
                                profile_frame(profile, site, 0).line;
    for (uint32_t i = 0; i < match->batches.count; i++) {
        const index_list *members = &lender->matching->batches.at[match->batches.at[i]].members;
        for (uint32_t k = 0; k < members->count; k++) {
            struct launch *launch = &profile->launches.at[members->at[k]];
            launch->join = profile->joins.count;
            if (has_definition && !profile_frame(profile, launch->site, 0).line)
                launch->site = site;
        }
    }
}

static void add_join(struct lender *lender, const struct kernel_match *match)
{
    struct profile *profile = lender->profile;
    const struct batch *batches = lender->matching->batches.at;
    const struct batch *source = &batches[match->sources.at[0]];
    const uint32_t launch = batches[match->batches.at[0]].members.at[0];
    mark_launches(lender, match, profile->launches.at[source->longest].site);
    const struct join join = {launch,
                              profile->runs.at[source->run].name,
                              profile->tasks.at[source->task].name,
                              match->doubt,
                              !match->has_same_shape && match->seconds > 0,
                              !match->has_own_samples,
                              match->launches,
                              match->seconds,
                              source->launches,
                              source->seconds,
                              lend_figures(lender, match, launch)};
    VEC_PUSH(&profile->joins, join);
    if (!match->has_own_samples)
        lend_samples(lender, source, scales_of(match, source), launch);
    lender->pages[launch] = source->longest;
    profile_attach_gaps(profile, &profile->tasks.at[match->task].gaps,
                        profile->tasks.at[source->task].gaps);
    profile_attach_gaps(profile, &profile->tasks.at[match->task].gaps,
                        profile->runs.at[source->run].gaps);
}

static void lend_tool_rows(struct lender *lender)
{
    struct profile *profile = lender->profile;
    struct tool_row *old = profile->tool_rows.at;
    const uint32_t count = profile->tool_rows.count;
    memset(&profile->tool_rows, 0, sizeof profile->tool_rows);
    for (uint32_t launch = 1; count && launch < profile->launches.count; launch++) {
        const uint32_t page = lender->pages[launch] ? lender->pages[launch] : launch;
        for (uint32_t i = BISECT(k, count, old[k].launch < page);
             i < count && old[i].launch == page; i++) {
            struct tool_row row = old[i];
            row.launch = launch;
            VEC_PUSH(&profile->tool_rows, row);
        }
    }
    free(old);
}

/* A note that is in no run outlives its report. */
static void lend_notes(struct profile *profile, const struct matching *matching)
{
    struct number_map takers = {0};
    for (uint32_t i = 0; i < matching->matches.count; i++) {
        const struct kernel_match *match = &matching->matches.at[i];
        const struct batch *source = &matching->batches.at[match->sources.at[0]];
        *number_map_slot(&takers, pair_key(source->run, source->task)) = match->task;
        *number_map_slot(&takers, pair_key(0, source->task)) = match->task;
    }
    for (struct note *note = profile->notes.at; note < VEC_END(&profile->notes); note++) {
        const uint32_t task = number_map_get(&takers, pair_key(note->run, note->task));
        note->run = task ? 0 : note->run;
        note->task = task ? task : note->task;
    }
    number_map_free(&takers);
}

/* The one file with a text of its own whose path ends in that of `file`; else none. */
static uint32_t embedded_twin(const struct profile *profile, const index_list *embedded,
                              const struct file *file)
{
    uint32_t twin = 0;
    for (uint32_t i = 0; i < embedded->count; i++) {
        if (!path_ends_with(profile->files.at[embedded->at[i]].path, file->path))
            continue;
        if (twin)
            return 0;
        twin = embedded->at[i];
    }
    return twin;
}

/* Python's profilers cut the start off a path. A report's copy is that file if it defines one of
 * its functions on the recorded line. */
static void lend_texts(struct profile *profile)
{
    index_list embedded = {0};
    for (uint32_t i = 1; i < profile->files.count; i++)
        if (profile->files.at[i].is_embedded)
            VEC_PUSH(&embedded, i);
    for (uint32_t i = 1; embedded.count && i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.at[i];
        const struct file *file = &profile->files.at[function->file];
        if (!function->file || !function->name || file->text || file->gaps)
            continue;
        const uint32_t twin = embedded_twin(profile, &embedded, file);
        const struct line line =
            twin ? profile_line(profile, twin, function->line) : (struct line){0};
        if (line.length && memmem(line.start, line.length, function->name, strlen(function->name)))
            profile_embed_text(profile, function->file, profile->files.at[twin].text,
                               profile->files.at[twin].text_size);
    }
    VEC_FREE(&embedded);
}

void matching_lend(struct profile *profile, const struct matching *matching)
{
    struct lender lender = {profile, matching,
                            alloc_zeroed(profile->metrics.count, sizeof(struct sum)),
                            .pages = alloc_zeroed(profile->launches.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < matching->matches.count; i++)
        add_join(&lender, &matching->matches.at[i]);
    lend_tool_rows(&lender);
    lend_notes(profile, matching);
    if (matching->matches.count)
        lend_texts(profile);
    free(lender.sums);
    free(lender.pages);
    VEC_FREE(&lender.in_use);
    VEC_FREE(&lender.values);
}
