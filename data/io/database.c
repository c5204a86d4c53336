#include "data/io/database.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "data/io/cursor.h"
#include "data/io/database_image.h"
#include "model/base/map.h"
#include "model/base/path.h"
#include "model/base/text.h"

/* The memory of a query, and the functions that a view may call. */
#define CAN_LIMIT_MORE (SQLITE_VERSION_NUMBER >= 3031000)

enum {
    STEPS_PER_CHECK = 1000,
    STEPS_PER_BYTE = 40,
    STEPS_AT_LEAST = 5000000,
    /* One step of a view can build a string of a megabyte, so time is limited as well. */
    NANOSECONDS_PER_BYTE = 2000,
    NANOSECONDS_AT_LEAST = 1000000000,
    /* A longer time between two checks is the reader's own work, such as finding symbols. */
    NANOSECONDS_PER_CHECK = 250000000,
    HEAP_BYTES_PER_BYTE = 16,
    HEAP_AT_LEAST = 256 << 20,
    VALUE_SIZE_LIMIT = 256 << 20,
};

struct visit {
    database_visitor *visitor;
    void *context;
    int column_count;
    bool is_stopped;
};

/* What is kept with an open database. The first four are its budget of work. */
struct connection {
    uint64_t checks_left;
    int64_t nanoseconds_left;
    int64_t checked_at;
    int64_t heap;
    struct bytes_map views; /* by name, in lower case */
    struct visit visit;
};

bool database_recognises(const struct input *input)
{
    static const char magic[] = "SQLite format 3";
    return input_starts_with(input, magic, sizeof magic);
}

static int64_t cpu_nanoseconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* SQLite has one limit for all connections, and sorts in memory. Each adds its part while open. */
static void change_heap_limit(int64_t change)
{
#if CAN_LIMIT_MORE
    sqlite3_mutex *mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP1);
    sqlite3_mutex_enter(mutex);
    const int64_t limit = MAX(sqlite3_hard_heap_limit64(-1), HEAP_AT_LEAST) + change;
    sqlite3_hard_heap_limit64(limit > HEAP_AT_LEAST ? limit : 0);
    sqlite3_mutex_leave(mutex);
#else
    (void)change;
#endif
}

static int is_over_budget(void *context)
{
    struct connection *connection = context;
    const int64_t now = cpu_nanoseconds();
    connection->nanoseconds_left -= MIN(now - connection->checked_at, NANOSECONDS_PER_CHECK);
    connection->checked_at = now;
    if (connection->checks_left == 0 || connection->nanoseconds_left < 0)
        return 1;
    connection->checks_left--;
    return 0;
}

static struct connection *defend(sqlite3 *database, size_t size)
{
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
#if CAN_LIMIT_MORE
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
#endif
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH,
                  (int)MIN(MAX(size, (size_t)1 << 20), VALUE_SIZE_LIMIT));
    struct connection *connection = alloc_zeroed(1, sizeof *connection);
    *connection = (struct connection){
        .checks_left = (STEPS_AT_LEAST + (uint64_t)size * STEPS_PER_BYTE) / STEPS_PER_CHECK,
        .nanoseconds_left = NANOSECONDS_AT_LEAST + (int64_t)size * NANOSECONDS_PER_BYTE,
        .checked_at = cpu_nanoseconds(),
        .heap = ((int64_t)size + 1) * HEAP_BYTES_PER_BYTE,
    };
    change_heap_limit(connection->heap);
    /* Before 3.44, a hook's argument is the only place to keep data with a connection. */
    sqlite3_rollback_hook(database, NULL, connection);
    sqlite3_progress_handler(database, STEPS_PER_CHECK, is_over_budget, connection);
    return connection;
}

static int open_path(const char *path, sqlite3 **database)
{
    struct text uri = {0};
    text_add(&uri, "file:");
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        if (isalnum(*next) || (next > (const unsigned char *)path && strchr("/._-", *next)))
            text_add_char(&uri, (char)*next);
        else
            text_printf(&uri, "%%%02x", *next);
    text_add(&uri, "?immutable=1");
    const int status = sqlite3_open_v2(
        uri.bytes, database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    text_free(&uri);
    return status;
}

static uint32_t *view_slot(struct connection *connection, const char *name)
{
    char *key = alloc_string(name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    uint32_t *slot = bytes_map_slot(&connection->views, key, strlen(key));
    free(key);
    return slot;
}

static int note_view(void *context, int count, char **cells, char **names)
{
    struct connection *connection = context;
    (void)count;
    (void)names;
    *view_slot(connection, string_or(cells[0], "")) = true;
    return 0;
}

sqlite3 *database_open(const struct input *input, struct error *error)
{
    sqlite3 *database = NULL;
    int status = input->path && !input_is_copied(input)
                     ? open_path(input->path, &database)
                     : database_image_read(input->data, input->size, &database);
    if (status == SQLITE_OK) {
        status = sqlite3_exec(database,
                              "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY;"
                              "BEGIN; SELECT name FROM sqlite_master WHERE type = 'view'",
                              note_view, defend(database, input->size), NULL);
    }
    if (status == SQLITE_OK)
        return database;
    error_set(error, "%s: the database cannot be read: %s. %s", input->name,
              sqlite3_errmsg(database), string_or(input->doubt, "Copy it again, whole."));
    database_close(database);
    return NULL;
}

void database_close(sqlite3 *database)
{
    struct connection *connection = database ? sqlite3_rollback_hook(database, NULL, NULL) : NULL;
    if (connection) {
        sqlite3_progress_handler(database, 0, NULL, NULL);
        change_heap_limit(-connection->heap);
        bytes_map_free(&connection->views);
        free(connection);
    }
    sqlite3_close_v2(database);
}

static bool save(const struct input *input, const char *path)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    const bool is_written = fwrite(input->data, 1, input->size, file) == input->size;
    return fclose(file) == 0 && is_written;
}

/* Whether anything follows the frames that SQLite accepted, but those of the log's earlier uses,
 * which have another salt. */
static bool log_goes_on(const struct input *log, size_t frames)
{
    enum {
        HEADER_SIZE = 32,
        PAGE_SIZE_AT = 8,
        SALT_AT = 16,
        FRAME_HEADER_SIZE = 24,
        FRAME_SALT_AT = 8,
        SALT_SIZE = 8,
    };
    struct cursor header = cursor_from((struct cursor){log->data, log->size, true}, PAGE_SIZE_AT);
    const size_t frame_size = FRAME_HEADER_SIZE + (size_t)cursor_u32(&header);
    const size_t end = HEADER_SIZE + frames * frame_size;
    return end != log->size &&
           (end + frame_size > log->size ||
            memcmp(log->data + SALT_AT, log->data + end + FRAME_SALT_AT, SALT_SIZE) == 0);
}

/* SQLite reads a log only with the right to write beside it, which it must not have in a result. */
bool database_apply_log(struct input *input, const struct input *log, struct error *error)
{
    struct arena *arena = &input->holdings->arena;
    const char *folder = scratch_directory(input->holdings, error);
    if (!folder)
        return error_set(error, "%s: %s", input->name, error->message);
    const char *path = path_join(arena, folder, "database");
    if (!save(input, path) || !save(log, arena_printf(arena, "%s-wal", path)))
        return error_set(error,
                         "%s: cannot be copied to read its -wal file: %s. Set TMPDIR to a roomier "
                         "place.",
                         input->name, strerror(errno));
    sqlite3 *database = NULL;
    int status = sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE, NULL);
    if (status == SQLITE_OK) {
        defend(database, input->size + log->size);
        status = sqlite3_exec(database,
                              "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                              "SELECT count(*) FROM sqlite_master",
                              NULL, NULL, NULL);
    }
    int frames = 0;
    if (status == SQLITE_OK)
        status =
            sqlite3_wal_checkpoint_v2(database, NULL, SQLITE_CHECKPOINT_PASSIVE, &frames, NULL);
    if (log_goes_on(log, (size_t)MAX(frames, 0)))
        input->doubt = "Its -wal file is cut short, or ends in changes that were never committed.";
    if (status != SQLITE_OK)
        error_set(error, "%s: cannot be read with its -wal file: %s. Copy both again, together.",
                  input->name, sqlite3_errmsg(database));
    database_close(database);
    input->path = path;
    return status == SQLITE_OK;
}

/* SQLite knows its tables without a query, but not its views. A NULL column asks for the table. */
static bool table_has(sqlite3 *database, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(database, "main", table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static struct connection *connection_of(sqlite3 *database)
{
    struct connection *connection = sqlite3_rollback_hook(database, NULL, NULL);
    sqlite3_rollback_hook(database, NULL, connection);
    return connection;
}

static bool has_view(sqlite3 *database, const char *name)
{
    return *view_slot(connection_of(database), name);
}

bool database_has_table(sqlite3 *database, const char *table)
{
    return table_has(database, table, NULL) || has_view(database, table);
}

bool database_has_column(sqlite3 *database, const char *table, const char *column)
{
    if (table_has(database, table, column))
        return true;
    if (!has_view(database, table))
        return false;
    char *sql = sqlite3_mprintf("SELECT v.\"%w\" FROM \"%w\" v", column, table);
    if (!sql)
        alloc_fail();
    const bool compiles = database_finish(database_prepare(database, sql));
    sqlite3_free(sql);
    return compiles;
}

string_list database_tables(sqlite3 *database, struct arena *arena)
{
    string_list tables = {0};
    sqlite3_stmt *row =
        database_prepare(database, "SELECT name FROM sqlite_master WHERE type = 'table'");
    while (database_next(row))
        VEC_PUSH(&tables, arena_string(arena, string_or(database_text(row, 0), "")));
    sqlite3_finalize(row);
    return tables;
}

int64_t database_count_rows(sqlite3 *database, const char *table)
{
    char *sql = sqlite3_mprintf("SELECT count(*) FROM \"%w\"", table);
    if (!sql)
        alloc_fail();
    sqlite3_stmt *row = database_prepare(database, sql);
    const int64_t count = database_next(row) ? sqlite3_column_int64(row, 0) : -1;
    sqlite3_finalize(row);
    sqlite3_free(sql);
    return count;
}

sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
    return statement;
}

bool database_next(sqlite3_stmt *statement)
{
    return statement && sqlite3_step(statement) == SQLITE_ROW;
}

bool database_finish(sqlite3_stmt *statement)
{
    return statement && sqlite3_finalize(statement) == SQLITE_OK;
}

static void visit_row(sqlite3_context *call, int count, sqlite3_value **row)
{
    struct visit *visit = sqlite3_user_data(call);
    if (!visit->visitor || count != visit->column_count)
        return;
    visit->is_stopped = !visit->visitor(visit->context, row);
    if (visit->is_stopped)
        sqlite3_result_error(call, "stopped", -1);
}

static void end_visit(sqlite3_context *call)
{
    (void)call;
}

/* The rows are the arguments of an aggregate, so SQLite never leaves its loop to hand one over. */
int database_visit(sqlite3 *database, const char *columns, const char *source,
                   database_visitor *visitor, void *context)
{
    struct visit *visit = &connection_of(database)->visit;
    *visit = (struct visit){visitor, context, 1};
    for (const char *comma = columns; (comma = strchr(comma, ',')); comma++)
        visit->column_count++;
    struct text sql = {0};
    /* An aggregate's own ORDER BY would sort its one result. */
    if (strstr(source, "ORDER BY"))
        text_printf(&sql, "SELECT visit(%s) FROM (SELECT * FROM %s)", columns, source);
    else
        text_printf(&sql, "SELECT visit(%s) FROM %s", columns, source);
    sqlite3_create_function(database, "visit", visit->column_count, SQLITE_UTF8, visit, NULL,
                            visit_row, end_visit);
    const int status = sqlite3_exec(database, sql.bytes, NULL, NULL, NULL);
    text_free(&sql);
    /* Before 3.31 a view could call it later. To remove it would clear the message of an error. */
    visit->visitor = NULL;
    return visit->is_stopped ? SQLITE_OK : status;
}

const char *database_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text && *text ? text : NULL;
}
