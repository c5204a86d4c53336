/* The lines of a unitrace log, and their cells.
 *
 * data/io/csv.h reads one table. A log has many, among the program's own output, and older ones
 * leave names unquoted although they hold commas. */
#ifndef HOTPANE_DATA_READERS_UNITRACE_LINES_H
#define HOTPANE_DATA_READERS_UNITRACE_LINES_H

#include "data/io/input.h"
#include "model/base/text.h"

/* Longer lines are the program's, and are passed over. */
#define UNITRACE_LINE_LIMIT ((size_t)1 << 20)

enum line_kind {
    LINE_OTHER, /* a table's row, or the program's output */
    LINE_EMPTY,
    LINE_BANNER,   /* "=== Device Timing Summary ===" */
    LINE_TOTAL,    /* "Total Execution Time (ns): 179716136" */
    LINE_TIMELINE, /* "Thread 1 Device 2 : NAME [ns] 3 (append) 4 (submit) 5 (start) 6 (end)" */
    LINE_DENIED,   /* unitrace's messages */
    LINE_DROPPED,
    LINE_TIMING_HEADER,
    LINE_PROPERTIES_HEADER,
    LINE_COUNTERS_HEADER,
    LINE_STALLS_HEADER,
    LINE_KERNEL_HEADER, /* from 2.4: the next line names the kernel of the table that follows */
    LINE_FOREIGN_HEADER,
};

/* Start with `input` alone. */
struct lines {
    const struct input *input;
    size_t next;
    size_t number;
    const char *at; /* without padding or line end; no NUL follows */
    size_t length;
    enum line_kind kind;

    /* Set by lines_split. Cells have no padding or quotes, and empty ones at the end are dropped.
     */
    string_list cells;
    index_list cell_ends; /* in the line */
    struct text cell_text;
};

bool lines_next(struct lines *lines);
bool lines_is_last(const struct lines *lines);
/* Where `text` is in the line, in any letter case; NULL if it is not. */
const char *lines_find(const struct lines *lines, const char *text);
/* The separator that a header line uses. */
char lines_delimiter(const struct lines *lines);
void lines_split(struct lines *lines, char delimiter);
void lines_free(struct lines *lines);

/* Digits only. Base 16 takes a leading 0x. */
bool cell_whole(const char *cell, int base, uint64_t *value);
/* Takes a decimal comma too. */
bool cell_real(const char *cell, double *value);

#endif
