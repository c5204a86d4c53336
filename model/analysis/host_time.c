/* Each thread gets the spells that it is to answer for. A span's share of them, less that of the
 * spans inside it, is its own: one pass over the spans, in any order. */
#include "model/analysis/host_time.h"

#include <math.h>

#include "model/analysis/host_words.h"
#include "model/analysis/waits.h"
#include "model/base/text.h"
#include "model/query/walk.h"

enum {
    FEWEST_SAMPLES = 10 /* to name a function by */
};

/* The spells of one kind that one device had while it waited for one thread. */
struct watch {
    uint32_t device;
    uint32_t column; /* of the kind, in a slow step or not */
    uint32_t hint;
    struct cover all;
    struct intervals spells; /* only if a span or a sample may fall in them */
};

struct thread {
    bool launches;
    bool runs_user_code;
    double busy;
    mark_list roots;
    struct intervals traced; /* where it has a span */
    VEC(struct watch) watches;
};

struct run_host {
    uint32_t main_thread; /* answers for the time in which the launching thread has no span */
    mark_list waits;
    bool has_operators;
    int64_t observed_from; /* the time that has spans or samples */
    int64_t observed_to;
};

struct host {
    const struct profile *profile;
    struct thread *threads; /* by track */
    struct run_host *runs;
    bool *leads_to_launch; /* by stack */
    bool *is_wait;         /* likewise */
    uint8_t *outer_waits;  /* likewise: the enum wait_reason of a call into the OS or MPI */
};

static struct run_host *run_of(const struct host *host, uint32_t track)
{
    return &host->runs[host->profile->tracks.at[track].run];
}

static void add_wait(struct host *host, uint32_t index)
{
    const struct span *span = &host->profile->spans.at[index];
    VEC_PUSH(&run_of(host, span->track)->waits,
             (struct mark){span->start, span->end, .row = index});
}

static void survey_launches(struct host *host)
{
    const struct profile *profile = host->profile;
    for (uint32_t i = 1, last_call = 0; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        const struct span *call = &profile->spans.at[launch->call];
        host->threads[launch->thread].launches = true;
        for (uint32_t stack = call->stack; stack && !host->leads_to_launch[stack];
             stack = profile->stacks.at[stack].parent)
            host->leads_to_launch[stack] = true;
        /* A copy that is called asynchronous blocks all the same, for pageable memory. */
        if (call->kind == SPAN_CALL && launch->call && launch->call != last_call &&
            profile->tasks.at[launch->task].kind == TASK_TRANSFER && launch->start <= call->end &&
            launch->start - call->start >= LAUNCH_IDLE_NS)
            add_wait(host, last_call = launch->call);
    }
}

/* These wait for all work on the device, though their names do not say so. */
static bool blocks(const char *name)
{
    static const char *const calls[] = {"cudaFree",   "hipFree",   "cuMemFree",
                                        "cudaMemcpy", "hipMemcpy", "cuMemcpy"};
    return STRING_ANY(string_starts_with, name, calls) && !strstr(name, "Async");
}

static void observe(struct run_host *run, int64_t start, int64_t end)
{
    run->observed_from = MIN(run->observed_from, start);
    run->observed_to = MAX(run->observed_to, end);
}

static void survey_spans(struct host *host)
{
    const struct profile *profile = host->profile;
    bool *is_seen = alloc_zeroed(profile->stacks.count, sizeof *is_seen);
    struct wait_class *classes = waits_classify(profile);
    for (uint32_t i = 1; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.at[i];
        struct thread *thread = &host->threads[span->track];
        observe(run_of(host, span->track), span->start, span->end);
        if (!is_seen[span->stack]) {
            const struct frame frame = profile_stack_frame(profile, span->stack);
            thread->runs_user_code |= frame_is_users_line(profile, frame);
            host->is_wait[span->stack] =
                span->stack &&
                (span->kind == SPAN_WAIT || (span->kind == SPAN_CALL && blocks(span->name)));
            if (span->kind == SPAN_CALL)
                host->outer_waits[span->stack] = classes[span->stack].kind;
            is_seen[span->stack] = true;
        }
        if (host->is_wait[span->stack] && (thread->launches || thread->runs_user_code))
            add_wait(host, i);
        run_of(host, span->track)->has_operators |= span->kind == SPAN_OPERATOR;
        /* A thread that sleeps until it is given work is not the one that holds the GPU up. */
        if (!span->parent && span->stack && host->outer_waits[span->stack] <= WAIT_MPI) {
            VEC_PUSH(&thread->roots, (struct mark){span->start, span->end});
            thread->busy += (double)(span->end - span->start);
        }
    }
    free(classes);
    free(is_seen);
}

static bool is_more_central(const struct thread *a, const struct thread *b)
{
    if (a->runs_user_code != b->runs_user_code)
        return a->runs_user_code;
    return a->launches != b->launches ? a->launches : a->busy > b->busy;
}

struct host *host_new(const struct profile *profile)
{
    struct host *host = alloc_zeroed(1, sizeof *host);
    *host = (struct host){profile,
                          alloc_zeroed(profile->tracks.count, sizeof *host->threads),
                          alloc_zeroed(profile->runs.count, sizeof *host->runs),
                          alloc_zeroed(profile->stacks.count, sizeof(bool)),
                          alloc_zeroed(profile->stacks.count, sizeof(bool)),
                          alloc_zeroed(profile->stacks.count, sizeof(uint8_t))};
    for (uint32_t i = 0; i < profile->runs.count; i++)
        host->runs[i] = (struct run_host){.observed_from = INT64_MAX, .observed_to = INT64_MIN};
    if (profile->spans.count > 1 || profile->samples.count)
        survey_launches(host);
    survey_spans(host);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.at[i];
        if (sample->is_timed)
            observe(run_of(host, sample->track), sample->time, sample->time);
    }
    for (uint32_t i = 1; i < profile->tracks.count; i++) {
        struct thread *thread = &host->threads[i];
        struct run_host *run = run_of(host, i);
        if (profile->tracks.at[i].kind <= TRACK_THREAD &&
            (!run->main_thread || is_more_central(thread, &host->threads[run->main_thread])))
            run->main_thread = i;
    }
    for (uint32_t i = 1; i < profile->steps.count; i++)
        host->runs[profile->steps.at[i].run].main_thread =
            profile->spans.at[profile->steps.at[i].mark].track;
    for (uint32_t i = 1; i < profile->tracks.count; i++) {
        struct thread *thread = &host->threads[i];
        if (i != run_of(host, i)->main_thread && thread->launches) {
            marks_sort(&thread->roots);
            for (uint32_t k = 0; k < thread->roots.count; k++)
                intervals_cover(&thread->traced, thread->roots.at[k].start,
                                thread->roots.at[k].end);
        }
        VEC_FREE(&thread->roots);
    }
    for (uint32_t i = 0; i < profile->runs.count; i++)
        marks_sort(&host->runs[i].waits);
    return host;
}

const mark_list *host_waits(const struct host *host, uint32_t run)
{
    return &host->runs[run].waits;
}

static void watch(const struct run_host *run, struct thread *thread, const struct host_spell *spell,
                  int64_t start, int64_t end)
{
    if (start >= end)
        return;
    const uint32_t column = 2 * spell->kind + spell->is_in_slow_step;
    uint32_t i = thread->watches.count;
    while (i > 0 && (thread->watches.at[i - 1].device != spell->device ||
                     thread->watches.at[i - 1].column != column))
        i--;
    if (!i)
        i = VEC_PUSH(&thread->watches, (struct watch){spell->device, column}) + 1;
    cover_add(&thread->watches.at[i - 1].all, start, end);
    if (start <= run->observed_to && end >= run->observed_from)
        intervals_cover(&thread->watches.at[i - 1].spells, start, end);
}

void host_add_spell(struct host *host, struct host_spell spell)
{
    const struct run_host *run = run_of(host, spell.device);
    struct thread *issuer = &host->threads[spell.thread];
    const struct coverage traced = issuer->traced.marks.count
                                       ? intervals_coverage(&issuer->traced, spell.start, spell.end)
                                       : (struct coverage){0};
    /* A framework that is not traced shows only in how little it gives the GPU each time. */
    if (spell.kind == SPELL_MEDIUM && spell.precedes_short_kernel && !run->has_operators)
        spell.kind = SPELL_SHORT;
    /* A library's own thread works for the user's, which says more. Only whether a launch is being
     * issued must be asked of the thread that issues it. */
    const bool is_asked = spell.kind == SPELL_MEDIUM || issuer->runs_user_code ||
                          !host->threads[run->main_thread].runs_user_code;
    for (uint32_t i = traced.first; is_asked && i < traced.first + traced.count; i++) {
        const struct mark *root = &issuer->traced.marks.at[i];
        watch(run, &host->threads[run->main_thread], &spell, spell.start, root->start);
        watch(run, issuer, &spell, MAX(spell.start, root->start), MIN(spell.end, root->end));
        spell.start = MIN(spell.end, root->end);
    }
    watch(run, &host->threads[run->main_thread], &spell, spell.start, spell.end);
}

struct doing {
    struct host_activity activity;
    bool is_issuing; /* below the user's code, and on the way to a launch */
};

static struct doing doing_in(const struct host *host, struct number_map *activities, uint32_t stack)
{
    const struct profile *profile = host->profile;
    struct doing doing = {{SLOW_HOST_WORK}};
    for (bool is_in_library = true; stack; stack = profile->stacks.at[stack].parent) {
        const uint32_t location = profile->stacks.at[stack].location;
        const struct frame frame = profile_frame(profile, location, 0);
        uint32_t *known = number_map_slot(activities, location);
        if (!*known) {
            const struct host_activity activity = host_activity_of(profile, frame);
            *known = activity.circumstance << 8 | activity.id;
        }
        const struct host_activity activity = {*known & 0xff, *known >> 8};
        if (activity.id < doing.activity.id ||
            (activity.id == doing.activity.id && activity.circumstance))
            doing.activity = activity;
        is_in_library &=
            !profile->functions.at[frame.function].is_range && !frame_is_users_line(profile, frame);
        doing.is_issuing |= is_in_library && host->leads_to_launch[stack];
    }
    return doing;
}

static void enter(const struct host *host, struct ledger *ledger, struct number_map *activities,
                  uint32_t column, uint32_t stack, double seconds)
{
    const enum spell_kind kind = column / 2;
    const struct doing doing = doing_in(host, activities, stack);
    const enum wait_reason wait = host->outer_waits[stack];
    enum slowdown_id id = doing.activity.id;
    if (id == SLOW_HOST_WORK && wait == WAIT_MPI)
        id = SLOW_COMMUNICATION;
    if (kind == SPELL_START_UP)
        id = SLOW_START_UP;
    else if (kind == SPELL_AFTER_WAIT && id == SLOW_HOST_WORK)
        return;
    else if (id == SLOW_HOST_WORK && host->is_wait[stack] && kind != SPELL_SHORT)
        id = SLOW_SYNCHRONIZATION;
    else if (id == SLOW_HOST_WORK && !doing.activity.circumstance &&
             (kind == SPELL_SHORT || (kind == SPELL_MEDIUM && doing.is_issuing)))
        id = SLOW_LAUNCH_OVERHEAD;
    struct account account = ledger_account(ledger, id, stack);
    account.circumstance = doing.activity.circumstance;
    /* The range round a blocked call says more than the call's name. */
    const uint32_t caller = host->profile->stacks.at[stack].parent;
    if (wait > WAIT_MPI && caller && !account.user.line)
        account.callee = ledger_account(ledger, id, caller).callee;
    if (wait > WAIT_MPI && id == SLOW_HOST_WORK && !account.circumstance)
        account.circumstance = wait == WAIT_SLEEP   ? CIRCUMSTANCE_ASLEEP
                               : wait == WAIT_INPUT ? CIRCUMSTANCE_READING
                                                    : CIRCUMSTANCE_UNSIGNALLED;
    account.origin = kind == SPELL_START_UP ? doing.activity.id : SLOW_START_UP;
    ledger_add(ledger, account, seconds, column % 2);
}

/* What takes idle time from synchronization. */
static double total_before_waits(const struct ledger *ledger)
{
    return ledger_total(ledger, SLOW_COMPILATION) + ledger_total(ledger, SLOW_DATA_LOADING) +
           ledger_total(ledger, SLOW_COMMUNICATION);
}

static void enter_spans(struct host *host, struct ledger *ledger)
{
    const struct profile *profile = host->profile;
    double *own[2 * SPELL_KINDS] = {0}; /* nanoseconds, by stack */
    for (const struct thread *thread = host->threads;
         thread < host->threads + profile->tracks.count; thread++) {
        for (uint32_t i = 0; i < thread->watches.count; i++) {
            double **column = &own[thread->watches.at[i].column];
            *column = *column ? *column : alloc_zeroed(profile->stacks.count, sizeof **column);
            (*column)[0] += (double)thread->watches.at[i].all.total;
        }
    }
    for (const struct span *span = profile->spans.at + 1;
         span < profile->spans.at + profile->spans.count; span++) {
        const struct thread *thread = &host->threads[span->track];
        const struct span *parent = &profile->spans.at[span->parent];
        /* What overhangs its caller is the next span's time as well. */
        const int64_t start = span->parent ? MAX(span->start, parent->start) : span->start;
        const int64_t end = span->parent ? MIN(span->end, parent->end) : span->end;
        for (struct watch *watch = thread->watches.at;
             start < end && watch && watch < VEC_END(&thread->watches); watch++) {
            const double idle =
                (double)intervals_covered_near(&watch->spells, start, end, &watch->hint);
            own[watch->column][span->stack] += idle;
            own[watch->column][parent->stack] -= idle;
        }
    }
    struct number_map activities = {0};
    for (uint32_t column = 0; column < COUNT_OF(own); column++) {
        /* Spans that cross each other claim some time twice; the spells say how much there is. */
        double claimed = 0;
        double real = 0;
        for (uint32_t stack = 0; own[column] && stack < profile->stacks.count; stack++) {
            claimed += fmax(own[column][stack], 0);
            real += own[column][stack];
        }
        const double before = total_before_waits(ledger);
        for (uint32_t stack = 0; own[column] && stack < profile->stacks.count; stack++)
            if (own[column][stack] > 0)
                enter(host, ledger, &activities, column, stack,
                      own[column][stack] * real / claimed / NS_PER_SECOND);
        if (column / 2 == SPELL_AFTER_WAIT)
            ledger_take(ledger, SLOW_SYNCHRONIZATION, total_before_waits(ledger) - before,
                        column % 2);
        free(own[column]);
    }
    number_map_free(&activities);
}

static const struct watch *watch_at(const struct host *host, const struct sample *sample,
                                    enum slowdown_id id)
{
    const struct run_host *run = run_of(host, sample->track);
    /* Where the launching thread is not known, any thread may be the one that works. */
    const struct thread *main = &host->threads[run->main_thread];
    const struct thread *thread =
        main->launches && host->profile->tracks.at[run->main_thread].kind == TRACK_THREAD
            ? &host->threads[sample->track]
            : main;
    for (uint32_t i = 0; i < thread->watches.count; i++) {
        const enum spell_kind kind = thread->watches.at[i].column / 2;
        if ((id == SLOW_START_UP ? kind == SPELL_START_UP : kind >= SPELL_MEDIUM) &&
            intervals_coverage(&thread->watches.at[i].spells, sample->time, sample->time + 1)
                .covered)
            return &thread->watches.at[i];
    }
    return NULL;
}

static bool is_unnamed(const struct profile *profile, const struct ledger_entry *entry,
                       enum slowdown_id id)
{
    const struct account *account = &entry->account;
    return account->id == id && !account->user.line &&
           (!account->callee || profile->functions.at[account->callee].is_range);
}

/* CPU samples say more than the absence of a span, or than a range with no code in it. */
static void enter_samples(const struct host *host, struct ledger *ledger, enum slowdown_id id)
{
    const struct profile *profile = host->profile;
    index_list found = {0};
    double sampled = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.at[i];
        const double seconds = profile_value(profile, sample->values, METRIC_CPU_TIME);
        if (sample->is_timed && !sample->task &&
            !(isnan(seconds) && isnan(profile_value(profile, sample->values, METRIC_SAMPLES))) &&
            watch_at(host, sample, id)) {
            VEC_PUSH(&found, i);
            sampled += seconds;
        }
    }
    double unnamed = 0;
    for (struct ledger_entry *entry = ledger->entries.at;
         found.count >= FEWEST_SAMPLES && entry < VEC_END(&ledger->entries); entry++)
        if (is_unnamed(profile, entry, id))
            unnamed += entry->seconds;
    /* A thread that was blocked took no samples, and that time keeps no name. */
    const double named = fmin(unnamed, sampled);
    for (struct ledger_entry *entry = ledger->entries.at;
         named > 0 && entry < VEC_END(&ledger->entries); entry++) {
        if (is_unnamed(profile, entry, id)) {
            entry->seconds *= 1 - named / unnamed;
            entry->in_slow_steps *= 1 - named / unnamed;
        }
    }
    for (uint32_t i = 0; named > 0 && i < found.count; i++) {
        const struct sample *sample = &profile->samples.at[found.at[i]];
        struct account account = ledger_account(ledger, id, sample->stack);
        account.circumstance = CIRCUMSTANCE_SAMPLED;
        ledger_add(ledger, account, named / found.count, watch_at(host, sample, id)->column % 2);
    }
    VEC_FREE(&found);
}

void host_finish(struct host *host, struct ledger *ledger)
{
    const struct profile *profile = host->profile;
    enter_spans(host, ledger);
    if (profile->metrics.at[METRIC_CPU_TIME].present ||
        profile->metrics.at[METRIC_SAMPLES].present) {
        enter_samples(host, ledger, SLOW_START_UP);
        enter_samples(host, ledger, SLOW_HOST_WORK);
    }
    for (struct thread *thread = host->threads; thread < host->threads + profile->tracks.count;
         thread++) {
        for (uint32_t i = 0; i < thread->watches.count; i++)
            VEC_FREE(&thread->watches.at[i].spells.marks);
        VEC_FREE(&thread->watches);
        VEC_FREE(&thread->traced.marks);
    }
    for (uint32_t i = 0; i < profile->runs.count; i++)
        VEC_FREE(&host->runs[i].waits);
    free(host->threads);
    free(host->runs);
    free(host->leads_to_launch);
    free(host->is_wait);
    free(host->outer_waits);
    free(host);
}
