/* From a sample's chain of addresses to a row of the profile's tree of stacks. */
#include "data/readers/perf/recording.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    SMALLEST_TABLE = 1024,
    USUAL_CHAIN_LIMIT = PERF_MAX_STACK_DEPTH,
};

/* profile_stack finds a row by its parent's index, so each frame waits for the cache miss of the
 * one before. Here the hash is of the locations alone, and all of a chain's slots are fetched at
 * once. */
struct perf_stack_slot {
    uint32_t hash;
    uint32_t stack;
};

static void make_room(struct perf_recording *recording, uint32_t extra)
{
    const size_t needed = recording->profile->stacks.count - recording->first_stack + (size_t)extra;
    if (needed * 4 < recording->stack_capacity * 3)
        return;
    size_t capacity = MAX(recording->stack_capacity * 2, SMALLEST_TABLE);
    while (needed * 4 >= capacity * 3)
        capacity *= 2;
    struct perf_stack_slot *slots = alloc_zeroed(capacity, sizeof *slots);
    for (size_t i = 0; i < recording->stack_capacity; i++) {
        const struct perf_stack_slot slot = recording->stack_slots[i];
        if (!slot.stack)
            continue;
        size_t at = slot.hash & (capacity - 1);
        while (slots[at].stack)
            at = (at + 1) & (capacity - 1);
        slots[at] = slot;
    }
    free(recording->stack_slots);
    recording->stack_slots = slots;
    recording->stack_capacity = capacity;
}

static uint32_t find_stack(struct perf_recording *recording, struct perf_frames *frames)
{
    make_room(recording, frames->count);
    struct profile *profile = recording->profile;
    struct perf_stack_slot *slots = recording->stack_slots;
    const size_t mask = recording->stack_capacity - 1;
    uint64_t state = 0;
    for (uint32_t i = frames->count; i-- > 0;) {
        state = ((state >> 32 | state << 32) + frames->locations[i]) * 0x9e3779b97f4a7c15U;
        frames->hashes[i] = (uint32_t)(state >> 32);
        __builtin_prefetch(&slots[frames->hashes[i] & mask]);
    }
    uint32_t parent = 0;
    for (uint32_t i = frames->count; i-- > 0;) {
        const struct stack wanted = {parent, frames->locations[i]};
        const uint32_t hash = frames->hashes[i];
        size_t at = hash & mask;
        for (; slots[at].stack; at = (at + 1) & mask) {
            const struct stack *known = &profile->stacks.at[slots[at].stack];
            if (slots[at].hash == hash && known->parent == wanted.parent &&
                known->location == wanted.location)
                break;
        }
        if (!slots[at].stack)
            slots[at] = (struct perf_stack_slot){hash, VEC_PUSH(&profile->stacks, wanted)};
        parent = slots[at].stack;
    }
    return parent;
}

void perf_stacks_keep_deferred(struct perf_recording *recording, struct cursor body)
{
    const uint64_t cookie = cursor_u64(&body);
    const uint64_t length = cursor_u64(&body);
    struct cursor chain = cursor_take(&body, length, sizeof(uint64_t));
    if (chain.is_short)
        return;
    *number_map_slot(&recording->deferred_rows, cookie) =
        VEC_PUSH(&recording->deferred_chains, length) + 1;
    while (chain.left)
        VEC_PUSH(&recording->deferred_chains, cursor_u64(&chain));
}

/* Adds addresses of one context, up to the next marker, and returns how many there were. The first
 * is exact; the others are return addresses, whose calls lie just before them. */
static size_t add_context(struct perf_recording *recording, struct perf_frames *frames,
                          uint32_t ranges, const uint8_t *chain, size_t length)
{
    uint32_t count = frames->count;
    size_t i = 0;
    for (; i < length && count < PERF_FRAME_LIMIT; i++) {
        const uint64_t address = word_at(chain, i);
        const uint32_t location =
            address < PERF_CONTEXT_MAX ? perf_place(recording, ranges, address - (i > 0)) : 0;
        /* What follows an address outside all code is not a chain of frames either. */
        if (!location)
            break;
        frames->locations[count++] = location;
    }
    if (ranges != PERF_KERNEL_RANGES && i > 0)
        frames->walk_start = frames->locations[frames->count];
    frames->count = count;
    while (i < length && word_at(chain, i) < PERF_CONTEXT_MAX)
        i++;
    return i;
}

static void add_deferred(struct perf_recording *recording, struct perf_frames *frames,
                         uint32_t ranges, uint64_t cookie)
{
    const uint32_t row = number_map_get(&recording->deferred_rows, cookie);
    if (!row)
        return;
    const uint64_t *chain = &recording->deferred_chains.at[row];
    add_context(recording, frames, ranges, (const uint8_t *)chain, chain[-1]);
}

static void add_chain(struct perf_recording *recording, const struct perf_sample *sample,
                      uint32_t ranges, struct perf_frames *frames)
{
    struct cursor chain = sample->chain;
    size_t length = 0;
    while (chain.left) {
        const uint64_t context = cursor_u64(&chain);
        if (context == CONTEXT_USER_DEFERRED) {
            add_deferred(recording, frames, ranges, cursor_u64(&chain));
        } else if (context == PERF_CONTEXT_KERNEL || context == PERF_CONTEXT_USER) {
            const size_t count = add_context(
                recording, frames, context == PERF_CONTEXT_USER ? ranges : PERF_KERNEL_RANGES,
                chain.next, chain.left / sizeof(uint64_t));
            cursor_take(&chain, count, sizeof(uint64_t));
            length += count;
        }
    }
    const uint32_t limit = recording->header.events.at[sample->event].chain_limit;
    recording->longest_chain = MAX(recording->longest_chain, (uint32_t)length);
    if (length == (limit ? limit : USUAL_CHAIN_LIMIT) && length == frames->count)
        frames->end = STACK_CHAIN_FULL;
}

/* A chain starts with the sample's own address, except that precise events correct only the latter.
 */
static void put_leaf(struct perf_frames *frames, uint32_t leaf, bool chain_starts_there)
{
    if (chain_starts_there && frames->count) {
        frames->locations[0] = leaf;
        return;
    }
    frames->count = MIN(frames->count + 1, PERF_FRAME_LIMIT);
    memmove(frames->locations + 1, frames->locations, (frames->count - 1) * sizeof leaf);
    frames->locations[0] = leaf;
}

uint32_t perf_stacks_add(struct perf_recording *recording, const struct perf_record *record,
                         const struct perf_sample *sample, struct perf_frames *frames)
{
    const struct perf_history *history = &recording->history;
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const bool is_in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    const uint64_t moment = history->is_timed ? sample->time : record->position;
    const uint32_t ranges =
        mode <= PERF_RECORD_MISC_USER ? perf_history_ranges(history, sample->pid, moment) : 0;
    frames->count = frames->walk_start = 0;
    frames->end = STACK_WHOLE;
    add_chain(recording, sample, ranges, frames);
    if (sample->has_user_state && !frames->walk_start)
        perf_unwind(recording, sample, ranges, frames);

    uint32_t leaf =
        perf_place(recording, is_in_kernel ? PERF_KERNEL_RANGES : ranges, sample->address);
    const bool starts_in_kernel = cursor_peek(sample->chain, 0, 8) == PERF_CONTEXT_KERNEL;
    const bool chain_starts_there = leaf && starts_in_kernel == is_in_kernel;
    leaf = leaf ? leaf : perf_place_outside(recording, sample, record->misc);
    put_leaf(frames, leaf, chain_starts_there);
    const uint32_t stack = find_stack(recording, frames);
    perf_stack_gaps_add(recording, stack, frames);
    return stack;
}
