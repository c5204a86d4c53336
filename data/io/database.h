/* Reading SQLite files that someone else wrote. */
#ifndef HOTPANE_DATA_IO_DATABASE_H
#define HOTPANE_DATA_IO_DATABASE_H

#include <math.h>
#include <sqlite3.h>

#include "data/io/input.h"

bool database_recognises(const struct input *input);

/* Opens read-only, leaving no journal or lock beside the file, and with SQLite's defences on. All
 * queries share a budget of work in proportion to the file's size, so that a view which never ends
 * fails with SQLITE_INTERRUPT. NULL with `error` set. Close it with database_close. */
sqlite3 *database_open(const struct input *input, struct error *error);
void database_close(sqlite3 *database);
/* Points `input->path` at a temporary copy that has all that its write-ahead log had committed. */
bool database_apply_log(struct input *input, const struct input *log, struct error *error);

/* A table or a view, of a database from database_open. */
bool database_has_table(sqlite3 *database, const char *table);
bool database_has_column(sqlite3 *database, const char *table, const char *column);
/* For `recognises`: whether it is a database with that table or view. */
bool database_input_has(const struct input *input, const char *table);

/* The names of the tables, without views. Free the list; the arena has the names. */
string_list database_tables(sqlite3 *database, struct arena *arena);
/* -1 if they cannot be counted. */
int64_t database_count_rows(sqlite3 *database, const char *table);

/* NULL if it does not compile, as when a table or column is missing. */
sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql);
/* True while there is a row. Takes NULL, which has none. */
bool database_next(sqlite3_stmt *statement);
/* Finalizes. False if the statement was NULL or stopped at an error: its rows were not all. */
bool database_finish(sqlite3_stmt *statement);
/* NULL for SQL NULL and for empty text. */
const char *database_text(sqlite3_stmt *statement, int column);

/* False stops the visit. */
typedef bool database_visitor(void *context, sqlite3_value **row);
/* For a database from database_open. Visits each row of `SELECT columns FROM source`, faster than
 * by stepping through them. Returns SQLITE_OK if it saw them all or was stopped, and SQLITE_ERROR
 * if the query does not compile. The visitor may run other statements, but no other visit. */
int database_visit(sqlite3 *database, const char *columns, const char *source,
                   database_visitor *visit, void *context);

static inline bool database_is_null(sqlite3_stmt *statement, int column)
{
    return sqlite3_column_type(statement, column) == SQLITE_NULL;
}

/* NAN for SQL NULL. */
static inline double database_amount(sqlite3_stmt *statement, int column)
{
    const double amount = sqlite3_column_double(statement, column);
    return amount == 0 && database_is_null(statement, column) ? NAN : amount;
}

#endif
