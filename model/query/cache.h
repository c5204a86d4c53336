/* The one cache of a profile: its pre-sums, and the last few outlines and timelines.
 *
 * Views borrow from it, so two views of one scope cost the memory and the time of one. */
#ifndef HOTPANE_MODEL_QUERY_CACHE_H
#define HOTPANE_MODEL_QUERY_CACHE_H

#include "model/query/presum.h"
#include "model/query/scope.h"

struct cache {
    struct presums presums;
    VEC(struct cache_entry *) entries; /* the one that was used last comes last */
    struct pace *pace;                 /* of whoever waits for the queries; may be NULL */
};

/* One kind of thing that is cached. */
struct cached_kind {
    void *(*make)(const void *request);
    void (*release)(void *item);
    bool grows; /* queries add to it after it is made */
};

/* For each launch, the first of its sum, which has its task, track, thread and stack. In a pass
 * over millions, that one is in the processor's cache. */
struct launch_likes {
    const struct launch_sum *sums;
    const uint32_t *rows; /* NULL if each stands for itself */
    uint32_t sum_count;
};

static inline struct launch_likes cache_launch_likes(const struct profile *profile)
{
    const struct presums *presums = profile->cache ? &profile->cache->presums : NULL;
    return presums && presums->launches.count
               ? (struct launch_likes){presums->launches.at, presums->launch_row_of.at,
                                       presums->launches.count}
               : (struct launch_likes){0};
}

static inline uint32_t launch_like(struct launch_likes likes, uint32_t launch)
{
    return likes.rows ? likes.sums[likes.rows[launch]].first : launch;
}

static inline const struct launch *cache_launch_like(const struct profile *profile, uint32_t launch)
{
    return &profile->launches.at[launch_like(cache_launch_likes(profile), launch)];
}

/* Made on first use. */
struct cache *cache_of(struct profile *profile);
/* The item for this scope and `details`, which tell apart the requests of a kind and must have no
 * padding. It is made from `request` if it is not there. */
void *cache_borrow(struct profile *profile, const struct cached_kind *kind,
                   const struct scope *scope, const void *details, size_t details_size,
                   const void *request);
void cache_give_back(struct profile *profile, const void *item);
/* After a query was cancelled: no later borrower gets what that may have left unfinished. */
void cache_drop_unfinished(struct profile *profile);

#endif
