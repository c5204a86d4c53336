/* The one rule by which filters take a cost or leave it. Every pane and report asks it. */
#ifndef HOTPANE_MODEL_QUERY_FILTER_H
#define HOTPANE_MODEL_QUERY_FILTER_H

#include "model/base/error.h"
#include "model/query/place.h"

#define THROUGH_KEY "through"

/* A scope's filters at work on one profile. Start with those two set. */
struct sieve {
    const struct profile *profile;
    const struct scope *scope;
    struct number_map rows[FILTER_LIMIT]; /* what each filter made of a row id */
    uint8_t *stacks[FILTER_LIMIT];        /* and, for `through`, of a stack */
    index_list pending;
};

enum sieve_part {
    SIEVE_ALL,
    SIEVE_CODE,
    SIEVE_KNOWN, /* for a track or a counter: only the filters on what it has, such as a rank */
};

bool sieve_passes(struct sieve *sieve, const struct cost *cost, enum sieve_part part);
/* For what is no cost, but lies on a track and perhaps within a launch. */
bool sieve_admits(struct sieve *sieve, uint32_t track, uint32_t launch);
/* Whether the cost's own row passes one filter, taken as not negated. */
bool sieve_matches(struct sieve *sieve, uint32_t filter, const struct cost *cost);
void sieve_free(struct sieve *sieve);

/* By stack: whether the filter takes one of its frames, as the scope shows them. Free it. */
bool *stacks_having(const struct profile *profile, const struct scope *scope,
                    const struct filter *filter);
/* The one launch that it names, negated or not; none for any other filter. */
uint32_t filter_launch(const struct filter *filter);
/* Whether the filters may take only a part of a kernel. */
bool scope_filters_code(const struct profile *profile, const struct scope *scope);
/* Whether what a scope makes of a sample depends on its callers. */
bool scope_needs_callers(const struct scope *scope);

/* And whether on its time. */
bool scope_needs_times(const struct scope *scope);

/* "KEY=VALUE" or "KEY!=VALUE"; the filter points into the text. Sets the error for a wrong key. */
bool filter_parse(const char *text, struct filter *filter, struct error *error);
const char *filter_key_name(const struct filter *filter);

#endif
