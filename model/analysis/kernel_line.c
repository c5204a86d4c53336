#include "model/analysis/kernel_line.h"

#include "model/base/text.h"
#include "model/query/cache.h"
#include "model/query/table.h"
#include "model/text/lines.h"

/* A line with less of the weight than this is no answer while the rest lies in a library. */
#define WEIGHT_WORTH_NAMING 0.1

struct candidate {
    struct frame frame;
    double weight;
    double *totals;
    struct frame waiter;
    double waiter_samples;
};

struct tally {
    const struct profile *profile;
    VEC(struct candidate) lines;
    struct number_map rows;
    double weight;
    struct arena arena;
};

ORDER(heaviest_first, struct candidate, FALLING(weight), RISING(frame.file), RISING(frame.line))

struct frame awaited_frame(const struct profile *profile, const struct scope *scope,
                           uint32_t location)
{
    const struct scope user_only = {.is_inline_off = scope->is_inline_off,
                                    .stack_mode = STACKS_USER_ONLY};
    const uint32_t awaited = profile->locations.at[location].awaited;
    return awaited ? walk_start(profile, &user_only, awaited, 0, 0, 0).frame : (struct frame){0};
}

static struct candidate *candidate_at(struct tally *tally, struct frame frame)
{
    uint32_t *row = number_map_slot(&tally->rows, pair_key(frame.file, frame.line));
    if (!*row)
        *row = VEC_PUSH(
                   &tally->lines,
                   (struct candidate){frame, .totals = totals_new(&tally->arena, tally->profile)}) +
               1;
    return &tally->lines.at[*row - 1];
}

/* How much of the fault an instruction has, by its own counts; NAN where only samples can tell. */
static double fault_in(const struct diagnosis *diagnosis, const double *at)
{
    const double *kernel = diagnosis->terms.at;
    switch (diagnosis->cause) {
    case KERNEL_UNCOALESCED:
        return fmax(at[TERM_SECTORS] - zero_if_absent(at[TERM_IDEAL_SECTORS]), 0);
    case KERNEL_BANK_CONFLICTS:
        return kernel[TERM_PASSES] > 0
                   ? fmax(at[TERM_PASSES] - zero_if_absent(at[TERM_IDEAL_PASSES]), 0)
                   : NAN;
    case KERNEL_LOCAL_MEMORY:
        return zero_if_absent(at[TERM_LOCAL_SECTORS]);
    case KERNEL_ATOMICS:
        return kernel[TERM_ATOMICS] > 0 ? (at[TERM_SECTORS] > 0) * zero_if_absent(at[TERM_ATOMICS])
                                        : NAN;
    case KERNEL_SHARED_ATOMICS:
        return kernel[TERM_ATOMICS] > 0 ? (at[TERM_ATOMICS] > 0) * zero_if_absent(at[TERM_PASSES])
                                        : NAN;
    case KERNEL_DIVERGENCE:
        return kernel[TERM_INSTRUCTIONS] > 0
                   ? zero_if_absent(at[TERM_INSTRUCTIONS] * (100 - at[TERM_LANE_USE]))
                   : NAN;
    default:
        return diagnosis->limiter == LIMITER_L1 &&
                       fmax(kernel[TERM_SECTORS], kernel[TERM_PASSES]) > 0
                   ? zero_if_absent(at[TERM_PASSES]) +
                         zero_if_absent(at[TERM_SECTORS]) / SECTORS_A_CYCLE
                   : NAN;
    }
}

static void weigh_lines(struct tally *tally, const struct table *table,
                        const struct term_metrics *metrics, const struct diagnosis *diagnosis)
{
    const struct profile *profile = tally->profile;
    for (const struct row *row = table->rows.at; row < VEC_END(&table->rows); row++) {
        const struct frame own = row->place.frame;
        const struct terms terms = terms_read(metrics, row->totals);
        const double fault = fault_in(diagnosis, terms.at);
        /* A thread that is ready waits wherever it happens to stand, not for that line. */
        const double samples = fmax(totals_get(profile, row->totals, profile->code_metric) -
                                        zero_if_absent(terms.at[TERM_READY_SAMPLES]),
                                    0);
        const struct frame awaited = awaited_frame(profile, &table->query.scope, row->place.leaf);
        const bool waits = awaited.line && diagnosis->limiter != LIMITER_COMPUTE &&
                           (awaited.line != own.line || awaited.file != own.file);
        tally->weight += isnan(fault) ? samples : fault;
        /* A library's line with no inline chain folds into the host, but what it awaits stays. */
        if (profile->locations.at[row->place.location].meaning != LINE_EXACT ||
            (row->place.leaf && row->place.location != row->place.leaf)) {
            if (waits && isnan(fault))
                candidate_at(tally, awaited)->weight += samples;
            continue;
        }
        struct candidate *line = candidate_at(tally, own);
        totals_merge(profile, line->totals, row->totals);
        line->weight += !isnan(fault) ? fault : waits ? 0 : samples;
        if (!waits)
            continue;
        line = candidate_at(tally, awaited);
        line->weight += isnan(fault) ? samples : 0;
        if (samples > line->waiter_samples && !frame_is_system(profile, own)) {
            line->waiter = own;
            line->waiter_samples = samples;
        }
    }
}

static bool is_only_punctuation(struct line line)
{
    for (size_t i = 0; i < line.length; i++)
        if (!strchr("{}(); \t", line.start[i]))
            return false;
    return line.length > 0;
}

static struct kernel_line line_of_work(struct profile *profile, const struct scope *scope,
                                       const struct diagnosis *diagnosis)
{
    const struct term_metrics metrics = terms_find(profile);
    struct kernel_line found = {.terms = terms_read(&metrics, NULL)};
    if (!profile->code_metric)
        return found;
    struct query query = {*scope, {{BY_SOURCE_LINE, BY_ADDRESS}, 2}};
    query.scope.stack_mode = STACKS_USER_ONLY;
    struct table *table = table_query(profile, &query);
    struct tally tally = {profile};
    weigh_lines(&tally, table, &metrics, diagnosis);
    VEC_SORT(&tally.lines, heaviest_first, NULL);
    double passed_over = tally.weight;
    for (uint32_t i = 0; i < tally.lines.count && !found.frame.line; i++) {
        const struct candidate *line = &tally.lines.at[i];
        if (!(line->weight > 0) || !frame_is_users_line(profile, line->frame))
            continue;
        if (is_only_punctuation(profile_line(profile, line->frame.file, line->frame.line)))
            continue;
        found = (struct kernel_line){line->frame, .terms = terms_read(&metrics, line->totals)};
        if (line->waiter_samples >
            zero_if_absent(totals_get(profile, line->totals, profile->code_metric)) / 2)
            found.waiter = line->waiter;
    }
    for (uint32_t i = 0; i < tally.lines.count; i++)
        if (frame_is_users_line(profile, tally.lines.at[i].frame))
            passed_over -= tally.lines.at[i].weight;
    if (passed_over > (1 - WEIGHT_WORTH_NAMING) * tally.weight)
        found = (struct kernel_line){.terms = terms_read(&metrics, NULL)};
    VEC_FREE(&tally.lines);
    number_map_free(&tally.rows);
    arena_free(&tally.arena);
    table_free(table);
    return found;
}

/* NAME<<<, NAME<...><<< or NAME[. */
static bool launches(struct line line, const char *name, size_t length)
{
    const char *end = line.start + line.length;
    for (const char *at = line.start; (at = memmem(at, (size_t)(end - at), name, length));
         at += length) {
        const char *after = at + length;
        while (after < end && *after == ' ')
            after++;
        if ((at == line.start || !char_is_in_identifier(at[-1])) && after < end &&
            (*after == '[' || (*after == '<' && memmem(after, (size_t)(end - after), "<<<", 3))))
            return true;
    }
    return false;
}

/* The line of the kernel's own file that launches it; 0 unless there is just one. */
static uint32_t only_launch_line(struct profile *profile, const struct function *kernel)
{
    const char *name = string_or(kernel->short_name, string_or(kernel->name, ""));
    const size_t length = strcspn(name, "<(");
    line_list lines = profile_lines(profile, kernel->file);
    uint32_t found = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; length && i < lines.count; i++) {
        if (lines.at[i].length && launches(lines.at[i], name, length)) {
            found = i + 1;
            count++;
        }
    }
    VEC_FREE(&lines);
    return count == 1 ? found : 0;
}

/* The innermost line of the user's on the host's stack. A function's first line, which is all that
 * some traces have, is no launch. */
static struct frame recorded_launch_line(const struct profile *profile, uint32_t task)
{
    const struct scope user_only = {.stack_mode = STACKS_USER_ONLY};
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *like = cache_launch_like(profile, i);
        const struct stack stack = profile->stacks.at[like->stack];
        if (like->task != task || !stack.location)
            continue;
        const struct frame frame =
            walk_start(profile, &user_only, stack.location, stack.parent, 0, 0).frame;
        const bool is_exact = frame.line != profile->functions.at[frame.function].line;
        return is_exact && !frame_is_system(profile, frame) ? frame : (struct frame){0};
    }
    return (struct frame){0};
}

struct kernel_line kernel_find_line(struct profile *profile, const struct scope *scope,
                                    uint32_t task, const struct diagnosis *diagnosis)
{
    const uint32_t function = profile->tasks.at[task].function;
    const struct function kernel = profile->functions.at[function];
    struct frame frame = {function, kernel.file, kernel.line};
    enum line_role role = LINE_OF_DEFINITION;
    if (diagnosis->cause == KERNEL_SMALL_GRID || diagnosis->cause == KERNEL_TOO_SHORT) {
        const struct frame recorded = recorded_launch_line(profile, task);
        const uint32_t likely = recorded.line ? 0 : only_launch_line(profile, &kernel);
        role = recorded.line ? LINE_OF_LAUNCH : likely ? LINE_OF_LIKELY_LAUNCH : role;
        frame.line = likely ? likely : frame.line;
        frame = recorded.line ? recorded : frame;
    } else if (diagnosis->cause != KERNEL_LOW_OCCUPANCY) {
        return line_of_work(profile, scope, diagnosis);
    }
    const struct term_metrics metrics = terms_find(profile);
    return (struct kernel_line){frame_is_system(profile, frame) ? (struct frame){0} : frame, role,
                                .terms = terms_read(&metrics, NULL)};
}

bool kernel_has_lines(const struct profile *profile, const struct scope *scope)
{
    struct table *table = table_by(profile, scope, BY_SOURCE_LINE);
    bool has_line = false;
    for (uint32_t i = 0; i < table->rows.count; i++)
        has_line |= table->rows.at[i].place.frame.line > 0;
    table_free(table);
    return has_line;
}
