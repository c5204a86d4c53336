/* The one libFuzzer harness; run.py sets it up for each target.
 *
 * It writes the input to the file $FUZZ_FILE, opens the result $FUZZ_RESULT, which is that file or
 * needs it, and writes every report. $FUZZ_PARSER names instead a parser that reads no result. */
#include <fcntl.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/collect/program.h"
#include "tui/options.h"

void *real_mmap(void *, size_t, int, int, int, off_t) __asm__("__real_mmap");
int real_munmap(void *, size_t) __asm__("__real_munmap");
void *guarded_mmap(void *address, size_t size, int protection, int flags, int file,
                   off_t offset) __asm__("__wrap_mmap");
int guarded_munmap(void *address, size_t size) __asm__("__wrap_munmap");

static size_t rest_of_page(size_t size)
{
    return -size % (size_t)getpagesize();
}

/* A read past the end of a mapped file would otherwise find zeroes, and go unnoticed. */
void *guarded_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    char *mapped = real_mmap(address, size, protection, flags, file, offset);
    if (mapped != MAP_FAILED && file >= 0)
        ASAN_POISON_MEMORY_REGION(mapped + size, rest_of_page(size));
    return mapped;
}

int guarded_munmap(void *address, size_t size)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)address + size, rest_of_page(size));
    return real_munmap(address, size);
}

/* One argument a line. */
static void parse_command_line(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    VEC(char *) arguments = {0};
    char *rest = arena_printf(&arena, "hotpane\n%s", arena_copy(&arena, data, size));
    while (rest)
        VEC_PUSH(&arguments, strsep(&rest, "\n"));
    VEC_PUSH(&arguments, NULL);
    struct options options;
    struct error error;
    options_parse(&options, (int)arguments.count - 1, arguments.at, &error);
    options_free(&options);
    VEC_FREE(&arguments);
    arena_free(&arena);
}

/* `variant` picks the format and the grouping: all of them at once would be too slow. */
static void write_reports(struct study *study, size_t variant)
{
    static const enum format formats[] = {FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON};
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    struct request request = {0};
    struct report report = {study, &request, {nowhere, formats[variant % COUNT_OF(formats)], ","}};
    for (size_t i = 0; i < report_type_count; i++)
        report_types[i].write(&report);
    request.grouping = (struct grouping){.keys = {BY_ADDRESS}, .count = 1};
    report_source(&report);
    request.grouping.keys[0] = (enum group_key)(variant / COUNT_OF(formats) % GROUP_KEY_COUNT);
    report_hotspots(&report);
    struct findings *findings = findings_query(study->profiles[AFTER], &request.scope);
    report_findings(&report.output, findings);
    findings_free(findings);
}

static void open_result(const char *path, size_t variant)
{
    static const char *here[] = {"."};
    static const struct load_options options = {.search_dirs = {here, 1}};
    struct error error;
    struct profile *profile = load_results(&(string_list){&path, 1}, &options, &error);
    if (!profile)
        return;
    struct study *study = study_new(profile, NULL);
    write_reports(study, variant);
    study_free(study);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = getenv("FUZZ_FILE");
    if (string_equal(getenv("FUZZ_PARSER"), "options"))
        parse_command_line(data, size);
    if (string_equal(getenv("FUZZ_PARSER"), "fatbin"))
        fatbin_examine(data, size);
    if (!path)
        return 0;
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || write(file, data, size) != (ssize_t)size || ftruncate(file, (off_t)size) != 0)
        abort();
    close(file);
    /* Any command line reads the user's configuration, which may be that file. */
    parse_command_line(data, 0);
    open_result(getenv("FUZZ_RESULT"), hash_bytes(data, size));
    return 0;
}
