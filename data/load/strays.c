#include "data/load/strays.h"

#include <ctype.h>
#include <math.h>

#include "data/diagnosis/causes.h"
#include "data/load/glance.h"
#include "model/base/path.h"
#include "model/profile/builder.h"

#define DIGITS "0123456789"

enum name_form {
    FORM_PATH,   /* "run7/rank12.json.gz" as "run0/rank0.json" */
    FORM_BASE,   /* as "rank0.json" */
    FORM_STEM,   /* "run/node1.trace.json" as "run/node1" */
    FORM_SERIES, /* "run/7_kernel_trace.csv" as "run/7_.csv" */
    FORM_KINDS
};

size_t name_unpacked_length(const char *name)
{
    static const char *const packings[] = {".gz", ".xz", ".zst", ".bz2", ".lz4", ".7z"};
    for (size_t i = 0; i < COUNT_OF(packings); i++)
        if (string_ends_with(name, packings[i]))
            return strlen(name) - strlen(packings[i]);
    return strlen(name);
}

bool names_differ_in_numbers(const char *a, const char *b)
{
    while (*a && *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, DIGITS);
            b += strspn(b, DIGITS);
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return *a == *b;
}

bool name_is_a_results(const char *name)
{
    static const char *const endings[] = {
        ".ncu-rep",         ".ncu-repz",       ".nsys-rep",      ".hatchet",
        ".hotpane",         ".trace.json",     "perf.data",      "_results.db",
        "kernel_trace.csv", "_copy_trace.csv", "_api_trace.csv", "counter_collection.csv",
        "dicer.db",         "_host_trap.csv",  "_stochastic.csv"};
    struct text plain = {0};
    text_add_bytes(&plain, name, name_unpacked_length(name));
    const bool is_so = STRING_ANY(string_ends_with, text_string(&plain), endings);
    text_free(&plain);
    return is_so;
}

void name_add_without_numbers(struct text *text, const char *name)
{
    for (const char *at = name, *end = name + name_unpacked_length(name); at < end;) {
        const size_t length = MIN(strcspn(at, DIGITS), (size_t)(end - at));
        text_add_bytes(text, at, length);
        at += length;
        text_add(text, at < end ? "0" : "");
        at += strspn(at, DIGITS);
    }
}

static struct text key_of(const char *name, enum name_form form)
{
    struct text key = {0};
    const char *base = path_base(name);
    const char *end = name + name_unpacked_length(name);
    text_add_char(&key, (char)('a' + form));
    if (form == FORM_STEM || form == FORM_SERIES) {
        const char *extension = memrchr(base, '.', (size_t)(end - base));
        text_add_bytes(&key, name,
                       (size_t)(base - name) + strcspn(base, form == FORM_STEM ? "." : "_"));
        if (form == FORM_SERIES && extension)
            text_add_bytes(&key, extension, (size_t)(end - extension));
        return key;
    }
    name_add_without_numbers(&key, form == FORM_BASE ? base : name);
    return key;
}

void strays_note_result(struct strays *strays, const char *name)
{
    const bool is_next = strays->last_result && names_differ_in_numbers(strays->last_result, name);
    strays->last_result = name;
    for (enum name_form form = is_next ? FORM_STEM : FORM_PATH; form < FORM_KINDS; form++) {
        struct text key = key_of(name, form);
        *bytes_map_slot(&strays->result_names, key.bytes, key.length) = 1;
        text_free(&key);
    }
}

static bool is_like_result(const struct strays *strays, const char *name, enum name_form form)
{
    struct text key = key_of(name, form);
    const bool is_like = bytes_map_get(&strays->result_names, key.bytes, key.length);
    text_free(&key);
    return is_like;
}

bool strays_is_named_like_result(const struct strays *strays, const char *name)
{
    return (strays->last_result && names_differ_in_numbers(strays->last_result, name)) ||
           is_like_result(strays, name, FORM_PATH);
}

/* Tools name what they export after its result: "run.csv" or "run_kernels.csv" for "run.sqlite". */
static bool is_export_of_result(const struct strays *strays, const char *name)
{
    struct text key = key_of(name, FORM_STEM);
    const size_t base = (size_t)(path_base(name) - name);
    bool is_so = false;
    for (size_t length = key.length; length > base && !is_so; length--)
        is_so = (length == key.length || strchr("_-", key.bytes[length])) &&
                bytes_map_get(&strays->result_names, key.bytes, length);
    text_free(&key);
    return is_so;
}

enum standing {
    STANDING_NO_COST,
    STANDING_APART, /* it is not read, and nothing says that the results lack it */
    STANDING_LOST,
};

static enum standing judge(const struct strays *strays, const struct stray *stray,
                           struct error *error)
{
    const char *name = stray->name;
    const enum foreign_kind kind =
        stray->input ? foreign_explain(stray->input, GLANCE_SIZE, error) : stray->foreign;
    if (!stray->input)
        error_set(error, "%s", stray->message);
    const bool is_opened = stray->kind <= STRAY_GLANCED;
    const bool is_export = kind == FOREIGN_EXPORT || kind == FOREIGN_RECORDING;
    if (kind == FOREIGN_NO_COST || (is_export && is_export_of_result(strays, name)))
        return STANDING_NO_COST;
    if (kind == FOREIGN_DAMAGED || kind == FOREIGN_RECORDING || stray->kind == STRAY_UNREADABLE ||
        stray->kind == STRAY_NAMELESS || name_is_a_results(name) ||
        is_like_result(strays, name, is_opened ? FORM_PATH : FORM_BASE))
        return STANDING_LOST;
    /* rocprofv3 can write its settings beside its results. */
    const bool is_part = is_opened && !(stray->input && stray->input->is_directory) &&
                         is_like_result(strays, name, FORM_SERIES) &&
                         !string_ends_with(name, "_config.json");
    return is_export || is_part || stray->kind == STRAY_LEFT_OUT ? STANDING_APART
                                                                 : STANDING_NO_COST;
}

static void report_unreadable(struct profile *profile, const struct stray *stray)
{
    const uint32_t gap = gap_open(profile, CAUSE_RANK_UNREADABLE, stray->name);
    gap_set_cause(profile, gap, "%s If it is a result, the totals leave it out.", stray->message);
    gap_add_evidence(profile, gap, "%s", stray->message);
    profile->gaps.at[gap].skipped_count++;
}

static void report_archives(const struct strays *strays, struct profile *profile)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < strays->list.count; i++)
        count += strays->list.at[i].is_archive;
    if (!count)
        return;
    const uint32_t gap = gap_skip(profile, "archives beside the results", count, 0,
                                  "Their first files are no results, so they were not unpacked.");
    gap_set_fix(profile, gap, "If one holds a result, name it too.");
    for (uint32_t i = 0; i < strays->list.count; i++)
        if (strays->list.at[i].is_archive)
            gap_add_evidence(profile, gap, "%s", strays->list.at[i].name);
}

void strays_report(const struct strays *strays, struct profile *profile)
{
    report_archives(strays, profile);
    uint32_t lost_before = 0; /* one past the last that was */
    for (uint32_t i = 0; i < strays->list.count; i++) {
        const struct stray *stray = &strays->list.at[i];
        struct error error;
        const enum standing standing = judge(strays, stray, &error);
        if (standing == STANDING_NO_COST || stray->is_archive ||
            lost_before > i - stray->inner_count)
            continue;
        if (standing == STANDING_LOST)
            lost_before = i + 1;
        if (stray->kind == STRAY_UNREADABLE) {
            report_unreadable(profile, stray);
            continue;
        }
        const uint32_t gap = gap_skip(profile, profile_printf(profile, "file %s", stray->name), 1,
                                      standing == STANDING_LOST ? NAN : 0, "%s", error.message);
        gap_set_fix(profile, gap,
                    "If it belongs to the run, copy or record it again. If not, move it away, or "
                    "name the results themselves.");
    }
}

void strays_explain(const struct strays *strays, const char *name, struct error *error)
{
    enum standing gravest = STANDING_NO_COST;
    for (uint32_t i = 0; i < strays->list.count; i++) {
        struct error own;
        const enum standing standing = judge(strays, &strays->list.at[i], &own);
        if (strays->list.at[i].kind == STRAY_UNREADABLE) {
            *error = own;
            return;
        }
        if (standing > gravest)
            error_set(error, "%s: holds no profiler result that hotpane reads. %s", name,
                      own.message);
        gravest = MAX(gravest, standing);
    }
}

void strays_free(struct strays *strays)
{
    VEC_FREE(&strays->list);
    bytes_map_free(&strays->result_names);
    strays->last_result = NULL;
}
