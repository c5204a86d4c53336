/* What csv.c, which splits rows, shares with csv_number.c, which reads their figures. */
#ifndef HOTPANE_DATA_IO_CSV_STATE_H
#define HOTPANE_DATA_IO_CSV_STATE_H

#include <csv.h>

#include "data/io/csv.h"
#include "model/base/text.h"

struct csv_state {
    struct csv_parser parser;
    struct error *error;
    struct arena arena;
    struct text row; /* the cells, each followed by a NUL */
    bool is_row_complete;
    size_t next;
    size_t end;
    size_t released;
    const char *const *needed;
    /* For each column, then for the table: the decimal marks that its cells prove. */
    uint8_t *proven_marks;
};

#endif
