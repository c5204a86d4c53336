#include "data/readers/vtune/result.h"

#include <math.h>

#include "data/context/names.h"

const struct input *vtune_open_file(struct vtune_result *result, const char *folder,
                                    const char *relative)
{
    const struct input parent = {
        .path = folder, .is_directory = true, .holdings = &result->load->holdings};
    const struct input *file = input_open_near(&parent, relative);
    if (file)
        VEC_PUSH(&result->files, file);
    return file;
}

void vtune_keep_setting(struct vtune_result *result, const char *key, const char *value)
{
    if (!key || !value || !*value)
        return;
    uint32_t *row = bytes_map_slot(&result->setting_rows, key, strlen(key));
    if (!*row)
        *row = VEC_PUSH(&result->settings, arena_string(&result->arena, value)) + 1;
}

const char *vtune_setting(const struct vtune_result *result, const char *key)
{
    const uint32_t row = bytes_map_get(&result->setting_rows, key, strlen(key));
    return row ? result->settings.at[row - 1] : NULL;
}

double vtune_setting_number(const struct vtune_result *result, const char *key)
{
    const char *text = string_or(vtune_setting(result, key), "");
    char *end = NULL;
    const double number = strtod(text, &end);
    return end != text && !*end && isfinite(number) ? number : NAN;
}

const char *vtune_warning_with(const struct vtune_result *result, const char *text)
{
    for (uint32_t i = 0; i < result->warnings.count; i++)
        if (strstr(result->warnings.at[i], text))
            return result->warnings.at[i];
    return NULL;
}

sqlite3_stmt *vtune_query(struct vtune_result *result, const char *format, ...)
{
    if (!result->database)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    const char *sql = arena_vprintf(&result->arena, format, arguments);
    va_end(arguments);
    sqlite3_stmt *statement = database_prepare(result->database, sql);
    VEC_PUSH(&result->statements, statement);
    return statement;
}

static void note_damage(struct vtune_result *result)
{
    struct profile *profile = result->profile;
    const uint32_t gap = gap_open(profile, CAUSE_RESULT_TRUNCATED, result->name);
    gap_set_cause(profile, gap, "Part of the result is damaged, so the totals may be too low.");
    gap_add_evidence(profile, gap, "dicer.db: %s", sqlite3_errmsg(result->database));
    gap_set_fix(profile, gap, "Copy the result again, or rebuild it with `vtune -finalize -r %s`.",
                gap_shell_word(profile, result->name));
}

bool vtune_next(struct vtune_result *result, sqlite3_stmt *statement)
{
    if (++result->rows_read % PROGRESS_STEP == 0)
        load_progress(result->load, "Reading the VTune result", 0, 0);
    if (!statement || result->load->is_cancelled)
        return false;
    const int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_damage(result);
    return status == SQLITE_ROW;
}

bool vtune_find(struct vtune_result *result, sqlite3_stmt *statement, int64_t row)
{
    if (!statement || row < 0)
        return false;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, row);
    return vtune_next(result, statement);
}

bool vtune_has_rows(struct vtune_result *result, const char *table)
{
    return vtune_next(result, vtune_query(result, "SELECT 1 FROM %s LIMIT 1", table));
}

const char *vtune_column(struct vtune_result *result, const char *table, const char *qualified)
{
    const char *dot = strchr(qualified, '.');
    return database_has_column(result->database, table, dot ? dot + 1 : qualified) ? qualified
                                                                                   : "NULL";
}

int64_t vtune_row(sqlite3_stmt *statement, int column)
{
    if (sqlite3_column_type(statement, column) != SQLITE_INTEGER)
        return NO_ROW;
    const int64_t row = sqlite3_column_int64(statement, column);
    return MAX(row, NO_ROW);
}

int64_t vtune_ticks(sqlite3_stmt *statement, int column)
{
    const int64_t ticks = sqlite3_column_int64(statement, column);
    return MAX(ticks, 0);
}

ORDER(by_start, struct tick_range, RISING(start))

void vtune_merge_ranges(tick_ranges *ranges)
{
    VEC_SORT(ranges, by_start, NULL);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++) {
        const struct tick_range next = ranges->at[i];
        if (kept && next.start <= ranges->at[kept - 1].end)
            ranges->at[kept - 1].end = MAX(ranges->at[kept - 1].end, next.end);
        else if (next.end >= next.start)
            ranges->at[kept++] = next;
    }
    ranges->count = kept;
}

bool vtune_is_paused(const struct vtune_result *result, int64_t ticks)
{
    const uint32_t begun = BISECT(i, result->pauses.count, result->pauses.at[i].start <= ticks);
    return begun && ticks <= result->pauses.at[begun - 1].end;
}

uint32_t vtune_unexpected_layout(struct vtune_result *result, const char *what, const char *options)
{
    struct profile *profile = result->profile;
    const uint32_t gap = gap_open(profile, CAUSE_UNEXPECTED_LAYOUT,
                                  arena_printf(&result->arena, "%s of %s", what, result->name));
    gap_set_cause(profile, gap,
                  "The result's %s are not laid out as hotpane expects, so what is not understood "
                  "is left out.",
                  what);
    gap_set_fix(profile, gap,
                "Let VTune export them with `vtune -report hotspots -r %s %s -format csv "
                "-csv-delimiter comma -report-output report.csv`, then run `hotpane report.csv`.",
                gap_shell_word(profile, result->name), options);
    return gap;
}

const char *vtune_metric_id(struct vtune_result *result, const char *prefix, const char *name)
{
    return name_as_id(result->profile, prefix, name, ID_JOINS_WORDS | ID_SPLITS_CAMEL);
}

void vtune_result_free(struct vtune_result *result)
{
    for (uint32_t i = 0; i < result->statements.count; i++)
        sqlite3_finalize(result->statements.at[i]);
    VEC_FREE(&result->statements);
    database_close(result->database);
    /* Thousands of ranks would exceed the kernel's limit on mappings. */
    for (uint32_t i = 0; i < result->files.count; i++)
        input_drop_data(result->files.at[i]);
    VEC_FREE(&result->files);
    bytes_map_free(&result->setting_rows);
    VEC_FREE(&result->settings);
    VEC_FREE(&result->warnings);
    VEC_FREE(&result->pauses);
    arena_free(&result->arena);
}
