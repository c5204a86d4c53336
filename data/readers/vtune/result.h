/* One VTune result while it is being read, and the queries on its database, dicer.db.
 *
 * The `dd_*` tables there are dictionaries joined on rowid. Their rows are fetched when a
 * measurement first needs them, so the profile gains only what has a cost. Time stamps and
 * durations are in ticks of 0.1 ns, whatever the processor's frequency. */
#ifndef HOTPANE_DATA_READERS_VTUNE_RESULT_H
#define HOTPANE_DATA_READERS_VTUNE_RESULT_H

#include "data/context/context.h"
#include "data/diagnosis/causes.h"
#include "data/io/database.h"
#include "model/base/text.h"
#include "model/profile/builder.h"

#define TICKS_PER_SECOND 1e10
enum {
    TICKS_PER_NS = 10
};
/* "None" in a column that points at a row. Row 0 is real in some tables. */
#define NO_ROW INT64_C(-1)

/* Both ends belong to it. */
struct tick_range {
    int64_t start;
    int64_t end;
};

typedef VEC(struct tick_range) tick_ranges;

static inline double range_seconds(struct tick_range range)
{
    return (double)(range.end - range.start) / TICKS_PER_SECOND;
}

struct vtune_result {
    struct load *load;
    struct profile *profile;
    uint32_t run;
    const char *name;            /* of the result's folder, as the user would type it */
    const char *folder;          /* NULL for a database on its own */
    const char *database_folder; /* NULL for one in memory */

    struct bytes_map setting_rows;
    string_list settings;
    string_list warnings;
    int64_t recorded_at;

    sqlite3 *database;
    VEC(sqlite3_stmt *) statements;
    VEC(const struct input *) files;
    uint64_t rows_read;
    bool is_finalized;
    struct tick_range elapsed;
    tick_ranges pauses;
    bool has_gpu_work; /* so `samples` and `instructions` are the GPU's, and not the CPU's */

    struct vtune_code *code;
    struct vtune_stacks *stacks;
    struct vtune_tracks *tracks;
    struct arena arena;
};

/* A copy that lasts while the result is read; NULL for NULL. */
static inline const char *vtune_keep(struct vtune_result *result, const char *text)
{
    return text ? arena_string(&result->arena, text) : NULL;
}

/* NULL if there is no such file, or `folder` is NULL. */
const struct input *vtune_open_file(struct vtune_result *result, const char *folder,
                                    const char *relative);

/* What the configuration says of the run, by VTune's own key. The first value given stays. */
void vtune_keep_setting(struct vtune_result *result, const char *key, const char *value);
const char *vtune_setting(const struct vtune_result *result, const char *key);
/* NAN if it is missing or no number. */
double vtune_setting_number(const struct vtune_result *result, const char *key);
/* The first of the collector's warnings that contains `text`; NULL if none does. */
const char *vtune_warning_with(const struct vtune_result *result, const char *text);

/* Prepares SQL made of our own text; the result owns the statement. NULL if it does not compile,
 * which the functions below take as a statement with no rows. */
PRINTF_LIKE(2) sqlite3_stmt *vtune_query(struct vtune_result *result, const char *format, ...);
/* True while there is a row. Reports progress, and records damage as a gap. */
bool vtune_next(struct vtune_result *result, sqlite3_stmt *statement);
/* Runs a statement that has `row` as its one parameter. True if it finds something. */
bool vtune_find(struct vtune_result *result, sqlite3_stmt *statement, int64_t row);
bool vtune_has_rows(struct vtune_result *result, const char *table);
/* `qualified`, such as "t.simd_width", if this release's table has that column; else "NULL". */
const char *vtune_column(struct vtune_result *result, const char *table, const char *qualified);
/* A column that points at a row: NO_ROW for none. */
int64_t vtune_row(sqlite3_stmt *statement, int column);
/* A time stamp, never negative, so that one can be subtracted from another. */
int64_t vtune_ticks(sqlite3_stmt *statement, int column);

/* Sorts ranges and joins those that overlap. */
void vtune_merge_ranges(tick_ranges *ranges);
bool vtune_is_paused(const struct vtune_result *result, int64_t ticks);

/* The gap for data that is there but not understood; its fix is `vtune -report` with `options`. */
uint32_t vtune_unexpected_layout(struct vtune_result *result, const char *what,
                                 const char *options);
/* An id in lower snake case from one of VTune's names, valid while the result is read. */
const char *vtune_metric_id(struct vtune_result *result, const char *prefix, const char *name);

void vtune_result_free(struct vtune_result *result);

/* tables.c: 0 also for a table that is not there. */
uint64_t vtune_count_rows(struct vtune_result *result, const char *table);
/* For rows that add to no total; `count` may be 0. */
void vtune_skip_rows(struct vtune_result *result, const char *table, uint64_t count);
/* For rows that vtune_unexpected_layout has already warned of. */
void vtune_skip_misfits(struct vtune_result *result, const char *table, uint64_t count);
/* Both of those, for a whole table. */
void vtune_skip_table(struct vtune_result *result, const char *table, const char *what,
                      const char *options, const char *evidence);
/* Counts the rows of each table that is neither read nor known to carry no cost. */
void vtune_skip_other_tables(struct vtune_result *result);

/* facts.c: the setting that holds the analysis's command-line name, such as "gpu-hotspots". */
#define SETTING_ANALYSIS "alias"

/* `marker` is the .vtune file. It, the config folder and the database may each be missing. */
void vtune_read_facts(struct vtune_result *result, const struct input *marker);

/* tracks.c */
void vtune_tracks_open(struct vtune_result *result);
void vtune_tracks_close(struct vtune_result *result);

/* These always give a track: a stand-in, where the result names none. */
uint32_t vtune_thread(struct vtune_result *result, int64_t thread);
uint32_t vtune_band_thread(struct vtune_result *result, int64_t band);
uint32_t vtune_band_device(struct vtune_result *result, int64_t band);

#endif
