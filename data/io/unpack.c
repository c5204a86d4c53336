#include "data/io/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "model/base/path.h"
#include "model/base/text.h"

enum {
    ENTRY_LIMIT = 200000,
    DEPTH_LIMIT = 64,
    TAR_HEADER_SIZE = 512,
    TAR_CHECKSUM_AT = 148,
    /* Real results shrink up to some 300 times; runs of zeroes, several thousand times. */
    RATIO_LIMIT = 900,
    SIZE_ALWAYS_ALLOWED = 256 << 20,
};

struct symbolic_link {
    const char *name;
    const char *target; /* under the root; NULL if it leads out of the archive */
};

struct unpacking {
    struct input *input;
    struct archive *archive;
    struct error *error;
    uint64_t written;
    struct unpack_watcher watcher;
    const char *root;
    VEC(struct symbolic_link) links;
};

/* Only a file of the user's renews the allowance, so archives within an archive cannot multiply the
 * ratio. */
static void allow_for(const struct input *input)
{
    struct holdings *holdings = input->holdings;
    const uint64_t own = MAX((uint64_t)input->size * RATIO_LIMIT, SIZE_ALWAYS_ALLOWED);
    if (!scratch_holds(holdings, input->origin))
        holdings->allowance = MAX(holdings->allowance, own);
}

static struct archive *open_archive(const struct input *input)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        alloc_fail();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_raw(archive);
    archive_read_open_memory(archive, input->data, input->size);
    return archive;
}

/* To ask libarchive costs more than to read a small file. These are the first bytes of gzip, xz,
 * zstd, bzip2 and zip, the start of a frame that zstd skips, and a digit of tar's checksum,
 * whichever way that is padded. */
static bool may_be_packed(const struct input *input)
{
    static const uint8_t firsts[] = {0x1f, 0xfd, '(', 'B', 'P'};
    const uint8_t *data = input->data;
    return input->size &&
           (memchr(firsts, data[0], sizeof firsts) ||
            (input->size > 3 && memcmp(data + 1, "\x2a\x4d\x18", 3) == 0) ||
            (input->size >= TAR_HEADER_SIZE && memchr(data, '\0', TAR_HEADER_SIZE) &&
             (isdigit(data[TAR_CHECKSUM_AT]) || isdigit(data[TAR_CHECKSUM_AT + 5]))));
}

static uint64_t is_packed(const struct input *input)
{
    struct archive *archive = open_archive(input);
    struct archive_entry *entry = NULL;
    const int status =
        archive_errno(archive) ? ARCHIVE_FATAL : archive_read_next_header(archive, &entry);
    const bool is_plain = archive_filter_count(archive) == 1 &&
                          (status == ARCHIVE_EOF || archive_format(archive) == ARCHIVE_FORMAT_RAW);
    archive_read_free(archive);
    return !is_plain;
}

bool unpack_is_needed(const struct input *input)
{
    /* Of gzip and xz, libarchive would unpack a block to tell. */
    return may_be_packed(input) &&
           (input_starts_with(input, "\x1f\x8b\x08", 3) ||
            input_starts_with(input, "\3757zXZ", 6) || input_verdict(input, is_packed));
}

static bool report_damage(const struct unpacking *unpacking)
{
    unpacking->input->is_cut_short = true;
    return unpacking->written > 0 ||
           error_set(unpacking->error, "%s: cannot be unpacked: %s. Copy it again.",
                     unpacking->input->name,
                     string_or(archive_error_string(unpacking->archive), "it is damaged"));
}

static bool note_no_room(const struct input *input, const struct error *error)
{
    input->holdings->no_room = arena_string(&input->holdings->arena, error->message);
    return false;
}

static bool is_lack_of_room(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG;
}

static bool report_write_failure(const struct unpacking *unpacking)
{
    const int number = errno;
    error_set(unpacking->error, "%s: cannot be unpacked: %s. Set TMPDIR to a roomier place.",
              unpacking->input->name, strerror(number));
    return is_lack_of_room(number) && note_no_room(unpacking->input, unpacking->error);
}

static bool goes_on(const struct unpacking *unpacking)
{
    const struct unpack_watcher *watcher = &unpacking->watcher;
    return !watcher->goes_on ||
           watcher->goes_on(watcher->context,
                            (uint64_t)archive_filter_bytes(unpacking->archive, -1),
                            unpacking->input->size) ||
           error_set(unpacking->error, "cancelled");
}

static bool spend_allowance(const struct unpacking *unpacking, uint64_t size)
{
    uint64_t *allowance = &unpacking->input->holdings->allowance;
    *allowance -= MIN(*allowance, size);
    return *allowance > 0 ||
           error_set(unpacking->error,
                     "%s: unpacks to over %d times its size, which no result does. If it is one, "
                     "unpack it yourself.",
                     unpacking->input->name, RATIO_LIMIT);
}

/* With no `output` the data is dropped. It has to be unpacked all the same, whatever size its
 * header states, and so counts toward the limit. */
static bool pour_entry(struct unpacking *unpacking, FILE *output)
{
    char buffer[1 << 16];
    la_ssize_t size = 0;
    while ((size = archive_read_data(unpacking->archive, buffer, sizeof buffer)) > 0) {
        unpacking->written += (uint64_t)size;
        if (!spend_allowance(unpacking, (uint64_t)size) || !goes_on(unpacking))
            return false;
        if (output && fwrite(buffer, 1, (size_t)size, output) != (size_t)size)
            return report_write_failure(unpacking);
    }
    return size == 0 || report_damage(unpacking);
}

/* Closes `output`. */
static bool copy_entry(struct unpacking *unpacking, FILE *output)
{
    if (!output)
        return report_write_failure(unpacking);
    const bool copied = pour_entry(unpacking, output);
    return fclose(output) == 0 ? copied : copied && report_write_failure(unpacking);
}

/* Makes the folders above `path`, from the root down. */
static bool make_parents(const struct unpacking *unpacking, char *path)
{
    uint32_t depth = 0;
    for (char *slash = path + strlen(unpacking->root); (slash = strchr(slash + 1, '/'));) {
        if (++depth > DEPTH_LIMIT)
            return false;
        *slash = '\0';
        const bool is_full = mkdir(path, 0700) != 0 && is_lack_of_room(errno);
        *slash = '/';
        if (is_full)
            return report_write_failure(unpacking);
    }
    return true;
}

static void leave_out(const struct unpacking *unpacking, const char *name, const char *fault)
{
    struct input *input = unpacking->input;
    struct arena *arena = &input->holdings->arena;
    struct left_out *entry = arena_alloc(arena, sizeof *entry);
    *entry = (struct left_out){name ? arena_string(arena, name) : NULL, fault, input->left_out};
    input->left_out = entry;
}

static const char *inside_name(struct arena *arena, const char *name)
{
    return path_normalise(arena, arena_printf(arena, "/%s", name)) + 1;
}

/* Another name for an earlier entry, which is then read once more. */
static bool extract_hard_link(struct unpacking *unpacking, const char *name, const char *path,
                              const char *target)
{
    struct stat status;
    if (string_equal(path, target))
        return true;
    if (link(target, path) == 0 && stat(path, &status) == 0)
        return spend_allowance(unpacking, (uint64_t)status.st_size);
    leave_out(unpacking, name, "a hard link that cannot be made");
    return true;
}

static void note_symbolic_link(struct unpacking *unpacking, struct arena *arena, const char *name,
                               const char *target)
{
    struct arena *kept = &unpacking->input->holdings->arena;
    const char *inside =
        path_normalise(arena, path_join(arena, path_directory(arena, name), target));
    /* No result is looked for under a name that starts with a dot. */
    const bool is_seen =
        !path_is_absolute(inside) && !strstr(inside, "/.") && (inside[0] != '.' || !inside[1]);
    const struct symbolic_link entry = {arena_string(kept, name),
                                        is_seen ? path_join(kept, unpacking->root, inside) : NULL};
    VEC_PUSH(&unpacking->links, entry);
}

/* A link adds nothing to its target, if that was unpacked. */
static void check_symbolic_links(const struct unpacking *unpacking)
{
    for (uint32_t i = 0; i < unpacking->links.count; i++) {
        const struct symbolic_link *entry = &unpacking->links.at[i];
        if (!entry->target || access(entry->target, F_OK) != 0)
            leave_out(unpacking, entry->name, "a symbolic link, which is not followed");
    }
}

/* Only files and folders are made, and only below the root: no link can lead a later entry out.
 * Devices and pipes have no content. */
static bool extract_named(struct unpacking *unpacking, struct archive_entry *entry,
                          struct arena *arena, const char *name)
{
    const char *root = unpacking->root;
    const char *hard_target = archive_entry_hardlink(entry);
    const unsigned type = hard_target ? AE_IFREG : archive_entry_filetype(entry);
    char *path = arena_printf(arena, "%s/%s%s", root, name, type == AE_IFDIR ? "/" : "");
    if (type == AE_IFLNK)
        note_symbolic_link(unpacking, arena, name, string_or(archive_entry_symlink(entry), "/"));
    if (type != AE_IFREG && type != AE_IFDIR)
        return pour_entry(unpacking, NULL);
    const bool has_place = make_parents(unpacking, path) && *name;
    if (type == AE_IFREG && !has_place)
        leave_out(unpacking, name, "its path is empty or too deep");
    if (type == AE_IFDIR || !has_place)
        return pour_entry(unpacking, NULL);
    if (hard_target)
        return extract_hard_link(
                   unpacking, name, path,
                   arena_printf(arena, "%s/%s", root, inside_name(arena, hard_target))) &&
               pour_entry(unpacking, NULL);
    if (unlink(path) == 0)
        leave_out(unpacking, name, "a later entry of the same name replaces it");
    return copy_entry(unpacking, fopen(path, "wbe"));
}

static bool extract_entry(struct unpacking *unpacking, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry);
    if (!name) {
        if (archive_entry_filetype(entry) != AE_IFDIR)
            leave_out(unpacking, NULL, "its name cannot be decoded");
        return pour_entry(unpacking, NULL);
    }
    struct arena arena = {0};
    const bool extracted = extract_named(unpacking, entry, &arena, inside_name(&arena, name));
    arena_free(&arena);
    return extracted;
}

static const char *name_without_suffix(struct arena *arena, const char *path)
{
    const char *base = path_base(path);
    const char *dot = strrchr(base, '.');
    return dot && dot > base + 1 ? arena_copy(arena, base, (size_t)(dot - base)) : base;
}

static bool extract_all(struct unpacking *unpacking, struct arena *arena)
{
    struct input *input = unpacking->input;
    const char *root = unpacking->root;
    input->path = root;
    for (uint32_t count = 0; !input->is_cut_short; count++) {
        struct archive_entry *entry = NULL;
        const int status = count == 0 && archive_errno(unpacking->archive)
                               ? ARCHIVE_FATAL
                               : archive_read_next_header(unpacking->archive, &entry);
        if (status == ARCHIVE_EOF)
            break;
        if (status < ARCHIVE_WARN)
            return report_damage(unpacking);
        if (archive_format(unpacking->archive) == ARCHIVE_FORMAT_RAW) {
            input->path = path_join(arena, root, name_without_suffix(arena, input->origin));
            return copy_entry(unpacking, fopen(input->path, "wbe"));
        }
        if (count == ENTRY_LIMIT)
            return error_set(unpacking->error, "%s: holds over %d files. Unpack it yourself.",
                             input->name, ENTRY_LIMIT);
        if (!goes_on(unpacking) || !extract_entry(unpacking, entry))
            return false;
    }
    return true;
}

bool unpack_to_disk(struct input *input, struct unpack_watcher watcher, struct error *error)
{
    const char *root = scratch_directory(input->holdings, error);
    if (!root) {
        error_set(error, "%s: %s", input->name, error->message);
        return note_no_room(input, error);
    }
    allow_for(input);
    /* libarchive withholds a name that the locale cannot spell. */
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t earlier = uselocale(unicode);
    struct unpacking unpacking = {input, open_archive(input), error, 0, watcher, root};
    const bool unpacked = extract_all(&unpacking, &input->holdings->arena);
    archive_read_free(unpacking.archive);
    uselocale(earlier);
    if (unicode)
        freelocale(unicode);
    check_symbolic_links(&unpacking);
    VEC_FREE(&unpacking.links);
    input_release(input, 0, input->size);
    return unpacked;
}

bool unpack_to_memory(struct input *input, struct error *error)
{
    allow_for(input);
    struct unpacking unpacking = {input, open_archive(input), error, 0};
    struct archive_entry *entry = NULL;
    char *bytes = NULL;
    size_t size = 0;
    const bool opened = !archive_errno(unpacking.archive) &&
                        archive_read_next_header(unpacking.archive, &entry) == ARCHIVE_OK;
    const bool unpacked =
        opened ? copy_entry(&unpacking, open_memstream(&bytes, &size)) : report_damage(&unpacking);
    archive_read_free(unpacking.archive);
    holdings_keep(input->holdings, free, bytes);
    input->data = (const uint8_t *)bytes;
    input->size = size;
    return unpacked;
}

/* False at damage. */
static bool preview_entry(struct archive *archive, struct input *file, uint8_t *buffer, size_t room)
{
    la_ssize_t size = 0;
    file->data = buffer;
    while (file->size < room &&
           (size = archive_read_data(archive, buffer + file->size, room - file->size)) > 0)
        file->size += (size_t)size;
    file->is_head = file->size == room;
    return size >= 0;
}

bool unpack_preview(const struct input *input, size_t limit, struct preview *preview)
{
    *preview = (struct preview){0};
    struct archive *archive = open_archive(input);
    uint8_t *buffer = arena_adopt(&preview->arena, alloc_resize(NULL, limit, 1));
    bool is_sound = !archive_errno(archive);
    for (size_t used = 0; is_sound && used < limit && !preview->is_whole; used += TAR_HEADER_SIZE) {
        struct archive_entry *entry = NULL;
        const int status = archive_read_next_header(archive, &entry);
        preview->is_whole = status == ARCHIVE_EOF;
        is_sound = status >= ARCHIVE_WARN;
        if (preview->is_whole || !is_sound)
            break;
        preview->is_archive = archive_format(archive) != ARCHIVE_FORMAT_RAW;
        struct input file = {input->name, .holdings = input->holdings};
        /* libarchive unpacks whole blocks, of which one holds the limit less an entry's headers. */
        if (preview->is_archive && !used)
            used = MIN(4 * (size_t)TAR_HEADER_SIZE, limit);
        if (preview->is_archive)
            file.name = arena_string(&preview->arena, string_or(archive_entry_pathname(entry), ""));
        is_sound = preview_entry(archive, &file, buffer + used, limit - used);
        used += file.size;
        VEC_PUSH(&preview->files, file);
    }
    archive_read_free(archive);
    return is_sound;
}
