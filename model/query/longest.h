/* The longest launches of millions, for a table that would otherwise have a row for each. */
#ifndef HOTPANE_MODEL_QUERY_LONGEST_H
#define HOTPANE_MODEL_QUERY_LONGEST_H

#include "model/query/table.h"

enum {
    LONGEST_COUNT = 2000, /* more than anyone pages through */
    /* The rows of fewer launches take under 50 ms and 20 MB. */
    LONGEST_FROM_COUNT = 50000,
};

/* As table_by for BY_LAUNCH. Where the scope has very many launches and GPU time ranks them, it has
 * only the rows that would be sorted first, and counts the others in `left_out`. */
struct table *table_of_longest(const struct profile *profile, const struct scope *scope);

#endif
