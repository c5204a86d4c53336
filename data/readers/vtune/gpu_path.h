/* Follows `_schema_refs`, where the database says what each column points at, from a table of
 * per-instruction GPU figures to their event, code and kernel. */
#ifndef HOTPANE_DATA_READERS_VTUNE_GPU_PATH_H
#define HOTPANE_DATA_READERS_VTUNE_GPU_PATH_H

#include "data/readers/vtune/result.h"

/* NULL where the table has no such way. */
enum path_column {
    PATH_AMOUNT,
    PATH_BAND,
    PATH_EVENT, /* its name */
    PATH_CALL_SITE,
    PATH_CODE_LOCATION, /* the call site's, if there is one */
    PATH_SOURCE_LOCATION,
    PATH_ADDRESS,
    PATH_TASK,
};

/* A query with those columns. NULL, with the reason in `fault`, if there is no way. */
sqlite3_stmt *vtune_query_path(struct vtune_result *result, const char *table, const char **fault);

#endif
