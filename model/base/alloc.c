#include "model/base/alloc.h"

#include <string.h>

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

void *alloc_resize(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, MAX(count, 1), MAX(size, 1)));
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
