#include "model/analysis/thread_time.h"

#include "model/analysis/busy_cores.h"
#include "model/analysis/threads.h"
#include "model/base/text.h"
#include "model/query/totals.h"

/* With less of its work shared among threads, a program is not parallel. */
#define PARALLEL_SHARE 0.1
/* Of the busiest thread's work. One with less is a helper, whose waits hold nobody up. */
#define MEMBER_SHARE 0.02
#define WORKER_SHARE 0.1 /* the same where no work is shared */
/* Time ready to run over time running. Above it, a thread may be late for want of a core. */
#define CROWDED_STRETCH 1.15

enum {
    SAMPLES_IN_A_SLICE = 4, /* of a busy thread: fewer would be mostly noise */
    SLICE_LIMIT = 8192,
    LOOK_AHEAD = 16,
    LEAST_SAMPLES = 10, /* a difference of fewer between threads arises as they start and end */
    PEERS_AWAITED = 3,  /* by a rank at one time, as a rule */
};

/* What a thread does. While none works, the time goes to the first of the waits that there is: one
 * that waits for a lock or a signal waits for one that sleeps or reads. */
enum state {
    IN_SETUP,
    IN_MPI,
    IN_OWN_WAIT,
    IN_UNKNOWN_WAIT,
    IN_HELPERS_OWN_WAIT, /* called by the user's code */
    IN_LOCK,
    IN_BARRIER,
    IN_SIGNAL,
    IN_HELPERS_WAIT,
    IN_LONE_WORK,
    IN_SHARED_WORK,
    STATES,
    ON_CPU = STATES, /* added to a state: as opposed to blocked */
    ALIVE = 2 * STATES,
    COLUMNS
};

static const enum slowdown_id causes[STATES] = {
    [IN_SETUP] = SLOW_START_UP,           [IN_MPI] = SLOW_COMMUNICATION,
    [IN_OWN_WAIT] = SLOW_WAITING,         [IN_UNKNOWN_WAIT] = SLOW_WAITING,
    [IN_HELPERS_OWN_WAIT] = SLOW_WAITING, [IN_LOCK] = SLOW_WAITING,
    [IN_BARRIER] = SLOW_WAITING,          [IN_SIGNAL] = SLOW_WAITING,
    [IN_HELPERS_WAIT] = SLOW_WAITING,     [IN_LONE_WORK] = SLOW_SERIAL,
    [IN_SHARED_WORK] = SLOW_IMBALANCE};

/* A short stretch of time. All is in units of its length. */
struct slice {
    double amounts[COLUMNS];
    /* While filling, the change in what spans whole slices. Afterwards, the running sum of the loss
     * for each unit of amount, so that a long wait finds its part in two steps. */
    double running[COLUMNS];
    double lost[STATES];
    double unclear; /* idle cores that may be imbalance, or waits of no known kind */
};

/* The rank that the others wait for, or the only one. */
struct judge {
    const struct threads *threads;
    struct cpu_use *use;
    uint32_t rank;
    bool *is_member; /* by track */
    bool is_openmp;
    double cores;   /* that its threads could keep busy */
    double stretch; /* time ready to run over time running */
    double ready;   /* seconds that its members were ready, but not running */
    double peers_ready;
    int64_t start;
    double width; /* of a slice, in nanoseconds */
    double pace;  /* slices in a nanosecond */
    double least; /* seconds of imbalance that the samples can prove */
    uint32_t count;
    struct slice *slices;
    int64_t *ready_since; /* by sample, for those that follow a time without a core; may be NULL */
    double seconds[SLOWDOWN_IDS];
    double rank_imbalance;
};

struct rank {
    uint32_t busiest; /* a thread */
    double work;
    double mpi;
    bool runs_user_code;
};

static double ready_time(const struct thread *thread)
{
    return fmax(to_seconds(thread->end - thread->start) - thread->blocked - thread->cpu, 0);
}

/* By CPU time, which a crowded machine does not change. A launcher is no rank. */
static void choose_rank(struct judge *judge)
{
    const struct thread *all = judge->threads->all;
    const uint32_t count = judge->threads->profile->tracks.count;
    struct rank *ranks = alloc_zeroed(count, sizeof *ranks);
    for (uint32_t i = 1; i < count; i++) {
        struct rank *rank = &ranks[all[i].rank];
        *rank =
            (struct rank){!rank->busiest || all[i].cpu > all[rank->busiest].cpu ? i : rank->busiest,
                          rank->work + all[i].work, rank->mpi + all[i].mpi,
                          rank->runs_user_code || all[i].first_work < all[i].last_work};
    }
    uint32_t best_fit = 0;
    double longest = 0;
    struct team team = {0};
    for (uint32_t i = 1; i < count; i++) {
        const struct thread *busiest = &all[ranks[i].busiest];
        const uint32_t fit = !ranks[i].busiest  ? 0
                             : ranks[i].mpi > 0 ? 2U + ranks[i].runs_user_code
                                                : 1;
        if (fit > best_fit) {
            team = (struct team){0};
            judge->peers_ready = 0;
            longest = -1;
            best_fit = fit;
        }
        if (!fit || fit < best_fit)
            continue;
        team.size++;
        team.mean_work += ranks[i].work;
        judge->peers_ready +=
            busiest->cpu > 0 ? ready_time(busiest) * busiest->work / busiest->cpu : 0;
        if (busiest->work + busiest->own_waits > longest) {
            longest = busiest->work + busiest->own_waits;
            judge->rank = i;
            team = (struct team){team.size, ranks[i].busiest, ranks[i].work, team.mean_work};
        }
    }
    team.mean_work /= team.size;
    judge->peers_ready *= (double)MIN(MAX(team.size - 1, 1), PEERS_AWAITED) / team.size;
    judge->use->ranks = best_fit > 1 ? team : (struct team){0};
    free(ranks);
}

ORDER(by_time, struct point, RISING(time), RISING(value))

static uint32_t most_at_once(const struct judge *judge)
{
    VEC(struct point) changes = {0};
    for (uint32_t i = 1; i < judge->threads->profile->tracks.count; i++) {
        if (!judge->is_member[i])
            continue;
        VEC_PUSH(&changes, (struct point){judge->threads->all[i].start, 1});
        VEC_PUSH(&changes, (struct point){judge->threads->all[i].end, -1});
    }
    VEC_SORT(&changes, by_time, NULL);
    double alive = 0;
    double most = 1;
    for (uint32_t i = 0; i < changes.count; i++) {
        alive += changes.at[i].value;
        most = fmax(most, alive);
    }
    VEC_FREE(&changes);
    return (uint32_t)most;
}

static void find_team(struct judge *judge, uint32_t cpu_count)
{
    const struct thread *all = judge->threads->all;
    const uint32_t count = judge->threads->profile->tracks.count;
    struct team *team = &judge->use->threads;
    struct thread sum = {0};
    double most_work = 0;
    for (uint32_t i = 1; i < count; i++) {
        if (all[i].rank != judge->rank)
            continue;
        sum.work += all[i].work;
        sum.shared_work += all[i].shared_work;
        most_work = fmax(most_work, all[i].work);
        team->slowest = all[i].shared_work > all[team->slowest].shared_work ? i : team->slowest;
    }
    const bool is_parallel = sum.shared_work > PARALLEL_SHARE * sum.work;
    team->most_work = all[team->slowest].shared_work;
    for (uint32_t i = 1; i < count; i++) {
        judge->is_member[i] = all[i].rank == judge->rank &&
                              (is_parallel ? all[i].shared_work >= MEMBER_SHARE * team->most_work
                                           : all[i].work >= WORKER_SHARE * most_work);
        if (!judge->is_member[i])
            continue;
        sum.cpu += all[i].cpu;
        judge->ready += ready_time(&all[i]);
        judge->is_openmp |= all[i].is_openmp;
    }
    team->size = is_parallel ? most_at_once(judge) : 1;
    team->mean_work = sum.shared_work / team->size;
    judge->cores = cpu_count ? MIN(team->size, cpu_count) : team->size;
    judge->stretch = sum.cpu > 0 ? 1 + judge->ready / sum.cpu : 1;
}

static uint32_t column_of(const struct judge *judge, const struct thread_cell *cell,
                          const struct stretch *stretch)
{
    static const enum state states[WAIT_REASONS] = {
        [WAIT_UNKNOWN] = IN_UNKNOWN_WAIT, [WAIT_MPI_SETUP] = IN_SETUP, [WAIT_MPI] = IN_MPI,
        [WAIT_SLEEP] = IN_OWN_WAIT,       [WAIT_INPUT] = IN_OWN_WAIT,  [WAIT_LOCK] = IN_LOCK,
        [WAIT_BARRIER] = IN_BARRIER,      [WAIT_SIGNAL] = IN_SIGNAL};
    const struct thread *thread = &judge->threads->all[cell->track];
    if (cell->is_work)
        return (cell->is_shared ? IN_SHARED_WORK : IN_LONE_WORK) + ON_CPU;
    const bool is_users = judge->threads->sites.at[cell->site].user.function != 0;
    enum state state = states[cell->kind];
    if (!cell->site && thread->mpi > 0 &&
        (stretch->start < thread->first_work || stretch->end > thread->last_work))
        state = IN_SETUP;
    else if (!judge->is_member[cell->track] && !(state <= IN_MPI && thread->mpi > 0 && is_users))
        state = state == IN_OWN_WAIT && is_users ? IN_HELPERS_OWN_WAIT : IN_HELPERS_WAIT;
    return state + (cell->is_blocked ? 0 : ON_CPU);
}

/* In slices from the start. */
static double position_of(const struct judge *judge, int64_t time)
{
    const double position = (double)(time - judge->start) * judge->pace;
    return position < 0 ? 0 : MIN(position, judge->count);
}

static double density_of(const struct stretch *stretch)
{
    return stretch->seconds * NS_PER_SECOND / (double)MAX(stretch->end - stretch->start, 1);
}

static inline void spread(struct judge *judge, const struct stretch *stretch, uint32_t column)
{
    const double density = density_of(stretch);
    const double from = position_of(judge, stretch->start);
    const double to = position_of(judge, stretch->end);
    struct slice *first = &judge->slices[(uint32_t)from];
    struct slice *last = &judge->slices[(uint32_t)to];
    if (first == last) {
        first->amounts[column] += density * (to - from);
        return;
    }
    first->running[column] += density;
    first->amounts[column] -= density * (from - (uint32_t)from);
    last->running[column] -= density;
    last->amounts[column] += density * (to - (uint32_t)to);
}

static double loss_until(const struct judge *judge, int64_t time, uint32_t column)
{
    const double position = position_of(judge, time);
    const uint32_t index = (uint32_t)position;
    const struct slice *slice = &judge->slices[index];
    return slice->running[column] +
           (position - index) * (slice[1].running[column] - slice->running[column]);
}

/* A thread that had no core was ready to do what it is next seen doing. Samples are in no order,
 * so they are chained by slice. */
static void find_ready_times(struct judge *judge)
{
    const struct threads *threads = judge->threads;
    const struct profile *profile = threads->profile;
    uint32_t *firsts = alloc_zeroed(judge->count + 1, sizeof *firsts);
    uint32_t *nexts = alloc_zeroed(profile->samples.count, sizeof *nexts);
    int64_t *seen_until = alloc_zeroed(profile->tracks.count, sizeof *seen_until);
    judge->ready_since = alloc_zeroed(profile->samples.count, sizeof *judge->ready_since);
    for (uint32_t i = profile->samples.count; i-- > 0;) {
        if (threads->all[threads->cells.at[threads->cell_of[i]].track].rank != judge->rank)
            continue;
        uint32_t *first = &firsts[(uint32_t)position_of(judge, profile->samples.at[i].time)];
        nexts[i] = *first;
        *first = i + 1;
    }
    for (uint32_t slice = 0; slice <= judge->count; slice++) {
        for (uint32_t link = firsts[slice]; link; link = nexts[link - 1]) {
            const struct thread_cell *cell = &threads->cells.at[threads->cell_of[link - 1]];
            const struct stretch stretch =
                threads_stretch(threads, &profile->samples.at[link - 1], cell->is_blocked);
            if (!cell->is_blocked && seen_until[cell->track] < stretch.start)
                judge->ready_since[link - 1] = seen_until[cell->track];
            seen_until[cell->track] = MAX(seen_until[cell->track], stretch.end);
        }
    }
    free(seen_until);
    free(nexts);
    free(firsts);
}

/* Fills the slices or, with `blame`, gives each cell its part of their losses. */
static void visit_samples(struct judge *judge, double (*blame)[SLOWDOWN_IDS])
{
    const struct threads *threads = judge->threads;
    for (uint32_t i = 0; i < threads->profile->samples.count; i++) {
        __builtin_prefetch(
            &threads->cells
                 .at[threads->cell_of[MIN(i + LOOK_AHEAD, threads->profile->samples.count - 1)]]);
        const struct thread_cell *cell = &threads->cells.at[threads->cell_of[i]];
        if (threads->all[cell->track].rank != judge->rank)
            continue;
        struct stretch stretch =
            threads_stretch(threads, &threads->profile->samples.at[i], cell->is_blocked);
        const uint32_t column = column_of(judge, cell, &stretch);
        if (judge->ready_since && judge->ready_since[i])
            stretch = (struct stretch){judge->ready_since[i], stretch.end,
                                       to_seconds(stretch.end - judge->ready_since[i])};
        if (!blame)
            spread(judge, &stretch, column);
        else
            blame[threads->cell_of[i]][causes[column % STATES]] +=
                density_of(&stretch) *
                (loss_until(judge, stretch.end, column) - loss_until(judge, stretch.start, column));
    }
}

static void fill_slices(struct judge *judge, const struct run *run)
{
    const struct threads *threads = judge->threads;
    const struct time_range *range = &threads->range;
    const int64_t length = run->end - run->start;
    const int64_t from = range->is_set ? MIN(range->from, length) : 0;
    const double span = fmax((double)((range->is_set ? MIN(range->to, length) : length) - from), 1);
    const double period = judge->use->cpu_time * NS_PER_SECOND / MAX(threads->cpu_samples, 1);
    judge->start = run->start + from;
    judge->count = (uint32_t)fmin(ceil(span / fmax(SAMPLES_IN_A_SLICE * period, 1)), SLICE_LIMIT);
    judge->width = span / judge->count;
    judge->pace = 1 / judge->width;
    judge->slices = alloc_zeroed(judge->count + 2, sizeof *judge->slices);
    judge->least = LEAST_SAMPLES * period / NS_PER_SECOND;
    if (threads->wait_metric && judge->stretch > CROWDED_STRETCH)
        find_ready_times(judge);
    visit_samples(judge, NULL);
    for (uint32_t i = 1; threads->wait_metric && i < threads->profile->tracks.count; i++) {
        const struct thread *thread = &threads->all[i];
        if (thread->rank == judge->rank)
            spread(judge,
                   &(struct stretch){thread->start, thread->end,
                                     to_seconds(thread->end - thread->start)},
                   ALIVE);
    }
    double spanning[COLUMNS] = {0};
    for (struct slice *slice = judge->slices; slice < judge->slices + judge->count; slice++) {
        for (uint32_t column = 0; column < COLUMNS; column++) {
            spanning[column] += slice->running[column];
            slice->amounts[column] = fmax(slice->amounts[column] + spanning[column], 0);
        }
    }
}

/* How many threads are in each state. One that is ready counts as what those that ran did. */
static void count_threads(const struct judge *judge, const struct slice *slice, double *threads)
{
    double on_cpu = 0;
    double awake = slice->amounts[ALIVE];
    for (enum state state = 0; state < STATES; state++) {
        on_cpu += slice->amounts[ON_CPU + state];
        awake -= slice->amounts[state];
    }
    const bool has_samples = on_cpu > 1e-6;
    const double scale = judge->threads->wait_metric && has_samples ? fmax(awake, 0) / on_cpu : 1;
    for (enum state state = 0; state < STATES; state++)
        threads[state] = slice->amounts[state] + slice->amounts[ON_CPU + state] * scale;
    if (!has_samples)
        threads[IN_SHARED_WORK] += fmax(awake, 0);
}

struct tally {
    double busy;
    double uneven; /* cores were idle at a barrier, or their threads had ended */
    double unclear;
    double signalled;
    double waits[STATES];
};

static void judge_slice(const struct judge *judge, struct slice *slice, struct tally *tally)
{
    double threads[STATES];
    count_threads(judge, slice, threads);
    const double working = threads[IN_LONE_WORK] + threads[IN_SHARED_WORK];
    const double busy = fmin(working, 1);
    double stalled = 1 - busy;
    double idle = 0;
    for (enum state state = 0; state < IN_LONE_WORK; state++) {
        slice->lost[state] = fmin(stalled, threads[state]);
        stalled -= slice->lost[state];
        const bool is_members = state != IN_HELPERS_OWN_WAIT && state != IN_HELPERS_WAIT;
        threads[state] = is_members ? threads[state] : 0;
        idle += threads[state];
        tally->waits[state] += threads[state];
    }
    judge->use->unexplained += judge->threads->wait_metric ? 0 : stalled / judge->count;
    tally->busy += busy;
    /* What cores are left idle while some thread works. */
    double spare = busy - fmin(working / judge->cores, busy);
    slice->lost[IN_LONE_WORK] = fmin(spare, threads[IN_LONE_WORK] * (1 - 1 / judge->cores));
    spare -= slice->lost[IN_LONE_WORK];
    tally->busy -= slice->lost[IN_LONE_WORK];
    if (!(spare > 0))
        return;
    const double gone = fmax(judge->use->threads.size - working - idle, 0);
    const double each = spare / fmax(idle + gone, spare);
    static const enum state plain[] = {IN_MPI, IN_OWN_WAIT, IN_LOCK};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        slice->lost[plain[i]] += each * threads[plain[i]];
        tally->busy -= each * threads[plain[i]];
    }
    const double unknown = each * threads[IN_UNKNOWN_WAIT];
    slice->unclear = judge->is_openmp ? 0 : unknown;
    slice->lost[IN_SHARED_WORK] =
        each * (threads[IN_BARRIER] + threads[IN_SIGNAL] + gone) + unknown;
    tally->unclear += slice->unclear;
    tally->signalled += each * threads[IN_SIGNAL];
    tally->uneven += slice->lost[IN_SHARED_WORK] - slice->unclear - each * threads[IN_SIGNAL];
}

/* Unequal CPU time proves imbalance. Idle cores alone do so only if no thread was kept waiting for
 * a core. Returns the share of the unclear time that is waiting. */
static double settle_imbalance(struct judge *judge, const struct tally *tally, double unit)
{
    const struct team *team = &judge->use->threads;
    const double stretch = judge->threads->wait_metric ? judge->stretch : 1;
    const double unequal = fmax(team->most_work - team->mean_work, 0) * stretch;
    const double excuse = judge->stretch > CROWDED_STRETCH ? judge->ready : 0;
    const double idle = (tally->uneven + tally->unclear + tally->signalled) * unit;
    const double seen = fmax(fmin(unequal, idle), tally->uneven * unit - excuse);
    const double imbalance = seen >= judge->least * stretch ? seen : 0;
    const double blocked =
        fmin(tally->unclear * unit, idle - imbalance) - excuse * (1 - 1 / judge->cores);
    judge->seconds[SLOW_IMBALANCE] = imbalance;
    judge->seconds[SLOW_FUNCTION] = fmax(tally->busy * unit - imbalance - fmax(blocked, 0), 0);
    return blocked > 0 ? blocked / (tally->unclear * unit) : 0;
}

static void settle_ranks(struct judge *judge)
{
    const struct team *ranks = &judge->use->ranks;
    double *seconds = judge->seconds;
    if (judge->stretch > CROWDED_STRETCH) {
        seconds[SLOW_COMMUNICATION] = fmax(seconds[SLOW_COMMUNICATION] - judge->peers_ready, 0);
        seconds[SLOW_START_UP] /= judge->stretch;
    }
    if (ranks->size > 1 && ranks->most_work > ranks->mean_work)
        judge->rank_imbalance = seconds[SLOW_FUNCTION] * (1 - ranks->mean_work / ranks->most_work);
    seconds[SLOW_FUNCTION] -= judge->rank_imbalance;
    judge->use->blames_ranks = judge->rank_imbalance > seconds[SLOW_IMBALANCE];
}

static void judge_slices(struct judge *judge)
{
    const double unit = judge->width / NS_PER_SECOND;
    struct tally tally = {0};
    for (uint32_t i = 0; i < judge->count; i++)
        judge_slice(judge, &judge->slices[i], &tally);
    const double blocked_share = settle_imbalance(judge, &tally, unit);
    double running[COLUMNS] = {0};
    for (struct slice *slice = judge->slices; slice <= judge->slices + judge->count; slice++) {
        memcpy(slice->running, running, sizeof running);
        /* With all at a barrier, one may not have been given a core to leave it. */
        slice->lost[IN_BARRIER] *= judge->stretch <= CROWDED_STRETCH;
        slice->lost[IN_UNKNOWN_WAIT] += slice->unclear * blocked_share;
        for (enum state state = 0; state < STATES; state++) {
            const double amount = slice->amounts[state] + slice->amounts[ON_CPU + state];
            running[state] += amount > 1e-6 ? slice->lost[state] / amount : 0;
            running[ON_CPU + state] = running[state];
            if (state != IN_SHARED_WORK)
                judge->seconds[causes[state]] += slice->lost[state] * unit;
        }
    }
    double waited = 0;
    for (enum state state = IN_OWN_WAIT; state <= IN_LOCK; state++)
        waited += tally.waits[state];
    judge->use->lock_share = waited > 0 ? tally.waits[IN_LOCK] / waited : 0;
    /* Where the run mostly waits, a want of cores for the rest is no news. */
    if (judge->threads->wait_metric)
        judge->use->unready =
            (1 - 1 / judge->stretch) * (1 - judge->seconds[SLOW_WAITING] / (unit * judge->count));
    settle_ranks(judge);
}

/* Shares `seconds` out among the cells, by their blame. */
static void enter(struct ledger *ledger, const struct threads *threads, enum slowdown_id id,
                  double seconds, double (*blame)[SLOWDOWN_IDS])
{
    static const enum circumstance circumstances[WAIT_REASONS] = {
        [WAIT_SLEEP] = CIRCUMSTANCE_ASLEEP,
        [WAIT_BARRIER] = CIRCUMSTANCE_GATHERING,
        [WAIT_INPUT] = CIRCUMSTANCE_READING,
        [WAIT_LOCK] = CIRCUMSTANCE_LOCKED,
        [WAIT_SIGNAL] = CIRCUMSTANCE_UNSIGNALLED};
    double sum = 0;
    for (uint32_t i = 1; i < threads->cells.count; i++)
        sum += fmax(blame[i][id], 0);
    if (seconds > 0 && !(sum > 0) && id != SLOW_FUNCTION)
        ledger_add(ledger, (struct account){id}, seconds, false);
    /* By site, counted from 1: the threads share its entry. */
    uint32_t *entries = alloc_zeroed(threads->sites.count, sizeof *entries);
    for (uint32_t i = 1; i < threads->cells.count; i++) {
        const struct thread_cell *cell = &threads->cells.at[i];
        const struct site *site = &threads->sites.at[cell->site];
        const bool is_work = id == SLOW_FUNCTION && cell->is_work;
        if (!is_work && !(blame[i][id] > 0 && seconds > 0))
            continue;
        const struct account account = {
            id, .circumstance = id == SLOW_WAITING ? circumstances[cell->kind] : CIRCUMSTANCE_NONE,
            .user = site->user, .callee = site->callee, .module = site->module};
        uint32_t *row = &entries[cell->site];
        if (!*row || id == SLOW_WAITING)
            *row = (uint32_t)(ledger_add(ledger, account, 0, false) - ledger->entries.at) + 1;
        struct ledger_entry *entry = &ledger->entries.at[*row - 1];
        entry->seconds += blame[i][id] > 0 ? seconds * blame[i][id] / sum : 0;
        entry->thread_time += cell->seconds;
        entry->doubted += cell->doubted;
    }
    free(entries);
}

/* The imbalance of ranks lies where the slowest does more than their mean. */
static void blame_ranks(const struct judge *judge, double (*blame)[SLOWDOWN_IDS])
{
    const struct threads *threads = judge->threads;
    double *excess = alloc_zeroed(threads->sites.count, sizeof *excess);
    const struct thread_cell *cells = threads->cells.at;
    for (uint32_t i = 1; i < threads->cells.count; i++)
        if (cells[i].is_work)
            excess[cells[i].site] +=
                cells[i].seconds *
                ((threads->all[cells[i].track].rank == judge->rank) - 1.0 / judge->use->ranks.size);
    for (uint32_t i = 1; i < threads->cells.count; i++) {
        blame[i][SLOW_IMBALANCE] = excess[cells[i].site];
        excess[cells[i].site] = 0;
    }
    free(excess);
}

static struct ledger *write_ledger(struct judge *judge, double elapsed)
{
    const struct threads *threads = judge->threads;
    struct ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    double(*blame)[SLOWDOWN_IDS] = alloc_zeroed(threads->cells.count, sizeof *blame);
    *ledger = (struct ledger){threads->profile, .device_count = 1};
    double lost = 0;
    for (enum slowdown_id id = 0; id < SLOW_KERNEL; id++)
        lost += judge->seconds[id];
    if (lost >= SHARE_THAT_MATTERS * elapsed)
        visit_samples(judge, blame);
    for (uint32_t i = 1; i < threads->cells.count; i++) {
        const struct thread_cell *cell = &threads->cells.at[i];
        blame[i][SLOW_FUNCTION] =
            cell->is_work && threads->all[cell->track].rank == judge->rank ? cell->seconds : 0;
    }
    /* A paused recording states less elapsed time than it spans. */
    const double scale =
        fmin(elapsed / (lost + judge->rank_imbalance + judge->seconds[SLOW_FUNCTION]), 1);
    for (enum slowdown_id id = 0; id < SLOWDOWN_IDS; id++)
        if (judge->seconds[id] > 0)
            enter(ledger, threads, id, judge->seconds[id] * scale, blame);
    if (judge->rank_imbalance > 0) {
        blame_ranks(judge, blame);
        enter(ledger, threads, SLOW_IMBALANCE, judge->rank_imbalance * scale, blame);
    }
    free(blame);
    return ledger;
}

/* Ranks on one host share its cores, unless each is bound to one, or they ran on more than any one
 * was allowed. */
static uint32_t count_cores(const struct profile *profile, double cores_running)
{
    const char **hosts = alloc_zeroed(profile->runs.count, sizeof *hosts);
    struct number_map most = {0};
    uint32_t shared = 0;
    uint32_t apart = 0;
    uint32_t host_count = 0;
    for (uint32_t i = 0; i < profile->facts.count; i++)
        if (string_equal(profile->facts.at[i].name, "Host"))
            hosts[profile->facts.at[i].run] = profile->facts.at[i].value;
    for (uint32_t i = 1; i < profile->runs.count; i++) {
        uint32_t *known = number_map_slot(&most, (uintptr_t)hosts[i]);
        const uint32_t count = profile->runs.at[i].cpu_count;
        host_count += count && !*known;
        shared += MAX(count, *known) - *known;
        *known = MAX(count, *known);
        apart += count;
    }
    number_map_free(&most);
    free(hosts);
    return shared == host_count || cores_running > CROWDED_STRETCH * shared ? apart : shared;
}

void cpu_use_count(struct cpu_use *use, const struct profile *profile, const double *totals,
                   double elapsed)
{
    const double all =
        use->is_estimated ? use->cpu_time : totals_get(profile, totals, METRIC_CPU_TIME);
    const double idle = use->is_estimated ? use->spin_time : busy_cores_lost_time(profile, totals);
    use->cores_used = elapsed > 0 ? (all - fmin(idle, all)) / elapsed : NAN;
    use->core_count = count_cores(profile, all / elapsed);
}

struct ledger *thread_ledger_new(struct profile *profile, struct time_range range, double elapsed,
                                 struct cpu_use *use)
{
    struct threads threads = {0};
    struct ledger *ledger = NULL;
    if (elapsed > 0 && threads_gather(&threads, profile, range)) {
        struct judge judge = {&threads, use,
                              .is_member = alloc_zeroed(profile->tracks.count, sizeof(bool))};
        use->is_estimated = threads.cpu_metric != METRIC_CPU_TIME;
        for (uint32_t i = 1; i < profile->tracks.count; i++) {
            use->cpu_time += threads.all[i].cpu;
            use->spin_time += threads.all[i].cpu - threads.all[i].work;
        }
        choose_rank(&judge);
        const struct run *run = &profile->runs.at[profile->tracks.at[judge.rank].run];
        find_team(&judge, run->cpu_count);
        use->sees_kernel = threads.sees_kernel;
        fill_slices(&judge, run);
        judge_slices(&judge);
        ledger = write_ledger(&judge, elapsed);
        free(judge.ready_since);
        free(judge.slices);
        free(judge.is_member);
    }
    threads_free(&threads);
    return ledger;
}
