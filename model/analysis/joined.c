#include "model/analysis/joined.h"

#include <ctype.h>

#include "model/analysis/slowdowns.h"
#include "model/base/path.h"
#include "model/text/format.h"
#include "model/text/kernel_name.h"

static struct figure each(double seconds, double launches)
{
    return format_seconds(seconds / launches);
}

const char *join_doubt_text(const struct profile *profile, const struct join *join,
                            struct arena *arena)
{
    const char *size = profile->launches.at[join->launch].global_size;
    switch (join->doubt) {
    case JOIN_OTHER_TIME:
        return arena_printf(
            arena,
            "A launch takes %s here and %s in the report, so it may have had other data or code.",
            each(join->seconds, join->launches).text,
            each(join->measured_seconds, join->measured_launches).text);
    case JOIN_OTHER_SHAPE:
        return size ? arena_printf(
                          arena,
                          "The report has no launch of its shape (%s), so the nearest stands in.",
                          size)
                    : "The report has launches of several shapes, and the timeline does not say "
                      "which it ran.";
    case JOIN_OTHER_BUILD:
        return "It has another number of registers in the report, which is probably of another "
               "build.";
    case JOIN_PART_OF_NAME:
        return arena_printf(arena, "Its name fits several kernels; it was taken for %.200s.",
                            join->kernel);
    default:
        return NULL;
    }
}

struct kernel_joins {
    const struct join *largest;
    const struct join *most_doubted;
    double seconds;
    double doubted_seconds;
};

static void add_join(struct kernel_joins *joins, const struct join *join)
{
    joins->seconds += join->seconds;
    joins->doubted_seconds += join->doubt ? join->seconds : 0;
    if (!joins->largest || join->seconds > joins->largest->seconds)
        joins->largest = join;
    if (join->doubt && (!joins->most_doubted || join->seconds > joins->most_doubted->seconds))
        joins->most_doubted = join;
}

static struct kernel_joins joins_of(const struct profile *profile, uint32_t task)
{
    struct kernel_joins joins = {0};
    for (uint32_t i = 1; task && i < profile->joins.count; i++)
        if (profile->launches.at[profile->joins.at[i].launch].task == task)
            add_join(&joins, &profile->joins.at[i]);
    return joins;
}

static bool is_unsure(const struct kernel_joins *joins)
{
    return joins->most_doubted && joins->doubted_seconds >= SHARE_WORTH_NAMING * joins->seconds;
}

const char *kernel_match_doubt(const struct profile *profile, uint32_t task, struct arena *arena)
{
    const struct kernel_joins joins = joins_of(profile, task);
    if (!is_unsure(&joins))
        return NULL;
    const char *part = joins.doubted_seconds < joins.seconds
                           ? arena_printf(arena, " for %s of its time",
                                          format_share(joins.doubted_seconds / joins.seconds).text)
                           : "";
    return arena_printf(arena, "The match with the report is unsure%s. %s", part,
                        join_doubt_text(profile, joins.most_doubted, arena));
}

const char *kernel_match_origin(const struct profile *profile, uint32_t task, struct arena *arena)
{
    const struct join *join = joins_of(profile, task).largest;
    if (!join)
        return NULL;
    if (!(join->measured_seconds > 0))
        return arena_printf(arena, "What follows is from %s.", path_base(join->report));
    return arena_printf(
        arena,
        "What follows is from %s %s of %s in %s, with counts of work scaled to the timeline.",
        format_amount(UNIT_COUNT, join->measured_launches).text,
        join->measured_launches > 1 ? "launches" : "launch",
        each(join->measured_seconds, join->measured_launches).text, path_base(join->report));
}

const char *joins_describe(const struct profile *profile, struct arena *arena)
{
    if (profile->joins.count <= 1)
        return NULL;
    struct kernel_joins *joins = alloc_zeroed(profile->tasks.count, sizeof *joins);
    bool *is_launched = alloc_zeroed(profile->tasks.count, sizeof *is_launched);
    double whole = 0;
    double covered = 0;
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        const double seconds =
            zero_if_absent(profile_value(profile, launch->values, METRIC_GPU_TIME));
        is_launched[launch->task] = profile->tasks.at[launch->task].kind == TASK_KERNEL;
        whole += seconds;
        covered += launch->join ? seconds : 0;
    }
    for (uint32_t i = 1; i < profile->joins.count; i++)
        add_join(&joins[profile->launches.at[profile->joins.at[i].launch].task],
                 &profile->joins.at[i]);
    uint32_t kernels = 0;
    uint32_t matched = 0;
    uint32_t unsure = 0;
    for (uint32_t i = 1; i < profile->tasks.count; i++) {
        kernels += is_launched[i];
        matched += joins[i].largest != NULL;
        unsure += is_unsure(&joins[i]);
    }
    free(joins);
    free(is_launched);
    const char *doubt =
        unsure ? arena_printf(arena, "; %u %s unsure", unsure, unsure > 1 ? "are" : "is") : "";
    if (matched == kernels)
        return arena_printf(arena, "Every kernel is matched%s.", doubt);
    return arena_printf(arena, "%u of %u kernels %s matched, with %s of GPU time%s.", matched,
                        kernels, matched > 1 ? "are" : "is", format_share(covered / whole).text,
                        doubt);
}

/* By task: the most that the run could gain if it took no time. To be freed. */
static double *kernel_seconds(const struct profile *profile, const struct ledger *ledger)
{
    double *seconds = alloc_zeroed(profile->tasks.count, sizeof *seconds);
    for (uint32_t i = 0; ledger && i < ledger->entries.count; i++)
        if (ledger->entries.at[i].account.id == SLOW_KERNEL)
            seconds[ledger->entries.at[i].account.task] += ledger->entries.at[i].seconds;
    for (uint32_t i = 1; !ledger && i < profile->joins.count; i++)
        seconds[profile->launches.at[profile->joins.at[i].launch].task] +=
            profile->joins.at[i].seconds / (profile->runs.count - 1);
    return seconds;
}

void joins_weigh_advice(struct profile *profile)
{
    bool has_gains = false;
    for (uint32_t i = 0; i < profile->notes.count; i++)
        has_gains |= profile->notes.at[i].gain > 0;
    if (!has_gains)
        return;
    struct arena arena = {0};
    struct ledger *ledger = NULL;
    verdict_judge(profile, NULL, &ledger, &arena);
    double *seconds = kernel_seconds(profile, ledger);
    for (struct note *note = profile->notes.at; note < VEC_END(&profile->notes); note++)
        note->saved_seconds = note->task && !note->run ? seconds[note->task] * note->gain / 100 : 0;
    free(seconds);
    ledger_free(ledger);
    arena_free(&arena);
}

static bool has_only(const char *text, const char *marks)
{
    while (isalnum((unsigned char)*text) || (*text && strchr(marks, *text)))
        text++;
    return !*text;
}

static bool names_maker(const struct profile *profile, const char *const *words, size_t count)
{
    return string_any(string_contains, profile->runs.at[profile->runs.count - 1].tool, words,
                      count) ||
           string_any(string_contains, profile_fact(profile, "GPU"), words, count);
}

/* The collector takes every kernel whose name holds the word. */
static bool is_in_other_name(const struct profile *profile, uint32_t task, const char *word)
{
    for (uint32_t i = 1; i < profile->tasks.count; i++)
        if (profile->tasks.at[i].name != profile->tasks.at[task].name &&
            string_contains(profile->tasks.at[i].name, word))
            return true;
    return false;
}

const char *kernel_record_command(const struct profile *profile, uint32_t task, const char *name,
                                  struct arena *arena)
{
    static const char *const amd[] = {"rocprof", "AMD", "Instinct", "Radeon"};
    static const char *const intel[] = {"unitrace", "VTune", "Intel"};
    struct text text = {0};
    text_add(&text, "hotpane collect gpu-hotspots");
    if (name && names_maker(profile, intel, COUNT_OF(intel)))
        name = kernel_name_read(arena, profile->tasks.at[task].name).word;
    else if (name && has_only(name, "_") && is_in_other_name(profile, task, name))
        name = arena_printf(arena, "^%s$", name);
    /* AMD's PC sampling cannot be kept to one kernel, and does not replay the others. */
    if (!names_maker(profile, amd, COUNT_OF(amd))) {
        text_add(&text, " --kernel ");
        text_add_shell_word(&text, name && *name && !strchr(name, '`') ? name : "NAME");
    }
    /* The command is pasted into a shell, and Nsight Compute gives its own. */
    const char *program = profile_fact(profile, "Command");
    const bool is_plain =
        program && has_only(program, " _-+=./:,") && !profile->runs.at[1].is_replayed;
    text_printf(&text, " -- %s", is_plain ? program : "APP");
    return text_finish(&text, arena);
}
