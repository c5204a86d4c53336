#include "model/base/alloc.h"

#include <string.h>
#include <sys/mman.h>

enum {
    LARGE_SIZE = 3 << 20,
    LEAST_PAGE_SIZE = 4096,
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

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

/* Page faults can cost as much as filling the array. The advice covers the first and last page too:
 * a mapping split in parts is one that realloc has to copy. */
static void prefer_huge_pages(char *items, size_t size)
{
    const size_t lead = (uintptr_t)items % LEAST_PAGE_SIZE;
    madvise(items - lead, lead + size, MADV_HUGEPAGE);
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

void sort_items(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, void *), const void *context)
{
    union {
        const void *given;
        void *passed;
    } argument = {context};
    if (count > 1)
        qsort_r(items, count, size, compare, argument.passed);
}

void *vec_grow(void *items, uint32_t *capacity, size_t needed, size_t size)
{
    if (needed >= UINT32_MAX)
        alloc_fail();
    const size_t doubled = MAX((size_t)*capacity * 2, 8);
    *capacity = (uint32_t)MIN(MAX(needed, doubled), UINT32_MAX - 1);
    return alloc_resize(items, *capacity, size);
}
