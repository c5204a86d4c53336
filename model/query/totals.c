#include "model/query/totals.h"

static bool is_recorded(const struct metric *metric)
{
    return metric->present && metric->combine != COMBINE_RATIO &&
           metric->combine != COMBINE_BREAKDOWN;
}

double *totals_new(struct arena *arena, const struct profile *profile)
{
    double *totals = arena_alloc(arena, profile->slot_count * sizeof *totals);
    for (uint32_t i = 0; i < profile->slot_count; i++)
        totals[i] = NAN;
    return totals;
}

/* Three classes of weight, so far apart that a lower one counts only where no higher one does: a
 * long copy must not dilute what the kernels did. Powers of two keep the means exact. */
#define TRANSFER_WEIGHT 0x1p-80
#define LEAST_WEIGHT 0x1p-160
/* Relative, of a sum of a million parts. */
#define ROUNDING_ERROR 1e-10

double totals_weight(const struct profile *profile, struct values values,
                     const struct metric *metric)
{
    const double own = profile_value(profile, values, metric->weight);
    if (!isnan(own) && metric->unit != UNIT_PERCENT)
        return fmax(own, LEAST_WEIGHT);
    const double kernel = profile_value(profile, values, METRIC_GPU_TIME);
    const double transfer =
        isnan(kernel) ? profile_value(profile, values, METRIC_TRANSFER_TIME) : NAN;
    const double weight = isnan(own) ? fmax(kernel, transfer) : own;
    return fmax(isnan(transfer) ? weight : weight * TRANSFER_WEIGHT, LEAST_WEIGHT);
}

/* `seconds` weighs the means that name no weight; NAN to look for it among the values. */
static inline void add_part(const struct profile *profile, double *totals, struct values values,
                            double scale, double part, double seconds)
{
    for (uint32_t i = values.first; i < values.first + values.count; i++) {
        const struct value *value = &profile->values.at[i];
        const struct metric *metric = &profile->metrics.at[value->metric];
        double *slot = &totals[metric->slot];
        if (metric->combine == COMBINE_MEAN) {
            const double weight =
                seconds > 0 && isnan(profile_value(profile, values, metric->weight))
                    ? seconds
                    : totals_weight(profile, values, metric) * part;
            add_present(slot, value->amount * weight);
            add_present(slot + 1, weight);
        } else if (metric->combine == COMBINE_MAXIMUM) {
            *slot = fmax(*slot, value->amount);
        } else {
            add_present(slot, value->amount * part * scale);
        }
    }
}

void totals_add(const struct profile *profile, double *totals, struct values values, double scale)
{
    add_part(profile, totals, values, scale, 1, NAN);
}

void totals_add_part(const struct profile *profile, double *totals, struct values values,
                     double scale, double part, double seconds)
{
    add_part(profile, totals, values, scale, part, seconds);
}

void totals_merge_by_metric(const struct profile *profile, double *totals, const double *other)
{
    for (uint32_t i = 1; i < profile->metrics.count; i++) {
        const struct metric *metric = &profile->metrics.at[i];
        const uint32_t slot = metric->slot;
        if (!is_recorded(metric) || isnan(other[slot]))
            continue;
        if (metric->combine == COMBINE_MAXIMUM)
            totals[slot] = fmax(totals[slot], other[slot]);
        else
            add_present(&totals[slot], other[slot]);
        if (metric->combine == COMBINE_MEAN)
            add_present(&totals[slot + 1], other[slot + 1]);
    }
}

static double get_recorded(const struct profile *profile, const double *totals, uint32_t index)
{
    const struct metric *metric = &profile->metrics.at[index];
    if (!is_recorded(metric))
        return NAN;
    const double *slot = &totals[metric->slot];
    const double amount = metric->combine == COMBINE_MEAN ? slot[0] / slot[1] : *slot;
    /* Samples that are shared among launches must add up to a whole number again, and a mean of
     * 100% must not slip under a threshold there. */
    const bool may_be_whole = metric->combine == COMBINE_MEAN ? metric->unit == UNIT_PERCENT
                                                              : metric->unit != UNIT_SECONDS;
    const bool is_nearly_whole = profile->tasks.count > 1 && may_be_whole &&
                                 fabs(amount - round(amount)) < amount * ROUNDING_ERROR;
    return is_nearly_whole ? round(amount) : amount;
}

static double divide(double above, double below)
{
    return below != 0 ? above / below : NAN;
}

static double get_part(const struct profile *profile, const double *totals, uint32_t metric)
{
    double terms[SLOT_TERM_COUNT];
    for (enum slot_term term = 0; term < SLOT_TERM_COUNT; term++)
        terms[term] = zero_if_absent(get_recorded(profile, totals, profile->breakdown.terms[term]));
    for (enum slot_part part = 0; part < PART_COUNT; part++)
        if (profile->breakdown.parts[part] == metric)
            return breakdown_part(terms, part);
    return NAN;
}

double totals_get(const struct profile *profile, const double *totals, uint32_t metric)
{
    const struct metric *entry = &profile->metrics.at[metric];
    if (!totals)
        return NAN;
    if (entry->combine == COMBINE_BREAKDOWN)
        return get_part(profile, totals, metric);
    if (entry->combine != COMBINE_RATIO)
        return get_recorded(profile, totals, metric);
    return (entry->scale != 0 ? entry->scale : 1) *
           divide(get_recorded(profile, totals, entry->numerator),
                  get_recorded(profile, totals, entry->denominator));
}

double totals_share(const struct profile *profile, const double *part, const double *whole,
                    uint32_t metric)
{
    return divide(totals_get(profile, part, metric), totals_get(profile, whole, metric));
}

static bool crosses_threshold(const struct profile *profile, const double *totals, uint32_t index)
{
    const struct metric *metric = &profile->metrics.at[index];
    const double amount = totals_get(profile, totals, index);
    return (metric->flag == FLAG_ABOVE && amount > metric->threshold) ||
           (metric->flag == FLAG_BELOW && amount < metric->threshold);
}

bool totals_is_flagged(const struct profile *profile, const double *totals, uint32_t metric)
{
    const uint32_t condition = profile->metrics.at[metric].flag_only_with;
    return crosses_threshold(profile, totals, metric) &&
           (!condition || crosses_threshold(profile, totals, condition));
}

/* Leaves each reason's amount in its `share`, and adds all of them to `sum`. */
static uint32_t largest_of_role(const struct profile *profile, const double *totals,
                                enum metric_role role, struct stall *stalls, uint32_t limit,
                                double *sum)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < profile->metrics.count; i++) {
        const double amount =
            profile->metrics.at[i].role == role ? totals_get(profile, totals, i) : 0;
        if (!(amount > 0))
            continue;
        *sum += amount;
        const struct stall stall = {i, amount};
        INSERT_SORTED(stalls, count, limit, stall, k, amount > stalls[k].share);
    }
    return count;
}

/* Samples are taken only of threads that are loaded, so the whole here is the time in which some
 * were. A reason also counts while other threads of the unit run, which is no stall: it is held to
 * the stalled time. */
static double share_of_time(const struct profile *profile, const double *totals, double percent)
{
    const double stalled = totals_get(profile, totals, METRIC_STALLED);
    const double loaded = stalled + totals_get(profile, totals, METRIC_ACTIVE);
    return fmin(fmin(percent, stalled) / (loaded > 0 ? loaded : 100), 1);
}

uint32_t totals_stalls(const struct profile *profile, const double *totals, struct stall *stalls,
                       uint32_t limit)
{
    /* Samples in no listed reason still count, or a few stalls would read as all of them. */
    const double samples = totals_get(profile, totals, METRIC_SAMPLES);
    double sum = 0;
    uint32_t count = largest_of_role(profile, totals, ROLE_OF_STALL, stalls, limit, &sum);
    for (uint32_t i = 0; i < count; i++)
        stalls[i].share /= fmax(sum, samples);
    if (count)
        return count;
    count = largest_of_role(profile, totals, ROLE_OF_STALL_TIME, stalls, limit, &sum);
    for (uint32_t i = 0; i < count; i++)
        stalls[i].share = share_of_time(profile, totals, stalls[i].share);
    return count;
}
