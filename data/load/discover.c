#include "data/load/discover.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "data/load/bundler.h"
#include "data/load/foreign.h"
#include "data/load/glance.h"
#include "data/load/load.h"
#include "data/load/readers.h"
#include "model/base/path.h"
#include "model/base/text.h"

/* How far a folder that is not itself a result is searched for some. */
enum {
    DEPTH_LIMIT = 4,
    ENTRY_LIMIT = 20000,
};

/* A program's own output may come before a profiler's. */
#define NAMED_TEXT_LIMIT ((size_t)16 << 20)

static void add_stray(struct discovery *discovery, enum stray_kind kind, const char *name,
                      const char *message)
{
    struct arena *arena = &discovery->load->profile->arena;
    VEC_PUSH(&discovery->strays.list, (struct stray){kind, name, arena_string(arena, message)});
}

static void add_unreadable(struct discovery *discovery, const char *name, int number)
{
    struct error error;
    input_fail(&error, name, number);
    add_stray(discovery, STRAY_UNREADABLE, name, error.message);
}

static bool is_denied(const char *path, int mode)
{
    return access(path, mode) != 0 && errno == EACCES;
}

/* Below the folders that are searched, names alone tell whether a result was missed. */
static void list_too_deep(struct discovery *discovery, const char *folder, const char *name)
{
    struct arena *arena = &discovery->load->profile->arena;
    string_list names = directory_names(arena, folder);
    for (uint32_t i = 0; i < names.count && discovery->names_seen++ < ENTRY_LIMIT; i++) {
        const char *path = path_join(arena, folder, names.at[i]);
        const char *shown = path_join(arena, name, names.at[i]);
        struct stat status;
        if (names.at[i][0] == '.' || lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            list_too_deep(discovery, path, shown);
        else
            add_stray(discovery, STRAY_TOO_DEEP, shown,
                      arena_printf(arena, "%s: lies over %d levels down. Name it, or its folder.",
                                   shown, DEPTH_LIMIT));
    }
    VEC_FREE(&names);
}

static const struct input *keep_head(struct holdings *holdings, const struct input *head)
{
    struct input *kept = arena_alloc(&holdings->arena, sizeof *kept);
    *kept = *head;
    kept->data = (const uint8_t *)arena_copy(&holdings->arena, head->data, head->size);
    return kept;
}

static void add_glanced(struct discovery *discovery, const struct glance *glance)
{
    struct error error;
    struct stray stray = {STRAY_GLANCED, glance->head.name,
                          .is_archive = glance->preview.is_archive};
    stray.foreign = foreign_explain(&glance->head, GLANCE_SIZE, &error);
    stray.message = arena_string(&discovery->load->profile->arena, error.message);
    VEC_PUSH(&discovery->strays.list, stray);
}

/* `name` is as the user sees it, not by its place in our temporary folder. False if it cannot be
 * opened. `input` is NULL too for one that shows no sign of a result, and so is a stray. */
static bool open_entry(struct discovery *discovery, const char *path, const char *name,
                       bool is_wanted, const struct input **input, struct error *error)
{
    struct holdings *holdings = &discovery->load->holdings;
    const uint32_t held_before = holdings->kept.count;
    struct input *file = input_map(holdings, path, error);
    *input = NULL;
    if (!file) {
        if (string_starts_with(error->message, path))
            error_set(error, "%s%s", name, error->message + strlen(path));
        return false;
    }
    file->name = name;
    struct glance glance = glance_at(file, is_wanted);
    if (glance.outcome == GLANCE_FOR_LATER)
        *input = keep_head(holdings, &glance.head);
    else if (glance.outcome == GLANCE_NO_SIGN)
        add_glanced(discovery, &glance);
    glance_free(&glance);
    if (glance.outcome != GLANCE_OPEN_IT)
        holdings_release_to(holdings, held_before);
    else if (input_unpack(file, load_unpacking_watcher(discovery->load), error))
        *input = file;
    else
        return false;
    return true;
}

static void collect(struct discovery *discovery, const struct input *input, uint32_t depth);

/* Devices and pipes have none, and to open one can do harm. */
static bool has_content(struct discovery *discovery, const char *path, const char *name)
{
    struct arena *arena = &discovery->load->profile->arena;
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno == EACCES)
            add_unreadable(discovery, name, errno);
        else
            add_stray(discovery, STRAY_LEFT_OUT, name,
                      arena_printf(arena, "%s: a link that leads nowhere.", name));
        return false;
    }
    return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

static void collect_child(struct discovery *discovery, const struct input *folder,
                          struct directory_entry entry, uint32_t depth)
{
    struct arena *arena = &discovery->load->profile->arena;
    const char *path = path_join(arena, folder->path, entry.name);
    const char *name = path_join(arena, folder->name, entry.name);
    if (!entry.is_plain && !has_content(discovery, path, name))
        return;
    const bool is_wanted =
        discovery->is_thorough || strays_is_named_like_result(&discovery->strays, name);
    struct error error;
    const struct input *child = NULL;
    if (!open_entry(discovery, path, name, is_wanted, &child, &error))
        add_stray(discovery, STRAY_UNREADABLE, name, error.message);
    else if (child)
        collect(discovery, child, depth);
}

static void collect_children(struct discovery *discovery, const struct input *folder,
                             uint32_t depth)
{
    entry_list names = directory_entries(&discovery->load->profile->arena, folder->path);
    for (uint32_t i = 0; i < names.count && discovery->other_entries <= ENTRY_LIMIT; i++) {
        const uint32_t count_before = discovery->candidates.count;
        if (!load_progress(discovery->load, "Looking for results", i, depth ? 0 : names.count))
            break;
        if (names.at[i].name[0] != '.')
            collect_child(discovery, folder, names.at[i], depth + 1);
        discovery->other_entries += discovery->candidates.count == count_before;
    }
    VEC_FREE(&names);
}

static void add_left_out(struct discovery *discovery, const struct input *archive)
{
    struct arena *arena = &discovery->load->profile->arena;
    for (const struct left_out *entry = archive->left_out; entry; entry = entry->next) {
        const char *name = path_join(arena, archive->name, string_or(entry->name, "?"));
        add_stray(discovery, entry->name ? STRAY_LEFT_OUT : STRAY_NAMELESS, name,
                  arena_printf(arena, "%s: not unpacked: %s. Unpack the archive yourself.", name,
                               entry->fault));
    }
}

/* A reader takes a folder that it cannot list for an empty one, and VTune's takes a database that
 * it cannot reach for one that was never written. False if the result cannot be read at all. */
static bool check_access(struct discovery *discovery, const struct input *input)
{
    static const char database[] = "sqlite-db/dicer.db";
    struct arena *arena = &discovery->load->profile->arena;
    const bool is_marker =
        string_ends_with(input->origin, ".vtune") || string_ends_with(input->origin, ".amplxe");
    if (!input->is_directory && !is_marker)
        return true;
    const char *folder = input->is_directory ? input->path : path_directory(arena, input->origin);
    const char *name = input->is_directory ? input->name : path_directory(arena, input->name);
    if (is_denied(path_join(arena, folder, database), R_OK)) {
        add_unreadable(discovery, path_join(arena, name, database), EACCES);
        return false;
    }
    string_list names = directory_names(arena, folder);
    for (uint32_t i = 0; i < names.count; i++)
        if (names.at[i][0] != '.' &&
            is_denied(arena_printf(arena, "%s/%s/", folder, names.at[i]), R_OK | X_OK))
            add_unreadable(discovery, path_join(arena, name, names.at[i]), EACCES);
    VEC_FREE(&names);
    return true;
}

/* A link such as `latest` must not make a second rank of the same run. */
static bool is_seen_folder(struct discovery *discovery, const struct input *input)
{
    struct stat status;
    if (!input->is_directory || stat(input->path, &status) != 0)
        return false;
    const uint64_t key[] = {status.st_dev, status.st_ino};
    return (*bytes_map_slot(&discovery->folders_seen, key, sizeof key))++ > 0;
}

/* The ranks of a job have one format, and to ask every reader can cost more than to read one. */
static uint32_t find_reader(const struct discovery *discovery, const struct input *input)
{
    const uint32_t count = discovery->candidates.count;
    const struct claim *last = count ? &discovery->candidates.at[count - 1] : NULL;
    return last && names_differ_in_numbers(last->input->name, input->name) &&
                   readers[last->reader]->recognises(input)
               ? last->reader
               : reader_for(input);
}

static void search(struct discovery *discovery, const struct input *input, uint32_t depth)
{
    uint32_t reader = 0;
    if (input->is_directory && is_denied(input->path, R_OK | X_OK)) {
        add_unreadable(discovery, input->name, EACCES);
    } else if ((reader = find_reader(discovery, input)) < reader_count) {
        if (check_access(discovery, input))
            VEC_PUSH(&discovery->candidates,
                     (struct claim){input, reader, discovery->next_order++});
    } else if (input->is_directory && depth < DEPTH_LIMIT) {
        collect_children(discovery, input, depth);
    } else if (input->is_directory) {
        list_too_deep(discovery, input->path, input->name);
    }
    add_left_out(discovery, input);
}

static void collect(struct discovery *discovery, const struct input *input, uint32_t depth)
{
    if (is_seen_folder(discovery, input))
        return;
    struct load *load = discovery->load;
    struct strays *strays = &discovery->strays;
    const uint32_t count_before = discovery->candidates.count;
    const uint32_t strays_before = strays->list.count;
    search(discovery, input, depth);
    if (discovery->candidates.count == count_before) {
        const struct stray stray = {STRAY_OPENED, input->name, .input = input,
                                    .inner_count = strays->list.count - strays_before};
        if (depth > 0)
            VEC_PUSH(&strays->list, stray);
        return;
    }
    strays_note_result(strays, input->name);
    if (input->is_directory && depth == 0)
        VEC_PUSH(&load->directories, input->path);
    load_note_doubt(load, input);
}

/* A file that was only glanced at gets a closer look if its name makes it a rank of the results, or
 * if there are none. */
static bool needs_closer_look(struct discovery *discovery, bool has_results)
{
    const struct strays *strays = &discovery->strays;
    if (discovery->other_entries > ENTRY_LIMIT || discovery->load->is_cancelled)
        return false;
    for (uint32_t i = 0; i < strays->list.count; i++)
        if (strays->list.at[i].kind == STRAY_GLANCED &&
            (!has_results || strays_is_named_like_result(strays, strays->list.at[i].name)))
            return true;
    return false;
}

/* A closer look starts again from the top, so that the results are found in the same order. */
static void collect_all(struct discovery *discovery, const struct input *input)
{
    struct load *load = discovery->load;
    const uint32_t count_before = discovery->candidates.count;
    const uint32_t held_before = load->holdings.kept.count;
    const uint32_t directories_before = load->directories.count;
    for (discovery->is_thorough = false;;) {
        discovery->other_entries = discovery->names_seen = 0;
        collect(discovery, input, 0);
        bytes_map_free(&discovery->folders_seen);
        const bool has_results = discovery->candidates.count > count_before;
        if (!needs_closer_look(discovery, has_results))
            return;
        discovery->is_thorough = !has_results;
        discovery->candidates.count = count_before;
        discovery->strays.list.count = 0;
        load->directories.count = directories_before;
        holdings_release_to(&load->holdings, held_before);
    }
}

void discovery_add_path(struct discovery *discovery, const char *path)
{
    struct load *load = discovery->load;
    const char *name = arena_string(&load->holdings.arena, path);
    const struct input *input = NULL;
    open_entry(discovery, path, name, true, &input, &load->error);
    discovery_add(discovery, name, input);
}

void discovery_add(struct discovery *discovery, const char *name, const struct input *input)
{
    struct load *load = discovery->load;
    const uint32_t count_before = discovery->candidates.count;
    if (input)
        collect_all(discovery, input);
    if (input && discovery->other_entries > ENTRY_LIMIT) {
        discovery->candidates.count = count_before;
        error_set(&load->error,
                  "%s: holds over %d files that are no results. Name the result itself.", name,
                  ENTRY_LIMIT);
    } else if (discovery->candidates.count > count_before) {
        strays_report(&discovery->strays, load->profile);
    } else if (input && !load->is_cancelled &&
               foreign_explain(input, NAMED_TEXT_LIMIT, &load->error) != FOREIGN_DAMAGED) {
        strays_explain(&discovery->strays, name, &load->error);
    }
    strays_free(&discovery->strays);
    if (discovery->candidates.count > count_before || load->is_cancelled)
        return;
    struct arena *arena = &load->profile->arena;
    const struct part part = {arena_string(arena, name), arena_string(arena, load->error.message),
                              .order = discovery->next_order++};
    VEC_PUSH(&discovery->parts, part);
}

ORDER(by_reader, struct claim, RISING(reader), RISING(order))

ORDER(by_order, struct part, RISING(order))

void repeats_add(struct repeats *repeats, const char *name, const char *relation, const char *other)
{
    if (repeats->count++)
        return;
    const bool is_short = !string_equal(path_base(name), path_base(other));
    if (string_equal(name, other))
        text_printf(&repeats->first, "%s is given twice, and counts once", path_base(name));
    else
        text_printf(&repeats->first, "%s is %s %s, and counts once",
                    is_short ? path_base(name) : name, relation,
                    is_short ? path_base(other) : other);
}

struct sightings {
    struct bytes_map claims;
    struct text last_folder;
    struct text real_folder; /* that one, with its links resolved */
};

/* The claim that has the same key, or none; counted from 1. */
static uint32_t claim_before(struct sightings *seen, struct text *key, uint32_t claim)
{
    uint32_t *first = bytes_map_slot(&seen->claims, key->bytes, key->length);
    const uint32_t before = *first;
    *first = before ? before : claim + 1;
    text_free(key);
    return before;
}

/* Folders are resolved once, since that asks about each part of their path. */
static bool add_real_path(struct sightings *seen, struct text *key, const struct input *input)
{
    const char *path = input->origin;
    struct text *last_folder = &seen->last_folder;
    struct text *its_real = &seen->real_folder;
    char real[PATH_MAX];
    const char *base = strrchr(path, '/');
    if (!base || !input->is_no_link || !base[1] || base[1] == '.') {
        if (!realpath(path, real))
            return false;
        text_add(key, real);
        return true;
    }
    const size_t length = (size_t)(base + 1 - path);
    if (last_folder->length != length || memcmp(text_string(last_folder), path, length) != 0) {
        text_truncate(last_folder, 0);
        text_truncate(its_real, 0);
        text_add_bytes(last_folder, path, length);
        text_add(its_real, realpath(last_folder->bytes, real) ? real : last_folder->bytes);
    }
    text_add(key, string_equal(its_real->bytes, "/") ? "" : its_real->bytes);
    text_add(key, base);
    return true;
}

/* The same file by another path, or beside itself compressed. Other repeats show in their runs. */
static const struct input *find_original(struct discovery *discovery, struct sightings *seen,
                                         const struct input *input, uint32_t place)
{
    struct text key = {0};
    /* Not by inode: equal ranks may have been made hard links, to save room. */
    if (input->origin && add_real_path(seen, &key, input)) {
        const uint32_t same = claim_before(seen, &key, place);
        if (same)
            return discovery->candidates.at[same - 1].input;
    }
    if (input->is_head)
        return NULL;
    const char *name = path_normalise(&discovery->load->profile->arena, input->name);
    text_printf(&key, "%zu:%.*s", input->size, (int)name_unpacked_length(name), name);
    const uint32_t namesake = claim_before(seen, &key, place);
    const struct input *other = namesake ? discovery->candidates.at[namesake - 1].input : NULL;
    return other && !input->is_directory && memcmp(other->data, input->data, input->size) == 0
               ? other
               : NULL;
}

part_list discovery_finish(struct discovery *discovery)
{
    VEC_SORT(&discovery->candidates, by_reader, NULL);
    struct repeats *repeats = discovery->repeats;
    const bool is_told = repeats->orders.count > 0;
    struct sightings seen = {0};
    struct bundler bundler = {&discovery->parts};
    for (uint32_t i = 0; i < discovery->candidates.count; i++) {
        const struct claim *candidate = &discovery->candidates.at[i];
        const struct input *original = find_original(discovery, &seen, candidate->input, i);
        if (original && !is_told)
            repeats_add(repeats, candidate->input->name, "the same file as", original->name);
        if (!original)
            bundler_add(&bundler, candidate);
    }
    bundler_free(&bundler);
    VEC_FREE(&discovery->candidates);
    bytes_map_free(&seen.claims);
    text_free(&seen.last_folder);
    text_free(&seen.real_folder);
    part_list parts = discovery->parts;
    VEC_SORT(&parts, by_order, NULL);
    parts.count = 0;
    for (uint32_t i = 0; i < discovery->parts.count; i++)
        if (number_map_get(&repeats->orders, parts.at[i].order))
            VEC_FREE(&parts.at[i].bundle.inputs);
        else
            parts.at[parts.count++] = parts.at[i];
    return parts;
}

void parts_free(part_list *parts)
{
    for (uint32_t i = 0; i < parts->count; i++) {
        VEC_FREE(&parts->at[i].bundle.inputs);
        free(parts->at[i].keys);
    }
    VEC_FREE(parts);
}

struct dated_path {
    const char *path;
    struct timespec changed;
};

ORDER(newest_first, struct dated_path, FALLING(changed.tv_sec), FALLING(changed.tv_nsec))

/* A folder counts if a result lies within two levels, as collectors write them. So does one that
 * may not be read, since an older one would otherwise pass for the newest. */
static bool is_result(const char *path, const char *scratch_root, bool is_thorough)
{
    const struct load_options options = {.scratch_root = scratch_root};
    struct load *load = load_new(&options);
    struct discovery discovery = {
        .load = load, .names_seen = ENTRY_LIMIT, .is_thorough = is_thorough};
    const struct input *input = NULL;
    if (open_entry(&discovery, path, path, is_thorough, &input, &load->error) && input)
        collect(&discovery, input, DEPTH_LIMIT - 2);
    bool found = discovery.candidates.count > 0 || load->holdings.no_room ||
                 (name_is_a_results(path) && is_denied(path, R_OK));
    for (uint32_t i = 0; i < discovery.strays.list.count; i++)
        found |= discovery.strays.list.at[i].kind == STRAY_UNREADABLE &&
                 name_is_a_results(discovery.strays.list.at[i].name);
    strays_free(&discovery.strays);
    VEC_FREE(&discovery.candidates);
    bytes_map_free(&discovery.folders_seen);
    profile_free(load->profile);
    return found;
}

char *load_find_newest(const char *directory, const struct load_options *options)
{
    struct arena arena = {0};
    string_list names = directory_names(&arena, directory);
    VEC(struct dated_path) entries = {0};
    for (uint32_t i = 0; i < names.count; i++) {
        const char *path =
            string_equal(directory, ".") ? names.at[i] : path_join(&arena, directory, names.at[i]);
        struct stat status;
        if (names.at[i][0] != '.' && stat(path, &status) == 0)
            VEC_PUSH(&entries, (struct dated_path){path, status.st_mtim});
    }
    VEC_SORT(&entries, newest_first, NULL);
    char *newest = is_denied(directory, R_OK | X_OK) ? alloc_string(directory) : NULL;
    for (int is_thorough = false; is_thorough <= true; is_thorough++)
        for (uint32_t i = 0; i < entries.count && !newest; i++)
            if (is_result(entries.at[i].path, options->scratch_root, is_thorough))
                newest = alloc_string(entries.at[i].path);
    for (uint32_t i = 0; i < entries.count && !newest; i++)
        if (is_denied(entries.at[i].path, R_OK))
            newest = alloc_string(entries.at[i].path);
    VEC_FREE(&entries);
    VEC_FREE(&names);
    arena_free(&arena);
    return newest;
}
