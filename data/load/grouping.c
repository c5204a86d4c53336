#include "data/load/grouping.h"

#include <math.h>

#include "data/diagnosis/causes.h"
#include "data/load/join.h"
#include "data/load/run_edit.h"
#include "data/load/run_key.h"
#include "model/analysis/inputs.h"
#include "model/base/path.h"
#include "model/profile/builder.h"

/* A report rounds each row. Two runs of a program differ by more than this. */
#define VIEW_TOLERANCE 0.001

/* The arrays are by run. */
struct grouper {
    struct profile *profile;
    const part_list *parts;
    struct repeats *repeats;
    struct run_key *keys;
    struct fate *fates;
    const struct part **part_of;
    const char **repeated; /* the name of the run that it repeats */
    bool *is_view;
    uint32_t alike[2]; /* two ranks with the same events */
    struct text said;
    struct arena arena;
};

static const char *name_of(const struct grouper *grouper, uint32_t run)
{
    return string_or(grouper->profile->runs.at[run].name, "");
}

static bool is_kept(const struct grouper *grouper, uint32_t run)
{
    return !grouper->fates[run].is_removed && !grouper->fates[run].into;
}

static const struct reader *reader_of(const struct grouper *grouper, uint32_t run)
{
    return grouper->part_of[run]->bundle.reader;
}

static index_list kept_runs(const struct grouper *grouper)
{
    index_list runs = {0};
    for (uint32_t i = 1; i < grouper->profile->runs.count; i++)
        if (is_kept(grouper, i) && grouper->keys[i].events)
            VEC_PUSH(&runs, i);
    return runs;
}

#define RUN_ORDER(name, ...) ORDER(name, uint32_t, __VA_ARGS__, COMPARE(*a, *b))
#define OF(run) ((const struct grouper *)context)->keys[*(run)]
#define RUN_COUNT(run) ((const struct grouper *)context)->part_of[*(run)]->run_count

RUN_ORDER(fullest_first, COMPARE(RUN_COUNT(b), RUN_COUNT(a)),
          COMPARE(OF(b).sample_count + OF(b).joined_count, OF(a).sample_count + OF(a).joined_count))

/* How much of a name counts. */
enum name_use {
    NAME_BASE = 1 << 0,
    NAME_FOLDER = 1 << 1,
    NAME_NUMBERS = 1 << 2,
};

/* The first run with these events and such a name, which may be `run` itself. */
static uint32_t first_like(struct grouper *grouper, struct bytes_map *seen, uint32_t run,
                           unsigned use)
{
    const char *path = path_normalise(&grouper->arena, name_of(grouper, run));
    const char *name = use & NAME_FOLDER ? path : use & NAME_BASE ? path_base(path) : "";
    struct text key = {0};
    text_add_bytes(&key, &grouper->keys[run].events, sizeof grouper->keys[run].events);
    text_add_char(&key, (char)use);
    if (use & NAME_NUMBERS)
        text_add_bytes(&key, name, name_unpacked_length(name));
    else
        name_add_without_numbers(&key, name);
    uint32_t *first = bytes_map_slot(seen, key.bytes, key.length);
    *first = *first ? *first : run;
    text_free(&key);
    return *first;
}

/* Whether an earlier run with these events differs from it in a number of its name or folder. */
static bool is_in_series(struct grouper *grouper, struct bytes_map *seen, uint32_t run)
{
    const bool has_like_path = first_like(grouper, seen, run, NAME_FOLDER) != run;
    const bool has_like_base = first_like(grouper, seen, run, NAME_BASE) != run;
    const bool has_same_base = first_like(grouper, seen, run, NAME_BASE | NAME_NUMBERS) != run;
    return has_like_path || (has_like_base && !has_same_base);
}

/* Equal figures make no copy where ranks could have them: in a numbered series of files, and where
 * nothing has a time of day or of a clock. */
static void find_copies(struct grouper *grouper)
{
    index_list runs = kept_runs(grouper);
    struct bytes_map seen = {0};
    struct number_map counts = {0};
    for (uint32_t i = 0; i < runs.count; i++)
        ++*number_map_slot(&counts, grouper->keys[runs.at[i]].events);
    VEC_SORT(&runs, fullest_first, grouper);
    for (uint32_t i = 0; i < runs.count; i++) {
        const uint32_t run = runs.at[i];
        const struct run_key *key = &grouper->keys[run];
        if (number_map_get(&counts, key->events) == 1)
            continue;
        const uint32_t namesake = first_like(grouper, &seen, run, NAME_FOLDER | NAME_NUMBERS);
        const bool is_sibling = is_in_series(grouper, &seen, run);
        const uint32_t first = first_like(grouper, &seen, run, 0);
        if (grouper->part_of[first] == grouper->part_of[run])
            continue;
        const bool is_proven = key->is_timed || key->started > 0 ||
                               reader_of(grouper, run)->is_resolved ||
                               reader_of(grouper, first)->is_resolved;
        const bool is_named_so = grouper->part_of[namesake] != grouper->part_of[run];
        if (is_named_so || key->rank >= 0 || (!is_sibling && is_proven)) {
            grouper->fates[run].is_removed = true;
            grouper->repeated[run] = grouper->part_of[is_named_so ? namesake : first]->name;
        } else if (!grouper->alike[0]) {
            grouper->alike[0] = first;
            grouper->alike[1] = run;
        }
    }
    number_map_free(&counts);
    bytes_map_free(&seen);
    VEC_FREE(&runs);
}

struct view_mark {
    double amount;
    uint32_t run;
};

typedef VEC(struct view_mark) view_marks;

ORDER(by_amount, struct view_mark, RISING(amount), RISING(run))

/* TOTAL_KINDS stands for the date. */
static double view_amount(const struct run_key *key, enum key_total kind)
{
    return kind == TOTAL_KINDS ? key->started : key->totals[kind];
}

static void find_views_by(struct grouper *grouper, const index_list *runs, enum key_total kind)
{
    view_marks results = {0};
    for (uint32_t i = 0; i < runs->count; i++)
        if (!reader_of(grouper, runs->at[i])->is_view)
            VEC_PUSH(&results, (struct view_mark){view_amount(&grouper->keys[runs->at[i]], kind),
                                                  runs->at[i]});
    VEC_SORT(&results, by_amount, NULL);
    for (uint32_t i = 0; i < runs->count; i++) {
        const uint32_t run = runs->at[i];
        const struct run_key *key = &grouper->keys[run];
        const double amount = view_amount(key, kind);
        const double slack = kind == TOTAL_KINDS ? 1 : amount * VIEW_TOLERANCE;
        const uint32_t near = BISECT(k, results.count, results.at[k].amount < amount - slack);
        if (!reader_of(grouper, run)->is_view || !is_kept(grouper, run) || !(amount > 0) ||
            near == results.count || results.at[near].amount > amount + slack)
            continue;
        const struct run_key *result = &grouper->keys[results.at[near].run];
        /* Ranks start together, and may take as long as each other. */
        const bool is_other = (key->rank >= 0 && result->rank >= 0 && key->rank != result->rank) ||
                              (key->host && result->host && key->host != result->host);
        if (key->tool != result->tool || is_other || keys_timing(key, result) == TIMING_APART)
            continue;
        grouper->fates[run].is_removed = grouper->is_view[run] = true;
        grouper->repeated[run] = grouper->part_of[results.at[near].run]->name;
    }
    VEC_FREE(&results);
}

static void find_views(struct grouper *grouper)
{
    index_list runs = kept_runs(grouper);
    for (enum key_total kind = 0; kind <= TOTAL_KINDS; kind++)
        find_views_by(grouper, &runs, kind);
    VEC_FREE(&runs);
}

/* True if whole parts are repeats. A pack may also repeat only some of another's ranks. */
static bool note_repeats(struct grouper *grouper)
{
    const size_t known = grouper->repeats->orders.count;
    for (uint32_t pass = 0; pass < 2 && grouper->repeats->orders.count == known; pass++) {
        for (uint32_t i = 0; i < grouper->parts->count; i++) {
            const struct part *part = &grouper->parts->at[i];
            uint32_t count = 0;
            uint32_t last = 0;
            for (uint32_t run = part->first_run; run < part->first_run + part->run_count; run++) {
                count += grouper->repeated[run] != NULL;
                last = grouper->repeated[run] ? run : last;
            }
            if (!count || (pass == 0 && count < part->run_count))
                continue;
            repeats_add(grouper->repeats, part->name,
                        pass                     ? "in part the same as"
                        : grouper->is_view[last] ? "a report of"
                                                 : "the same run as",
                        grouper->repeated[last]);
            if (pass == 0)
                *number_map_slot(&grouper->repeats->orders, part->order) = 1;
        }
    }
    return grouper->repeats->orders.count > known;
}

/* What the files of one rank have in common. */
static uint64_t owner_of(const struct run_key *key)
{
    const uint64_t parts[] = {key->tool, (uint64_t)key->rank, key->host, key->process};
    return hash_bytes(parts, sizeof parts);
}

RUN_ORDER(by_owner, COMPARE(owner_of(&OF(a)), owner_of(&OF(b))), COMPARE(OF(a).start, OF(b).start))

/* Without steps to tell them, "before/" and "after/" are two runs. */
static bool lie_together(struct grouper *grouper, uint32_t a, uint32_t b)
{
    struct text folders[2] = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        name_add_without_numbers(&folders[i],
                                 path_directory(&grouper->arena, name_of(grouper, i ? b : a)));
    const bool is_so = string_equal(text_string(&folders[0]), text_string(&folders[1]));
    text_free(&folders[0]);
    text_free(&folders[1]);
    return is_so;
}

/* Each file of a rank is moved to the end of the one before, so that no pause is idle time. */
static void join_pieces(struct grouper *grouper)
{
    index_list runs = kept_runs(grouper);
    VEC_SORT(&runs, by_owner, grouper);
    uint32_t files = 0;
    uint32_t ranks = 0;
    for (uint32_t i = 1; i < runs.count; i++) {
        const uint32_t before = runs.at[i - 1];
        const struct run_key *key = &grouper->keys[runs.at[i]];
        if (!key_continues(&grouper->keys[before], key) ||
            !(key->first_step || lie_together(grouper, before, runs.at[i])))
            continue;
        const uint32_t first = grouper->fates[before].into ? grouper->fates[before].into : before;
        struct run *whole = &grouper->profile->runs.at[first];
        const struct run *piece = &grouper->profile->runs.at[runs.at[i]];
        if (first == before) {
            whole->has_range = true;
            whole->start = grouper->keys[first].start;
            whole->end = grouper->keys[first].end;
        }
        grouper->fates[runs.at[i]] = (struct fate){.into = first, .shift = whole->end - key->start};
        whole->end += key->end - key->start;
        whole->elapsed_seconds += whole->elapsed_seconds > 0 ? key->elapsed : 0;
        whole->gpu_busy_seconds += piece->gpu_busy_seconds;
        ranks += first == before;
        files += first == before ? 2 : 1;
    }
    if (ranks == 1)
        text_printf(&grouper->said, " %u files are one rank, without the pauses between them.",
                    files);
    else if (ranks)
        text_printf(&grouper->said, " %u files are %u ranks, without the pauses between them.",
                    files, ranks);
    VEC_FREE(&runs);
}

static void warn(struct grouper *grouper, uint32_t a, uint32_t b, const char *reason)
{
    struct profile *profile = grouper->profile;
    const uint32_t count = profile->gaps.count;
    const uint32_t gap = gap_open(profile, CAUSE_NOT_ONE_JOB, "the inputs");
    const char *first = grouper->part_of[a]->name;
    const char *second = grouper->part_of[b]->name;
    gap_add_evidence(profile, gap, "%s and %s %s.", name_of(grouper, a), name_of(grouper, b),
                     reason);
    if (gap < count)
        return;
    text_printf(&grouper->said, " %s and %s %s, so they may be no ranks: try `hotpane diff`.",
                path_base(first), path_base(second), reason);
    if (grouper->parts->count == 2)
        gap_set_fix(profile, gap,
                    "Compare them with `hotpane diff %s %s`, or open them one at a time.",
                    gap_shell_word(profile, first), gap_shell_word(profile, second));
}

/* By run: whether it has a kernel that another run has too. To be freed. */
static bool *find_common_kernels(const struct grouper *grouper)
{
    const struct profile *profile = grouper->profile;
    bool *shares = alloc_zeroed(profile->runs.count, sizeof *shares);
    uint32_t *owners = alloc_zeroed(profile->tasks.count, sizeof *owners);
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        const uint32_t own = profile->tracks.at[launch->track].run;
        const uint32_t run = grouper->fates[own].into ? grouper->fates[own].into : own;
        uint32_t *owner = &owners[launch->task];
        if (profile->tasks.at[launch->task].kind != TASK_KERNEL || !is_kept(grouper, run))
            continue;
        if (*owner && *owner != run)
            shares[*owner] = shares[run] = true;
        *owner = run;
    }
    free(owners);
    return shares;
}

/* Why two runs cannot be ranks of one job; NULL if they can. */
static const char *estrangement(struct grouper *grouper, const bool *shares, uint32_t a, uint32_t b)
{
    const struct run *runs = grouper->profile->runs.at;
    const struct run_key *first = &grouper->keys[a];
    const struct run_key *second = &grouper->keys[b];
    if (first->tool != second->tool)
        return arena_printf(&grouper->arena, "come from %s and %s", string_or(runs[a].tool, "?"),
                            string_or(runs[b].tool, "?"));
    if (first->rank >= 0 && second->rank >= 0)
        return NULL;
    if (keys_timing(first, second) == TIMING_APART)
        return "were recorded at different times";
    if (first->has_kernel_times && second->has_kernel_times && !shares[b] &&
        keys_timing(first, second) != TIMING_TOGETHER)
        return "have no kernel in common";
    return reader_of(grouper, a)->is_view != reader_of(grouper, b)->is_view &&
                   !reader_of(grouper, a)->is_resolved && !reader_of(grouper, b)->is_resolved
               ? "are a result and a report whose totals differ"
               : NULL;
}

/* The runs of one file are what their writer says they are. */
static void find_strangers(struct grouper *grouper)
{
    index_list runs = kept_runs(grouper);
    bool *shares = find_common_kernels(grouper);
    struct number_map ranks = {0};
    for (uint32_t i = 0; i < runs.count; i++) {
        const uint32_t run = runs.at[i];
        const int64_t rank = grouper->keys[run].rank;
        uint32_t *holder = number_map_slot(&ranks, (uint64_t)rank);
        const bool is_taken = rank >= 0 && *holder;
        const uint32_t other = is_taken ? *holder : runs.at[0];
        const char *reason =
            is_taken
                ? arena_printf(&grouper->arena, "are different recordings of rank %d", (int)rank)
                : estrangement(grouper, shares, other, run);
        *holder = *holder ? *holder : run;
        if (reason && grouper->part_of[other] != grouper->part_of[run])
            warn(grouper, other, run, reason);
    }
    if (grouper->alike[0])
        text_printf(&grouper->said,
                    " %s has the very figures of %s: if it is a copy, leave it out.",
                    name_of(grouper, grouper->alike[1]), name_of(grouper, grouper->alike[0]));
    number_map_free(&ranks);
    free(shares);
    VEC_FREE(&runs);
}

/* Files that were named one by one, and that their reader took for one recording. */
static void note_bundle(struct grouper *grouper)
{
    const part_list *parts = grouper->parts;
    uint32_t i = 0;
    while (i < parts->count && parts->at[i].bundle.inputs.count < 2)
        i++;
    if (i == parts->count)
        return;
    const struct bundle *bundle = &parts->at[i].bundle;
    const char *second = bundle->inputs.count > 2 ? arena_printf(&grouper->arena, "%u more files",
                                                                 bundle->inputs.count - 1)
                                                  : path_base(bundle->inputs.at[1]->name);
    text_printf(&grouper->said, " %s and %s are one run.", path_base(bundle->inputs.at[0]->name),
                second);
}

static void tell(struct grouper *grouper)
{
    const struct repeats *repeats = grouper->repeats;
    struct text text = {0};
    if (repeats->count > 1)
        text_printf(&text, " %s; so do %u more.", repeats->first.bytes, repeats->count - 1);
    else if (repeats->count)
        text_printf(&text, " %s.", repeats->first.bytes);
    text_add(&text, text_string(&grouper->said));
    if (text.length)
        profile_add_fact(grouper->profile, 0, INPUTS_FACT, text.bytes + 1);
    text_free(&text);
}

static bool decide(struct grouper *grouper)
{
    find_copies(grouper);
    find_views(grouper);
    if (note_repeats(grouper))
        return false;
    join_reports(grouper->profile, grouper->keys, grouper->fates);
    join_pieces(grouper);
    find_strangers(grouper);
    runs_edit(grouper->profile, grouper->fates);
    return true;
}

static struct run_key *keys_of(const struct profile *profile, const part_list *parts)
{
    for (uint32_t i = 0; i < parts->count; i++)
        if (!parts->at[i].keys)
            return run_keys(profile);
    struct run_key *keys = alloc_zeroed(profile->runs.count, sizeof *keys);
    for (const struct part *part = parts->at; part < parts->at + parts->count; part++)
        memcpy(&keys[part->first_run], &part->keys[1], part->run_count * sizeof *keys);
    return keys;
}

bool group_runs(struct profile *profile, const part_list *parts, uint32_t argument_count,
                struct repeats *repeats)
{
    const uint32_t count = profile->runs.count;
    struct grouper grouper = {profile, parts, repeats};
    bool is_settled = true;
    if (argument_count > parts->count + repeats->count)
        note_bundle(&grouper);
    if (parts->count > 1) {
        grouper.keys = keys_of(profile, parts);
        grouper.fates = arena_alloc(&grouper.arena, count * sizeof *grouper.fates);
        grouper.part_of = arena_alloc(&grouper.arena, count * sizeof(const struct part *));
        grouper.repeated = arena_alloc(&grouper.arena, count * sizeof *grouper.repeated);
        grouper.is_view = arena_alloc(&grouper.arena, count * sizeof *grouper.is_view);
        for (const struct part *part = parts->at; part < parts->at + parts->count; part++)
            for (uint32_t i = 0; i < part->run_count; i++)
                grouper.part_of[part->first_run + i] = part;
        is_settled = decide(&grouper);
    }
    if (is_settled)
        tell(&grouper);
    free(grouper.keys);
    text_free(&grouper.said);
    arena_free(&grouper.arena);
    return is_settled;
}
