/* Allocation that cannot fail, and growable arrays.
 *
 * Running out of memory calls the handler that `main` installs, so callers never test for NULL.
 * Readers must therefore check a count from a file against the file's size before using it. */
#ifndef HOTPANE_MODEL_BASE_ALLOC_H
#define HOTPANE_MODEL_BASE_ALLOC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void alloc_on_failure(void (*handler)(void));
_Noreturn void alloc_fail(void);

__attribute__((returns_nonnull)) void *alloc_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) char *alloc_string(const char *text);
/* Gives back the memory of these bytes of an array, which must not be read again. */
void alloc_discard(void *start, size_t size);

/* qsort that accepts an empty array and passes `context` to `compare`. */
void sort_items(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, void *), const void *context);
/* The same, in about one pass if each item is near its place, or they come in a few sorted runs, as
 * recorded events do. Equal items keep their order. */
void sort_nearly_sorted(void *items, size_t count, size_t size,
                        int (*compare)(const void *, const void *, void *), const void *context);
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a `compare` for items of `type` from up to four keys, of which the first that is not 0
 * decides. A key is RISING(member), FALLING(member), or any comparison of the pointers `a` and `b`.
 */
#define ORDER(name, type, ...) ORDER_OF(name, type, left, right, __VA_ARGS__, 0, 0, 0, 0)
/* The same for indices into the array that is the context. COMPARE(a, b) is its own order. */
#define ORDER_INDICES(name, type, ...) \
    ORDER_OF(name, type, (const type *)context + *(const uint32_t *)left, \
             (const type *)context + *(const uint32_t *)right, __VA_ARGS__, 0, 0, 0, 0)
#define RISING(member) COMPARE(a->member, b->member)
#define FALLING(member) COMPARE(b->member, a->member)
#define ORDER_OF(name, type, item_a, item_b, first, second, third, fourth, ...) \
    static int name(const void *left, const void *right, void *context) \
    { \
        (void)context; \
        type const *a = item_a; \
        type const *b = item_b; \
        int order = first; \
        order = order ? order : (second); \
        order = order ? order : (third); \
        return order ? order : (fourth); \
    }

/* Binary search: how many of `count` sorted items come before some point, which is also the index
 * of the first that does not. `is_before` is an expression of the index, which `i` names. */
#define BISECT(i, count, is_before) \
    __extension__({ \
        uint32_t bisect_low = 0; \
        for (uint32_t bisect_high = (count); bisect_low < bisect_high;) { \
            const uint32_t i = bisect_low + (bisect_high - bisect_low) / 2; \
            if (is_before) \
                bisect_low = (i) + 1; \
            else \
                bisect_high = (i); \
        } \
        bisect_low; \
    })

/* Adds `item` to the `count` sorted `items`, of which the first `limit` are kept. `is_before` is an
 * expression of the index that `i` names: whether the new item goes before that one. */
#define INSERT_SORTED(items, count, limit, item, i, is_before) \
    do { \
        size_t insert_at = (count) < (limit) ? (count)++ : (limit); \
        for (size_t i = insert_at - 1; insert_at > 0 && (is_before); (i)--, insert_at--) \
            if (insert_at < (limit)) \
                (items)[insert_at] = (items)[i]; \
        if (insert_at < (limit)) \
            (items)[insert_at] = (item); \
    } while (0)

/* A growable array. All zeroes is empty. Growing moves the items: keep indices, not pointers. */
#define VEC(...) \
    struct { \
        __VA_ARGS__ *at; \
        uint32_t count; \
        uint32_t capacity; \
    }

__attribute__((returns_nonnull)) void *vec_grow(void *items, uint32_t *capacity, size_t needed,
                                                size_t size);

#define VEC_RESERVE(vec, extra) \
    ((vec)->at && (size_t)(vec)->count + (extra) <= (vec)->capacity \
         ? (void)0 \
         : (void)((vec)->at = vec_grow((vec)->at, &(vec)->capacity, \
                                       (size_t)(vec)->count + (extra), sizeof *(vec)->at)))

/* Appends an item and yields its index. The item's expression must not grow the same array. */
#define VEC_PUSH(vec, ...) \
    (VEC_RESERVE(vec, 1), (vec)->at[(vec)->count] = (__VA_ARGS__), (vec)->count++)

/* To add even 0 to the NULL of an empty one is undefined. */
#define VEC_END(vec) ((vec)->at ? (vec)->at + (vec)->count : (vec)->at)

#define VEC_FREE(vec) \
    (free((vec)->at), (vec)->at = NULL, (void)((vec)->count = (vec)->capacity = 0))
#define VEC_SORT(vec, compare, context) \
    sort_items((vec)->at, (vec)->count, sizeof *(vec)->at, compare, context)

typedef VEC(uint32_t) index_list;
typedef VEC(const char *) string_list;

#endif
