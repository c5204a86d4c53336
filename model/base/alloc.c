#include "model/base/alloc.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 8,
    LARGE_SIZE = 3 << 20,
    LEAST_PAGE_SIZE = 4096,
    HUGE_PAGE_SIZE = 2 << 20,
};

static void (*failure_handler)(void);

void alloc_on_failure(void (*handler)(void))
{
    failure_handler = handler;
}

_Noreturn void alloc_fail(void)
{
    if (failure_handler)
        failure_handler();
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        alloc_fail();
    return memory;
}

/* Page faults can cost as much as filling the array. The advice covers the first and last page too:
 * a mapping split in parts is one that realloc has to copy. */
static void prefer_huge_pages(char *items, size_t size)
{
    const size_t lead = (uintptr_t)items % LEAST_PAGE_SIZE;
    madvise(items - lead, lead + size, MADV_HUGEPAGE);
}

void *alloc_zeroed(size_t count, size_t size)
{
    void *items = checked(calloc(MAX(count, 1), MAX(size, 1)));
    if (count * size >= LARGE_SIZE)
        prefer_huge_pages(items, count * size);
    return items;
}

void *alloc_resize(void *items, size_t count, size_t size)
{
    items = checked(reallocarray(items, MAX(count, 1), MAX(size, 1)));
    if (count * size >= LARGE_SIZE)
        prefer_huge_pages(items, count * size);
    return items;
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

void alloc_discard(void *start, size_t size)
{
    const size_t lead = -(uintptr_t)start % HUGE_PAGE_SIZE;
    if (size >= lead + HUGE_PAGE_SIZE)
        madvise((char *)start + lead, (size - lead) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
                MADV_DONTNEED);
}

static void *passed_on(const void *context)
{
    union {
        const void *given;
        void *passed;
    } argument = {context};
    return argument.passed;
}

void sort_items(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, void *), const void *context)
{
    if (count > 1)
        qsort_r(items, count, size, compare, passed_on(context));
}

struct merger {
    size_t size;
    int (*compare)(const void *, const void *, void *);
    void *context;
    char *spare;
};

/* Only the items where the two sorted parts overlap are moved. */
static void merge(const struct merger *merger, char *first, char *second, const char *end)
{
    const size_t size = merger->size;
    if (merger->compare(second - size, second, merger->context) <= 0)
        return;
    first += size * BISECT(i, (uint32_t)((size_t)(second - first) / size),
                           merger->compare(first + i * size, second, merger->context) <= 0);
    const char *moved = memcpy(merger->spare, first, (size_t)(second - first));
    for (; first < second; first += size) {
        const bool takes_second =
            second < end && merger->compare(moved, second, merger->context) > 0;
        memcpy(first, takes_second ? second : moved, size);
        second += takes_second ? size : 0;
        moved += takes_second ? 0 : size;
    }
}

void sort_nearly_sorted(void *items, size_t count, size_t size,
                        int (*compare)(const void *, const void *, void *), const void *context)
{
    const struct merger merger = {size, compare, passed_on(context),
                                  alloc_resize(NULL, count, size)};
    char *const all = items;
    /* Each part is merged as soon as it is whole, while it is still in the cache. */
    for (size_t end = 2; end <= count; end += 2)
        for (size_t half = 1; !(end & half); half *= 2)
            merge(&merger, all + (end - 2 * half) * size, all + (end - half) * size,
                  all + end * size);
    for (size_t middle = count & (count - 1); middle; middle &= middle - 1)
        merge(&merger, all + (middle & (middle - 1)) * size, all + middle * size,
              all + count * size);
    free(merger.spare);
}

/* Huge pages start only at a multiple of their size. */
void *vec_grow(void *items, uint32_t *capacity, size_t needed, size_t size)
{
    if (needed >= UINT32_MAX)
        alloc_fail();
    /* A short list skips a step: to move it costs more than the room. */
    const size_t doubled =
        MAX((size_t)*capacity * (*capacity == FIRST_CAPACITY ? 4 : 2), FIRST_CAPACITY);
    *capacity = (uint32_t)MIN(MAX(needed, doubled), UINT32_MAX - 1);
    const size_t bytes = *capacity * size;
    if (!items && bytes > HUGE_PAGE_SIZE / 2) {
        const size_t whole = bytes + -bytes % HUGE_PAGE_SIZE;
        items = checked(aligned_alloc(HUGE_PAGE_SIZE, whole));
        prefer_huge_pages(items, whole);
        return items;
    }
    /* Linux keeps a growing mapping at such a place if its length is a multiple too. Otherwise each
     * move breaks its huge pages up. malloc adds a few bytes of its own. */
    const size_t padding = bytes < LARGE_SIZE ? 0 : -(bytes + LEAST_PAGE_SIZE / 2) % HUGE_PAGE_SIZE;
    return alloc_resize(items, bytes + padding, 1);
}
