#include "data/readers/perf/ranges.h"

#include "model/base/map.h"

uint32_t ranges_find(const range_store *store, uint32_t version, uint64_t address)
{
    uint32_t value = 0;
    while (version) {
        const struct range_node *node = &store->at[version];
        value = node->start <= address ? node->value : value;
        version = node->start <= address ? node->higher : node->lower;
    }
    return value;
}

static uint32_t with_children(range_store *store, uint32_t tree, uint32_t lower, uint32_t higher)
{
    struct range_node node = store->at[tree];
    if (node.lower == lower && node.higher == higher)
        return tree;
    node.lower = lower;
    node.higher = higher;
    return VEC_PUSH(store, node);
}

static uint32_t keep_below(range_store *store, uint32_t tree, uint64_t address)
{
    if (!tree)
        return 0;
    const struct range_node node = store->at[tree];
    if (node.start >= address)
        return keep_below(store, node.lower, address);
    return with_children(store, tree, node.lower, keep_below(store, node.higher, address));
}

static uint32_t keep_above(range_store *store, uint32_t tree, uint64_t address)
{
    if (!tree)
        return 0;
    const struct range_node node = store->at[tree];
    if (node.start <= address)
        return keep_above(store, node.higher, address);
    return with_children(store, tree, keep_above(store, node.lower, address), node.higher);
}

static uint32_t join(range_store *store, uint32_t lower, uint32_t higher)
{
    if (!lower || !higher)
        return lower ? lower : higher;
    const struct range_node low = store->at[lower];
    const struct range_node high = store->at[higher];
    if (low.priority > high.priority)
        return with_children(store, lower, low.lower, join(store, low.higher, higher));
    return with_children(store, higher, join(store, lower, high.lower), high.higher);
}

static uint32_t add_node(range_store *store, uint64_t start, uint32_t value)
{
    const uint32_t priority = (uint32_t)hash_bytes(&store->count, sizeof store->count);
    return VEC_PUSH(store, (struct range_node){start, value, priority});
}

uint32_t ranges_assign(range_store *store, uint32_t version, uint64_t start, uint64_t end,
                       uint32_t value)
{
    if (start >= end)
        return version;
    if (!store->count)
        add_node(store, 0, 0);
    const uint32_t first = add_node(store, start, value);
    const uint32_t after = add_node(store, end, ranges_find(store, version, end));
    const uint32_t lower = join(store, keep_below(store, version, start), first);
    const uint32_t higher = join(store, after, keep_above(store, version, end));
    return join(store, lower, higher);
}
