#include "model/query/filter.h"

#include <strings.h>

enum answer {
    NOT_ASKED,
    NO,
    YES,
};

uint32_t filter_launch(const struct filter *filter)
{
    if (filter->key != BY_LAUNCH || filter->is_through)
        return 0;
    if (filter->match == MATCH_ID)
        return filter->id <= UINT32_MAX ? (uint32_t)filter->id : 0;
    if ((filter->match != MATCH_KEY && filter->match != MATCH_NAME) ||
        !isdigit((unsigned char)*filter->text) || (filter->text[0] == '0' && filter->text[1]))
        return 0;
    char *end = NULL;
    const unsigned long long number = strtoull(filter->text, &end, 10);
    return !*end && number < UINT32_MAX ? (uint32_t)number + 1 : 0;
}

bool sieve_matches(struct sieve *sieve, uint32_t filter, const struct cost *cost)
{
    const struct filter *wanted = &sieve->scope->filters[filter];
    const uint64_t id = cost_id(sieve->profile, cost, wanted->key);
    if (wanted->match == MATCH_ID)
        return id == wanted->id;
    /* Millions of launches would each be spelt out, and remembered. */
    const uint32_t launch = filter_launch(wanted);
    if (launch)
        return id == launch;
    uint32_t *answer = number_map_slot(&sieve->rows[filter], id);
    if (*answer == NOT_ASKED) {
        const struct place place = cost_place(sieve->profile, cost);
        *answer = place_matches(sieve->profile, &place, wanted) ? YES : NO;
    }
    return *answer == YES;
}

static bool any_frame_matches(struct sieve *sieve, uint32_t filter, struct walk walk)
{
    struct cost frame = {walk};
    while (!sieve_matches(sieve, filter, &frame))
        if (!walk_up(sieve->profile, sieve->scope, &frame.at))
            return false;
    return true;
}

/* Each stack is looked at once, however many samples lie on or below it. */
static bool stack_matches(struct sieve *sieve, uint32_t filter, uint32_t stack)
{
    const struct profile *profile = sieve->profile;
    if (!sieve->stacks[filter])
        sieve->stacks[filter] = alloc_zeroed(profile->stacks.count, 1);
    uint8_t *answers = sieve->stacks[filter];
    for (; stack && answers[stack] == NOT_ASKED; stack = profile->stacks.at[stack].parent)
        VEC_PUSH(&sieve->pending, stack);
    bool is_found = answers[stack] == YES;
    while (sieve->pending.count) {
        stack = sieve->pending.at[--sieve->pending.count];
        const struct walk walk =
            walk_start(profile, sieve->scope, profile->stacks.at[stack].location, 0, 0, 0);
        is_found = is_found || (!walk_is_folded(profile, sieve->scope, &walk) &&
                                any_frame_matches(sieve, filter, walk));
        answers[stack] = is_found ? YES : NO;
    }
    return is_found;
}

static bool goes_through(struct sieve *sieve, uint32_t filter, struct walk walk)
{
    const uint32_t outer = walk_cut_outer_stack(&walk);
    return stack_matches(sieve, filter, outer) || any_frame_matches(sieve, filter, walk);
}

bool *stacks_having(const struct profile *profile, const struct scope *scope,
                    const struct filter *filter)
{
    struct scope own = *scope;
    own.filter_count = 0;
    scope_add_filter(&own, *filter);
    struct sieve sieve = {profile, &own};
    bool *locations = alloc_zeroed(profile->locations.count, sizeof *locations);
    bool *stacks = alloc_zeroed(profile->stacks.count, sizeof *stacks);
    for (uint32_t i = 0; i < profile->locations.count; i++)
        locations[i] = any_frame_matches(&sieve, 0, walk_start(profile, &own, i, 0, 0, 0));
    const struct stack *rows = profile->stacks.at;
    for (uint32_t i = 1, count = profile->stacks.count; i < count; i++)
        stacks[i] = stacks[rows[i].parent] | locations[rows[i].location];
    free(locations);
    sieve_free(&sieve);
    return stacks;
}

static bool applies(const struct sieve *sieve, const struct filter *filter, const struct cost *cost,
                    enum sieve_part part)
{
    if (part != SIEVE_KNOWN)
        return part == SIEVE_ALL || group_keys[filter->key].is_code;
    const struct place place = cost_place(sieve->profile, cost);
    return place_is_known(sieve->profile, &place, filter->key);
}

bool sieve_passes(struct sieve *sieve, const struct cost *cost, enum sieve_part part)
{
    uint32_t keys_named = 0;
    uint32_t keys_found = 0;
    for (uint32_t i = 0; i < sieve->scope->filter_count; i++) {
        const struct filter *filter = &sieve->scope->filters[i];
        if (!applies(sieve, filter, cost, part))
            continue;
        const bool is_match =
            filter->is_through ? goes_through(sieve, i, cost->at) : sieve_matches(sieve, i, cost);
        const uint32_t key = 1U << (filter->is_through ? GROUP_KEY_COUNT : filter->key);
        if (filter->match == MATCH_NAME && !filter->is_negated) {
            keys_named |= key;
            keys_found |= is_match ? key : 0;
        } else if (is_match == filter->is_negated) {
            return false;
        }
    }
    return keys_named == keys_found;
}

bool sieve_admits(struct sieve *sieve, uint32_t track, uint32_t launch)
{
    const struct cost cost = {
        .track = track, .task = sieve->profile->launches.at[launch].task, .launch = launch};
    return sieve_passes(sieve, &cost, SIEVE_KNOWN);
}

void sieve_free(struct sieve *sieve)
{
    for (uint32_t i = 0; i < FILTER_LIMIT; i++) {
        number_map_free(&sieve->rows[i]);
        free(sieve->stacks[i]);
    }
    VEC_FREE(&sieve->pending);
}

/* A way through the host's frames takes whole launches, which then keep all their metrics. */
static bool parts_kernels(const struct profile *profile, const struct scope *scope, uint32_t filter)
{
    struct sieve sieve = {profile, scope};
    bool parts = false;
    const struct sample_range rows = presum_rows(profile, PRESUM_BY_TRACK);
    for (uint32_t i = 0; i < rows.count && profile->tasks.count > 1 && !parts; i++) {
        const struct sample *sample = &rows.at[i];
        if (!sample->task)
            continue;
        const struct walk kernel = walk_start(
            profile, scope, profile->launches.at[sample->launch].site, 0,
            profile->tasks.at[sample->task].function, profile->launches.at[sample->launch].stack);
        parts = goes_through(&sieve, filter, sample_cost(profile, scope, sample).at) !=
                goes_through(&sieve, filter, kernel);
    }
    sieve_free(&sieve);
    return parts;
}

bool scope_filters_code(const struct profile *profile, const struct scope *scope)
{
    for (uint32_t i = 0; i < scope->filter_count; i++)
        if (scope->filters[i].is_through ? parts_kernels(profile, scope, i)
                                         : group_keys[scope->filters[i].key].is_code)
            return true;
    return false;
}

bool scope_needs_callers(const struct scope *scope)
{
    for (uint32_t i = 0; i < scope->filter_count; i++)
        if (scope->filters[i].is_through)
            return true;
    return scope->stack_mode == STACKS_USER_ONLY;
}

bool scope_needs_times(const struct scope *scope)
{
    return scope->range.is_set || scope->prefers_steps || scope_filters_by(scope, BY_STEP);
}

bool filter_parse(const char *text, struct filter *filter, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return false;
    *filter = (struct filter){BY_FUNCTION, MATCH_NAME, equals + 1, .is_negated = equals[-1] == '!'};
    const size_t length = (size_t)(equals - text) - filter->is_negated;
    filter->is_through =
        length == strlen(THROUGH_KEY) && strncasecmp(text, THROUGH_KEY, length) == 0;
    return filter->is_through || group_key_parse(text, length, THROUGH_KEY, &filter->key, error);
}

const char *filter_key_name(const struct filter *filter)
{
    return filter->is_through ? THROUGH_KEY : group_keys[filter->key].name;
}
