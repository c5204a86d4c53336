/* Intel VTune result directories, given as the folder, its .vtune file, sqlite-db or dicer.db. */
#include <sys/stat.h>

#include "data/readers/reader.h"
#include "data/readers/vtune/code.h"
#include "data/readers/vtune/cpu.h"
#include "data/readers/vtune/gpu.h"
#include "data/readers/vtune/result.h"
#include "data/readers/vtune/xml.h"
#include "data/sources/search.h"
#include "model/base/path.h"

#define DATABASE_FOLDER "sqlite-db"
#define DATABASE_FILE "dicer.db"

enum {
    MARKER_HEAD_SIZE = 512
};

static bool has_entry(struct arena *arena, const char *folder, const char *relative)
{
    struct stat status;
    return folder && stat(path_join(arena, folder, relative), &status) == 0;
}

static bool is_marker_name(const char *name)
{
    return string_ends_with(name, ".vtune") || string_ends_with(name, ".amplxe");
}

/* The name of the .vtune file in a folder; NULL if it has none. */
static const char *find_marker(struct arena *arena, const char *folder)
{
    string_list names = directory_names(arena, folder);
    const char *marker = NULL;
    for (uint32_t i = 0; i < names.count && !marker; i++) {
        struct stat status;
        if (is_marker_name(names.at[i]) &&
            stat(path_join(arena, folder, names.at[i]), &status) == 0 && S_ISREG(status.st_mode))
            marker = names.at[i];
    }
    VEC_FREE(&names);
    return marker;
}

static bool is_same_folder(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a && b && stat(b, &second) == 0 && stat(a, &first) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_database_folder(struct arena *arena, const char *folder)
{
    return is_same_folder(folder, path_join(arena, folder, "../" DATABASE_FOLDER));
}

static bool is_marker(const struct input *input)
{
    return input_mentions(input, "<root>", MARKER_HEAD_SIZE) &&
           input_mentions(input, "<rdmgr>", MARKER_HEAD_SIZE);
}

static bool recognises(const struct input *input)
{
    static const char *const own_table = "dd_callsite";
    if (!input->is_directory)
        return is_marker(input) || database_input_has(input, own_table);
    struct arena arena = {0};
    const char *folder = input->path;
    /* A stray .vtune file does not make a result of a folder that holds other things. */
    const bool is_result =
        has_entry(&arena, folder, DATABASE_FOLDER "/" DATABASE_FILE) ||
        (has_entry(&arena, folder, DATABASE_FILE) && is_database_folder(&arena, folder)) ||
        ((has_entry(&arena, folder, "config") || has_entry(&arena, folder, "data.0") ||
          has_entry(&arena, folder, DATABASE_FOLDER)) &&
         find_marker(&arena, folder));
    arena_free(&arena);
    return is_result;
}

/* The folder that an input is, or lies in. NULL for one in memory. */
static const char *own_folder(struct arena *arena, const struct input *input)
{
    if (input->is_directory || !input->path)
        return input->path;
    return path_directory(arena, input->origin);
}

/* The result that an input belongs to. NULL for a database that was taken out of its result. */
static const char *result_folder(struct arena *arena, const struct input *input)
{
    const char *folder = own_folder(arena, input);
    if (folder && is_database_folder(arena, folder))
        return path_join(arena, folder, "..");
    return database_recognises(input) ? NULL : folder;
}

static struct kinship kinship(const struct input *input)
{
    struct arena arena = {0};
    struct stat status = {0};
    const char *folder = result_folder(&arena, input);
    const bool has_folder = folder && stat(folder, &status) == 0;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    arena_free(&arena);
    return (struct kinship){hash_bytes(identity, sizeof identity), .joins_none = !has_folder};
}

/* A shell pattern can name several parts of one result, which must not count as several ranks. */
static bool joins(const struct bundle *bundle, const struct input *input)
{
    if (!input->is_directory && !is_marker_name(input->name) &&
        !string_equal(path_base(input->name), DATABASE_FILE))
        return false;
    struct arena arena = {0};
    const bool is_same =
        is_same_folder(result_folder(&arena, bundle->inputs.at[0]), result_folder(&arena, input));
    arena_free(&arena);
    return is_same;
}

/* For commands: a path that the user can type, or just the folder's name if it is in an archive. */
static const char *folder_name(struct vtune_result *result, const struct input *input)
{
    struct arena *arena = &result->arena;
    if (!result->folder)
        return input->name;
    const char *name = input->is_directory ? input->name : path_directory(arena, input->name);
    if (is_database_folder(arena, own_folder(arena, input)))
        name = path_join(arena, name, "..");
    name = path_normalise(arena, name);
    return is_same_folder(name, result->folder) ? name
                                                : path_base(path_normalise(arena, result->folder));
}

static void explain_failure(struct vtune_result *result)
{
    struct profile *profile = result->profile;
    const uint32_t gap = gap_open(profile, CAUSE_TARGET_FAILED, result->name);
    gap_set_cause(profile, gap,
                  "VTune marked this collection as failed: the program or the collector did not "
                  "start, or ended with an error.");
    gap_add_evidence(profile, gap, "The result has the marker file .bad.");
    for (uint32_t i = 0; i < result->warnings.count; i++)
        gap_add_evidence(profile, gap, "VTune warned: %s", result->warnings.at[i]);
    gap_set_fix(profile, gap,
                "Run the program without VTune in the same shell. If it cannot find a library, run "
                "`source /opt/intel/oneapi/setvars.sh` first. Then collect again.");
}

static void explain_missing_database(struct vtune_result *result)
{
    if (has_entry(&result->arena, result->folder, DATABASE_FOLDER))
        vtune_not_finalized(result, "The result has lost its database, so nothing can be shown.",
                            DATABASE_FOLDER " is there, but " DATABASE_FILE
                                            " in it is missing or empty.");
    else
        vtune_not_finalized(result, NULL, "The result has no " DATABASE_FOLDER " folder.");
}

static void explain_no_samples(struct vtune_result *result)
{
    struct profile *profile = result->profile;
    const uint32_t gap = gap_open(profile, CAUSE_NO_SAMPLES, result->name);
    const char *command = vtune_setting(result, "commandLine");
    if (command)
        gap_add_evidence(profile, gap, "Command: %s", command);
    gap_add_evidence(profile, gap, "Elapsed time: %.3f s",
                     profile->runs.at[result->run].elapsed_seconds);
    if (result->pauses.count)
        gap_add_evidence(profile, gap, "Collection was paused; samples in a pause do not count.");
    gap_set_fix(profile, gap,
                "Give the program more work, so that it runs for a few seconds. If it mostly "
                "sleeps or waits, use `vtune -collect threading -- APP`.");
}

static bool has_gap_about_result(const struct profile *profile, uint32_t first_gap)
{
    for (uint32_t i = first_gap; i < profile->gaps.count; i++)
        if (profile->gaps.at[i].is_about_result)
            return true;
    return false;
}

static void read_measurements(struct vtune_result *result, uint32_t first_gap)
{
    struct profile *profile = result->profile;
    const uint32_t samples_before = profile->samples.count;
    const uint32_t launches_before = profile->launches.count;
    if (!result->is_finalized)
        vtune_not_finalized(result,
                            "Finalization stopped part of the way: samples were loaded, but their "
                            "addresses were never given names.",
                            "The database has no table global_elapsed_time_data.");
    vtune_tracks_open(result);
    vtune_code_open(result);
    vtune_stacks_open(result);
    if (!vtune_read_user_samples(result))
        vtune_read_hardware_samples(result);
    vtune_read_waits(result);
    vtune_read_host_tasks(result);
    vtune_read_gpu(result);
    vtune_stacks_close(result);
    vtune_code_close(result);
    vtune_tracks_close(result);
    if (profile->samples.count == samples_before && profile->launches.count == launches_before &&
        !has_gap_about_result(profile, first_gap))
        explain_no_samples(result);
    vtune_explain_kernel_warning(result);
    vtune_skip_other_tables(result);
}

/* False, with the error set, if there is a database and it cannot be opened. */
static bool open_database(struct vtune_result *result, const struct input *input)
{
    struct arena *arena = &result->arena;
    struct input file = *input;
    result->database_folder = own_folder(arena, input);
    if (!database_recognises(input)) {
        result->database_folder =
            result->folder ? path_join(arena, result->folder, DATABASE_FOLDER) : NULL;
        const struct input *found = vtune_open_file(result, result->database_folder, DATABASE_FILE);
        if (!found && has_entry(arena, result->database_folder, DATABASE_FILE))
            return error_set(&result->load->error,
                             "%s: " DATABASE_FILE " cannot be opened. Check its permissions.",
                             input->name);
        if (!found || found->size == 0)
            return true;
        file = *found;
        file.name = path_join(arena, result->name, DATABASE_FOLDER "/" DATABASE_FILE);
    }
    result->database = database_open(&file, &result->load->error);
    result->has_gpu_work = vtune_has_gpu_work(result);
    return result->database != NULL;
}

/* The copies of binaries under archive/ are found like any other file inside a result. */
static void offer_folder(struct vtune_result *result)
{
    struct load *load = result->load;
    const uint32_t count = load->directories.count;
    if (!has_entry(&result->arena, result->folder, "archive"))
        return;
    for (uint32_t i = 0; i < count; i++)
        if (string_starts_with(result->folder, load->directories.at[i]) &&
            strchr("/", result->folder[strlen(load->directories.at[i])]) &&
            !string_ends_with(result->folder, ".."))
            return;
    VEC_PUSH(&load->directories, arena_string(&load->profile->arena, result->folder));
}

/* No result that we have seen stores a directory, so any absolute path in the file is taken for
 * one. */
static void check_stored_directory(void *context, const char *element, const char *text)
{
    (void)element;
    struct vtune_result *result = context;
    if (string_starts_with(text, "/"))
        search_check_path(result->load, text, "a search directory that the result stores");
}

static bool read_result(struct load *load, const struct bundle *bundle)
{
    const struct input *input = bundle->inputs.at[0];
    const uint32_t first_gap = load->profile->gaps.count;
    struct vtune_result result = {.load = load, .profile = load->profile};
    result.folder = result_folder(&result.arena, input);
    result.name = folder_name(&result, input);
    const bool is_open = open_database(&result, input);
    if (is_open) {
        result.run =
            profile_add_run(load->profile, &(struct run){.name = input->name, .tool = "VTune"});
        const char *marker = result.folder ? find_marker(&result.arena, result.folder) : NULL;
        const struct input *found = marker ? vtune_open_file(&result, result.folder, marker) : NULL;
        vtune_read_facts(&result, is_marker(input) ? input : found);
        offer_folder(&result);
        const bool has_failed = has_entry(&result.arena, result.folder, ".bad");
        if (has_failed)
            explain_failure(&result);
        if (result.database)
            read_measurements(&result, first_gap);
        else if (!has_failed)
            explain_missing_database(&result);
        vtune_walk_xml(vtune_open_file(&result, result.folder, "config/search_dir.cfg"),
                       (struct xml_visitor){.close = check_stored_directory, .context = &result});
    }
    vtune_result_free(&result);
    return is_open && !load->is_cancelled;
}

const struct reader vtune_reader = {
    .name = "Intel VTune",
    .recognises = recognises,
    .joins = joins,
    .read = read_result,
    .kinship = kinship,
};
