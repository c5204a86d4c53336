#include "model/base/map.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 64,
    SPARSE_CAPACITY_LIMIT = 1 << 20
};

struct bytes_entry {
    const char *key;
    size_t size;
    uint32_t hash;
    uint32_t index;
};

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_step(hash, word);
    }
    /* A copy of unknown length would be a call. */
    word = 0;
    if (size & 4) {
        uint32_t half = 0;
        memcpy(&half, next + (size & 3), sizeof half);
        word = half;
    }
    for (size_t i = 0; i < (size & 3); i++)
        word = word << 8 | (uint8_t)next[i];
    return hash_end(hash ^ word);
}

static bool is_crowded(size_t count, size_t capacity)
{
    /* A search that goes on past its first entry is slow, but a large table must not be half empty.
     */
    return (count + 1) * 4 > capacity * (capacity < SPARSE_CAPACITY_LIMIT ? 2 : 3);
}

static void number_grow(struct number_map *map)
{
    const struct number_map old = *map;
    map->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    map->entries = alloc_zeroed(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].used)
            *number_map_find(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint32_t *number_map_add(struct number_map *map, uint64_t key)
{
    if (is_crowded(map->count, map->capacity))
        number_grow(map);
    struct number_entry *entry = number_map_find(map, key);
    *entry = (struct number_entry){.key = key, .used = true};
    map->count++;
    return &entry->index;
}

void number_map_free(struct number_map *map)
{
    free(map->entries);
    *map = (struct number_map){0};
}

static struct bytes_entry *bytes_find(const struct bytes_map *map, const void *key, size_t size,
                                      uint32_t hash)
{
    for (size_t at = hash & (map->capacity - 1);; at = (at + 1) & (map->capacity - 1)) {
        struct bytes_entry *entry = &map->entries[at];
        if (!entry->key || (entry->hash == hash && entry->size == size &&
                            (size == 0 || memcmp(entry->key, key, size) == 0)))
            return entry;
    }
}

static void bytes_grow(struct bytes_map *map)
{
    struct bytes_entry *old = map->entries;
    const size_t old_capacity = map->capacity;
    map->capacity = MAX(old_capacity * 2, FIRST_CAPACITY);
    map->entries = alloc_zeroed(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *bytes_find(map, old[i].key, old[i].size, old[i].hash) = old[i];
    free(old);
}

static struct bytes_entry *bytes_add(struct bytes_map *map, const void *key, size_t size)
{
    if (is_crowded(map->count, map->capacity))
        bytes_grow(map);
    const uint32_t hash = (uint32_t)hash_bytes(key, size);
    struct bytes_entry *entry = bytes_find(map, key, size, hash);
    if (!entry->key) {
        *entry = (struct bytes_entry){arena_copy(&map->keys, key, size), size, hash, 0};
        map->count++;
    }
    return entry;
}

uint32_t bytes_map_get(const struct bytes_map *map, const void *key, size_t size)
{
    return map->count ? bytes_find(map, key, size, (uint32_t)hash_bytes(key, size))->index : 0;
}

uint32_t *bytes_map_slot(struct bytes_map *map, const void *key, size_t size)
{
    return &bytes_add(map, key, size)->index;
}

const char *bytes_map_intern(struct bytes_map *map, const void *key, size_t size)
{
    return bytes_add(map, key, size)->key;
}

void bytes_map_free(struct bytes_map *map)
{
    free(map->entries);
    arena_free(&map->keys);
    *map = (struct bytes_map){0};
}
