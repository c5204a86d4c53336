#include "data/readers/nsys/export.h"

#include "data/diagnosis/causes.h"

static void note_left_out(struct export_file *file, enum cause cause, const char *table,
                          const char *why)
{
    const uint32_t gap = gap_open(
        file->profile, cause,
        profile_printf(file->profile, "table %s of %s", table, file->capture->input->name));
    gap_add_evidence(file->profile, gap, "%s: %s.", table, why);
    if (cause == CAUSE_UNEXPECTED_LAYOUT) {
        const int64_t count = database_count_rows(file->database, table);
        file->profile->gaps.at[gap].skipped_count += (uint64_t)MAX(count, 1);
    }
    gap_set_fix(file->profile, gap,
                "Export it again with `nsys export -t sqlite FILE.nsys-rep`, and copy it whole.");
}

/* Returns a required column that is missing, if any. */
static const char *list_columns(struct export_file *file, const struct table_query *query,
                                struct text *list)
{
    char *columns = alloc_string(query->columns);
    const char *missing = NULL;
    char *rest = columns;
    for (int i = 0; rest; i++) {
        const char *column = strsep(&rest, ",");
        column += strspn(column, " ");
        const bool is_there = database_has_column(file->database, query->table, column);
        if (!is_there && i < query->required)
            missing = profile_printf(file->profile, "no column %s", column);
        text_add(list, i ? "," : "");
        text_add(list, is_there ? "[" : "");
        text_add(list, is_there ? column : "NULL");
        text_add(list, is_there ? "]" : "");
    }
    free(columns);
    return missing;
}

struct table_reading {
    struct export_file *file;
    const struct table_query *query;
    uint64_t count;
};

static bool read_row(void *context, sqlite3_value **row)
{
    struct table_reading *reading = context;
    if (reading->count++ % PROGRESS_STEP == 0 &&
        !load_progress(reading->file->capture->load, "Reading the export", 0, 0))
        return false;
    reading->query->read(reading->file, row);
    return true;
}

void export_each(struct export_file *file, const struct table_query *query)
{
    VEC_PUSH(&file->tables_asked, query->table);
    if (file->capture->load->is_cancelled || !database_has_table(file->database, query->table))
        return;
    struct text columns = {0};
    struct text source = {0};
    const char *missing = list_columns(file, query, &columns);
    text_printf(&source, "%s %s", query->table, string_or(query->rest, ""));
    struct table_reading reading = {file, query};
    const int status =
        missing ? SQLITE_ERROR
                : database_visit(file->database, columns.bytes, source.bytes, read_row, &reading);
    if (status != SQLITE_OK)
        note_left_out(file,
                      status == SQLITE_ERROR && !reading.count ? CAUSE_UNEXPECTED_LAYOUT
                                                               : CAUSE_RESULT_TRUNCATED,
                      query->table, string_or(missing, sqlite3_errmsg(file->database)));
    text_free(&columns);
    text_free(&source);
}

/* One at a time: the table also holds the program's environment and output. */
const char *export_string(struct export_file *file, sqlite3_value **row, int column)
{
    sqlite3_stmt *query = file->string_query;
    const uint64_t id = whole_in(row, column);
    if ((!id && is_null_in(row, column)) || !query)
        return NULL;
    uint32_t *known = number_map_slot(&file->string_ids, id);
    if (!*known) {
        sqlite3_bind_int64(query, 1, sqlite3_value_int64(row[column]));
        const char *text = database_next(query) ? database_text(query, 0) : NULL;
        *known = VEC_PUSH(&file->strings, profile_intern(file->profile, text)) + 1;
        sqlite3_reset(query);
    }
    return file->strings.at[*known - 1];
}

bool export_read(struct capture *capture)
{
    struct export_file file = {capture, capture->profile,
                               database_open(capture->input, &capture->load->error)};
    if (!file.database)
        return false;
    file.string_query =
        database_prepare(file.database, "SELECT value FROM StringIds WHERE id = ?1");
    export_read_session(&file);
    export_read_events(&file);
    export_skip_other_tables(&file);
    number_map_free(&file.string_ids);
    number_map_free(&file.chains);
    VEC_FREE(&file.stacks);
    VEC_FREE(&file.frames);
    VEC_FREE(&file.strings);
    VEC_FREE(&file.tables_asked);
    sqlite3_finalize(file.string_query);
    database_close(file.database);
    return true;
}
