#include "model/analysis/threads.h"

#include "model/profile/builder.h"
#include "model/profile/events.h"
#include "model/query/pace.h"
#include "model/query/totals.h"
#include "model/query/walk.h"
#include "model/text/lines.h"
#include "model/timeline/derive.h"

/* A thread with less than this of what the busiest does in some code only strayed into it. */
#define SHARED_WORK_SHARE 0.02

enum {
    BATCH = 32
};

/* Where a stack stands. */
struct standing {
    uint32_t site;
    uint32_t
        entry : 31; /* the number of the user's function that a library, or `main`, last called */
    uint32_t awaits_entry : 1; /* the next of the user's functions takes its place */
};

/* The same function, reached from the same entry. */
struct work {
    double all;
    double lead;     /* of one thread over all others together */
    uint32_t leader; /* the only thread that can have most of it */
};

struct gatherer {
    struct threads *threads;
    const struct profile *profile;
    const struct wait_class *classes; /* this and the next: by stack */
    struct standing *standings;
    VEC(struct work) works;
    bool has_unusual;          /* some sample that counts does not have `usual_seconds` */
    uint32_t *work_of;         /* by sample */
    struct number_map entries; /* numbers from 1, by function */
    struct number_map work_rows;
    struct bytes_map site_rows;
    struct number_map cell_rows;
    /* In place of those two maps, for the user's own work; NULL if they would outgrow the samples.
     */
    uint32_t *work_table;     /* by entry and function */
    uint32_t *cell_table;     /* by site and track */
    uint32_t spin_metrics[3]; /* all of it, on locks, and at barriers */
};

static bool is_main(const struct profile *profile, uint32_t function)
{
    static const char *const names[] = {"main", "MAIN__"};
    return STRING_ANY(string_equal, profile->functions.at[function].name, names);
}

static bool is_package(const struct module *module)
{
    return string_contains(module->path, "-packages/");
}

/* What a location makes of its caller's standing. */
struct descent {
    struct standing from;
    struct standing to;
    bool is_known;
    bool is_all_users; /* then only the entry depends on the caller */
};

static uint32_t entry_number(struct gatherer *gatherer, uint32_t function)
{
    uint32_t *number = number_map_slot(&gatherer->entries, function);
    return *number = *number ? *number : (uint32_t)gatherer->entries.count;
}

static struct descent descend(struct gatherer *gatherer, struct standing from, uint32_t location,
                              bool is_runtime)
{
    const struct profile *profile = gatherer->profile;
    const uint32_t module = profile->locations.at[location].module;
    const uint32_t count = profile->locations.at[location].frame_count;
    struct site site = gatherer->threads->sites.at[from.site];
    struct descent descent = {from, from, true, true};
    for (uint32_t depth = MAX(count, 1); depth-- > 0;) {
        struct frame frame = profile_frame(profile, location, depth);
        const struct function *function = &profile->functions.at[frame.function];
        frame.function = function->is_placeholder ? 0 : frame.function;
        const bool is_users = frame.function && !is_runtime && !frame_is_system(profile, frame);
        descent.is_all_users &= is_users && (frame.line || function->file);
        if (is_users && (frame.line || function->file ||
                         (!site.user.line && !string_equal(function->name, "_start")))) {
            site = (struct site){frame};
            if (descent.to.awaits_entry)
                descent.to =
                    (struct standing){0, entry_number(gatherer, frame.function) & INT32_MAX,
                                      is_main(profile, frame.function)};
        } else if (site.user.function
                       ? !site.is_in_library
                       : depth + 1 >= count && !is_package(&profile->modules.at[site.module])) {
            const bool stands_whole =
                !site.user.function && is_package(&profile->modules.at[module]);
            site = (struct site){site.user, stands_whole ? 0 : frame.function, module, true};
            descent.to.awaits_entry = true;
        }
    }
    uint32_t *row = bytes_map_slot(&gatherer->site_rows, &site, sizeof site);
    descent.to.site = *row = *row ? *row : VEC_PUSH(&gatherer->threads->sites, site);
    return descent;
}

static void find_sites(struct gatherer *gatherer)
{
    const struct profile *profile = gatherer->profile;
    struct descent *lasts = alloc_zeroed(profile->locations.count, sizeof *lasts);
    VEC_PUSH(&gatherer->threads->sites, (struct site){0});
    gatherer->standings[0].awaits_entry = true;
    for (uint32_t i = 1, count = profile->stacks.count; i < count; i++) {
        const struct stack ahead = profile->stacks.at[MIN(i + BATCH, count - 1)];
        __builtin_prefetch(&gatherer->standings[ahead.parent]);
        __builtin_prefetch(&lasts[ahead.location]);
        const struct stack stack = profile->stacks.at[i];
        const struct standing from = gatherer->standings[stack.parent];
        struct descent *last = &lasts[stack.location];
        if (last->is_all_users && !from.awaits_entry) {
            gatherer->standings[i] = (struct standing){last->to.site, from.entry};
            continue;
        }
        if (!last->is_known || memcmp(&last->from, &from, sizeof from) != 0)
            *last = descend(gatherer, from, stack.location, gatherer->classes[i].is_runtime);
        gatherer->standings[i] = last->to;
    }
    free(lasts);
}

ORDER(by_size, double, COMPARE(*a, *b))

/* Cycles say nothing of time, but a running thread's samples do by their usual distance. */
static double seconds_for_each(const struct profile *profile, uint32_t metric)
{
    enum {
        ENOUGH = 20,
        PLENTY = 4096
    };
    VEC(double) rates = {0};
    VEC_RESERVE(&rates, PLENTY);
    int64_t *last = alloc_zeroed(profile->tracks.count, sizeof *last);
    for (uint32_t i = 0; i < profile->samples.count && rates.count < PLENTY; i++) {
        const struct sample *sample = &profile->samples.at[i];
        const double amount = profile_value(profile, sample->values, metric);
        if (!sample->is_timed || !(amount > 0))
            continue;
        if (last[sample->track] && sample->time > last[sample->track])
            VEC_PUSH(&rates, (double)(sample->time - last[sample->track]) / NS_PER_SECOND / amount);
        last[sample->track] = sample->time;
    }
    VEC_SORT(&rates, by_size, NULL);
    /* Unless half of them agree, the threads ran too briefly to tell. */
    const double low = rates.count >= ENOUGH ? rates.at[rates.count / 8] : NAN;
    const double high = rates.count >= ENOUGH ? rates.at[rates.count * 5 / 8] : NAN;
    const double rate = high < 1.5 * low ? rates.at[rates.count * 3 / 8] : NAN;
    VEC_FREE(&rates);
    free(last);
    return rate;
}

static bool choose_metrics(struct threads *threads)
{
    const struct profile *profile = threads->profile;
    const uint32_t event = profile_event(profile);
    const char *name =
        event_common_name(threads->profile, string_or(profile->metrics.at[event].title, ""));
    threads->wait_metric = profile_find_metric(profile, WAIT_ID);
    threads->cpu_metric = METRIC_CPU_TIME;
    threads->cpu_scale = 1;
    if (profile->metrics.at[METRIC_CPU_TIME].present || event == METRIC_CPU_TIME)
        return true;
    if (event && !string_equal(name, "cycles") && !string_equal(name, "ref-cycles"))
        return false;
    threads->cpu_metric = profile->event_count ? profile->event_count : METRIC_SAMPLES;
    threads->cpu_scale = seconds_for_each(profile, threads->cpu_metric);
    return threads->cpu_scale > 0;
}

/* A stripped libgomp shows a lock as it shows a barrier, but the line that called it tells. */
static bool takes_lock(struct profile *profile, struct frame user, struct number_map *known)
{
    static const char *const words[] = {"critical", "atomic", "ordered", "_lock"};
    uint32_t *answer = number_map_slot(known, pair_key(user.file, user.line));
    const struct line line =
        !*answer && user.line ? profile_line(profile, user.file, user.line) : (struct line){0};
    for (size_t i = 0; i < COUNT_OF(words) && line.length; i++)
        *answer |= memmem(line.start, line.length, words[i], strlen(words[i])) ? 2 : 0;
    *answer |= 1;
    return *answer > 1;
}

/* The profiler's own word on spinning wins over ours. */
static inline struct thread_cell cell_for(const struct gatherer *gatherer,
                                          const struct sample *sample, bool is_blocked)
{
    const struct profile *profile = gatherer->profile;
    const uint32_t *metrics = gatherer->spin_metrics;
    const struct wait_class class = gatherer->classes[sample->stack];
    struct thread_cell cell = {gatherer->standings[sample->stack].site, sample->track, class.kind,
                               is_blocked};
    const double spin = metrics[0] ? profile_value(profile, sample->values, metrics[0]) : NAN;
    if (spin > 0 && profile_value(profile, sample->values, metrics[1]) > 0)
        cell.kind = WAIT_LOCK;
    else if (spin > 0 && profile_value(profile, sample->values, metrics[2]) > 0)
        cell.kind = WAIT_BARRIER;
    cell.is_work =
        !is_blocked && !(isnan(spin) ? class.polls : spin > 0) && !wait_is_in_mpi(cell.kind);
    return cell;
}

static bool doubts_callers(const struct profile *profile, uint32_t stack)
{
    for (uint32_t link = profile_stack_gaps(profile, stack); link;
         link = profile->gap_links.at[link].next)
        if (string_equal(profile->gaps.at[profile->gap_links.at[link].gap].id, "no-frame-pointers"))
            return true;
    return false;
}

/* Where a row is kept: in a table, or else under a key. */
struct lookup {
    uint32_t *in_table;
    uint64_t key;
};

__attribute__((always_inline)) static inline struct lookup
foresee(const struct number_map *rows, uint32_t *table, size_t place, uint64_t key)
{
    if (table)
        __builtin_prefetch(&table[place]);
    else
        number_map_prefetch(rows, key);
    return (struct lookup){table ? &table[place] : NULL, key};
}

static inline uint32_t *look_up(struct number_map *rows, struct lookup lookup)
{
    return lookup.in_table ? lookup.in_table : number_map_slot(rows, lookup.key);
}

/* Library code alone does not join processes: all of them call the C library. */
static inline struct lookup foresee_work(const struct gatherer *gatherer,
                                         const struct sample *sample)
{
    const struct profile *profile = gatherer->profile;
    const struct standing standing = gatherer->standings[sample->stack];
    const struct site *site = &gatherer->threads->sites.at[standing.site];
    const uint32_t function = site->user.function;
    if (function)
        return foresee(&gatherer->work_rows, gatherer->work_table,
                       (size_t)standing.entry * profile->functions.count + function,
                       pair_key(standing.entry, function));
    const uint32_t library[] = {site->callee, site->module,
                                profile->tracks.at[sample->track].parent};
    return foresee(&gatherer->work_rows, NULL, 0, hash_bytes(library, sizeof library));
}

static inline struct lookup foresee_cell(const struct gatherer *gatherer, struct thread_cell cell)
{
    const uint32_t way = cell.kind * 4 + cell.is_blocked * 2U + cell.is_work;
    return foresee(&gatherer->cell_rows, cell.is_work && !cell.kind ? gatherer->cell_table : NULL,
                   (size_t)cell.site * gatherer->profile->tracks.count + cell.track,
                   pair_key(cell.site, cell.track * 32 + way));
}

/* A sample on its way. It has no seconds if it does not count. */
struct sighting {
    struct thread_cell cell;
    struct lookup cell_row;
    struct lookup work_row;
    double seconds;
};

static void sight_sample(struct gatherer *gatherer, const struct sample *sample,
                         struct sighting *sighting)
{
    struct threads *threads = gatherer->threads;
    const bool is_blocked = threads->wait_metric && profile_value(gatherer->profile, sample->values,
                                                                  threads->wait_metric) > 0;
    const struct stretch stretch = threads_stretch(threads, sample, is_blocked);
    sighting->seconds =
        stretch.seconds > 0 && (sample->is_timed || is_blocked) ? stretch.seconds : 0;
    if (!(sighting->seconds > 0)) {
        *sighting = (struct sighting){0};
        return;
    }
    gatherer->has_unusual |= stretch.seconds != threads->usual_seconds;
    const struct thread_cell cell = cell_for(gatherer, sample, is_blocked);
    sighting->cell = cell;
    sighting->cell_row = foresee_cell(gatherer, cell);
    sighting->work_row = foresee_work(gatherer, sample);
    threads->cpu_samples += !is_blocked;
    threads->sees_kernel |= !is_blocked && gatherer->classes[sample->stack].is_in_kernel;
    struct thread *thread = &threads->all[sample->track];
    if (!thread->rank)
        *thread = (struct thread){sample->track, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};
    thread->start = MIN(thread->start, stretch.start);
    thread->end = MAX(thread->end, stretch.end);
    thread->is_openmp |= gatherer->classes[sample->stack].is_openmp;
    if (cell.is_work && threads->sites.at[cell.site].user.function) {
        thread->first_work = MIN(thread->first_work, stretch.start);
        thread->last_work = MAX(thread->last_work, stretch.end);
    }
}

/* Boyer and Moore's vote finds the leader with no sum for each thread. */
static void vote(struct work *work, uint32_t track, double seconds)
{
    const double lead = work->lead + (work->leader == track ? seconds : -seconds);
    *work = (struct work){work->all + seconds, fabs(lead), lead < 0 ? track : work->leader};
}

/* Gives each sample a work, and a cell for now. Each step is taken for all of the batch, so that
 * their cache misses overlap. */
static void place_batch(struct gatherer *gatherer, uint32_t first, uint32_t count)
{
    const struct sample *samples = &gatherer->profile->samples.at[first];
    uint32_t *work_of = &gatherer->work_of[first];
    struct sighting sightings[BATCH];
    const uint32_t left = gatherer->profile->samples.count - first;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t ahead = samples[MIN(i + BATCH, left - 1)].stack;
        __builtin_prefetch(&gatherer->classes[ahead]);
        __builtin_prefetch(&gatherer->standings[ahead]);
        __builtin_prefetch(
            &gatherer->threads->sites.at[gatherer->standings[samples[i].stack].site]);
    }
    for (uint32_t i = 0; i < count; i++)
        sight_sample(gatherer, &samples[i], &sightings[i]);
    for (uint32_t i = 0; i < count; i++) {
        if (!(sightings[i].seconds > 0))
            continue;
        uint32_t *row = look_up(&gatherer->cell_rows, sightings[i].cell_row);
        if (!*row) {
            sightings[i].cell.is_in_library =
                gatherer->threads->sites.at[sightings[i].cell.site].is_in_library;
            *row = VEC_PUSH(&gatherer->threads->cells, sightings[i].cell);
        }
        gatherer->threads->cell_of[first + i] = *row;
        if (!sightings[i].cell.is_work)
            continue;
        row = look_up(&gatherer->work_rows, sightings[i].work_row);
        work_of[i] = *row = *row ? *row : VEC_PUSH(&gatherer->works, (struct work){0});
        __builtin_prefetch(&gatherer->works.at[*row]);
    }
    for (uint32_t i = 0; i < count; i++)
        if (work_of[i])
            vote(&gatherer->works.at[work_of[i]], samples[i].track, sightings[i].seconds);
}

/* Of a sample that counts. Spares a pass over the samples themselves. */
static inline double seconds_of(const struct gatherer *gatherer, uint32_t sample, bool is_blocked)
{
    const struct threads *threads = gatherer->threads;
    return gatherer->has_unusual
               ? threads_stretch(threads, &gatherer->profile->samples.at[sample], is_blocked)
                     .seconds
               : threads->usual_seconds;
}

/* By work. */
static bool *find_shared_works(const struct gatherer *gatherer)
{
    const struct profile *profile = gatherer->profile;
    const struct work *works = gatherer->works.at;
    bool *is_shared = alloc_zeroed(gatherer->works.count, sizeof *is_shared);
    double *leaders_parts = alloc_zeroed(gatherer->works.count, sizeof *leaders_parts);
    /* Without a clear lead the others have more than a stray's share, so nothing need be added. */
    for (uint32_t i = 1; i < gatherer->works.count; i++)
        is_shared[i] = works[i].lead < works[i].all / 2;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const uint32_t work = gatherer->work_of[i];
        if (work && !is_shared[work] && works[work].leader == profile->samples.at[i].track)
            leaders_parts[work] += seconds_of(gatherer, i, false);
    }
    for (uint32_t i = 1; i < gatherer->works.count; i++)
        is_shared[i] = works[i].all > (1 + SHARED_WORK_SHARE) * leaders_parts[i];
    free(leaders_parts);
    return is_shared;
}

/* A cell is shared or not as its first sample is. Those that differ go to its twin. */
static void fill_cells(struct gatherer *gatherer, const bool *is_shared)
{
    struct threads *threads = gatherer->threads;
    const struct profile *profile = gatherer->profile;
    uint32_t *twins = alloc_zeroed(threads->cells.count, sizeof *twins);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        __builtin_prefetch(
            &threads->cells.at[threads->cell_of[MIN(i + BATCH, profile->samples.count - 1)]]);
        uint32_t *row = &threads->cell_of[i];
        if (!*row)
            continue;
        struct thread_cell *cell = &threads->cells.at[*row];
        if (cell->seconds > 0 && cell->is_shared != is_shared[gatherer->work_of[i]]) {
            const struct thread_cell twin = {cell->site, cell->track, cell->kind, .is_work = true,
                                             .is_in_library = cell->is_in_library};
            twins[*row] = twins[*row] ? twins[*row] : VEC_PUSH(&threads->cells, twin);
            *row = twins[*row];
            cell = &threads->cells.at[*row];
        }
        const double seconds = seconds_of(gatherer, i, cell->is_blocked);
        cell->is_shared = is_shared[gatherer->work_of[i]];
        cell->seconds += seconds;
        if (cell->is_in_library && doubts_callers(profile, profile->samples.at[i].stack))
            cell->doubted += seconds;
    }
    free(twins);
}

static void sum_threads(struct threads *threads)
{
    struct number_map lines = {0};
    for (struct thread_cell *cell = threads->cells.at + 1;
         cell < threads->cells.at + threads->cells.count; cell++) {
        struct thread *thread = &threads->all[cell->track];
        const struct site *site = &threads->sites.at[cell->site];
        if (cell->kind == WAIT_BARRIER && !site->callee &&
            takes_lock(threads->profile, site->user, &lines))
            cell->kind = WAIT_LOCK;
        *(cell->is_blocked ? &thread->blocked : &thread->cpu) += cell->seconds;
        thread->work += cell->is_work ? cell->seconds : 0;
        thread->shared_work += cell->is_shared ? cell->seconds : 0;
        if (cell->is_blocked && (cell->kind == WAIT_SLEEP || cell->kind == WAIT_INPUT))
            thread->own_waits += cell->seconds;
        if (wait_is_in_mpi(cell->kind) && (!cell->is_blocked || site->user.function))
            thread->mpi += cell->seconds;
    }
    number_map_free(&lines);
}

/* A run is a rank, unless it followed a launcher and holds several. */
static void find_ranks(struct threads *threads)
{
    const struct profile *profile = threads->profile;
    struct number_map firsts = {0};
    uint32_t *callers = alloc_zeroed(profile->runs.count, sizeof *callers);
    bool *calls_mpi = alloc_zeroed(profile->tracks.count, sizeof *calls_mpi);
    for (uint32_t i = 1; i < profile->tracks.count; i++) {
        const struct track *track = &profile->tracks.at[i];
        callers[track->run] += threads->all[i].mpi > 0 && !calls_mpi[track->parent];
        calls_mpi[track->parent] |= threads->all[i].mpi > 0;
    }
    for (uint32_t i = 1; i < profile->tracks.count; i++) {
        const struct track *track = &profile->tracks.at[i];
        if (!threads->all[i].rank)
            continue;
        uint32_t *first = number_map_slot(
            &firsts, pair_key(track->run, callers[track->run] > 1 ? track->parent : 0));
        threads->all[i].rank = *first = *first ? *first : i;
    }
    number_map_free(&firsts);
    free(calls_mpi);
    free(callers);
}

static uint32_t *open_table(size_t height, size_t width, size_t limit)
{
    return height * width <= limit ? alloc_zeroed(height * width, sizeof(uint32_t)) : NULL;
}

bool threads_gather(struct threads *threads, struct profile *profile, struct time_range range)
{
    *threads = (struct threads){profile, range};
    if (!choose_metrics(threads))
        return false;
    threads->usual = profile->samples.count ? profile->samples.at[profile->samples.count / 2].values
                                            : (struct values){0};
    threads->usual_seconds =
        profile_value(profile, threads->usual, threads->cpu_metric) * threads->cpu_scale;
    struct gatherer gatherer = {
        threads, profile, waits_borrow_classes(profile),
        alloc_zeroed(profile->stacks.count, sizeof *gatherer.standings),
        .spin_metrics = {profile_find_metric(profile, SPIN_ID),
                         profile_find_metric(profile, "spin_lock_time"),
                         profile_find_metric(profile, "spin_imbalance_time")}};
    threads->cell_of = alloc_zeroed(profile->samples.count, sizeof *threads->cell_of);
    threads->all = alloc_zeroed(profile->tracks.count, sizeof *threads->all);
    VEC_PUSH(&threads->cells, (struct thread_cell){0});
    find_sites(&gatherer);
    const uint32_t count = profile->samples.count;
    gatherer.work_table = open_table(gatherer.entries.count + 1, profile->functions.count, count);
    gatherer.cell_table = open_table(threads->sites.count, profile->tracks.count, count);
    gatherer.work_of = alloc_zeroed(count, sizeof *gatherer.work_of);
    VEC_PUSH(&gatherer.works, (struct work){0});
    for (uint32_t i = 0; i < count && pace_goes_on(profile, "Finding causes", i + 1, count);
         i += BATCH)
        place_batch(&gatherer, i, MIN(count - i, BATCH));
    bool *is_shared = find_shared_works(&gatherer);
    fill_cells(&gatherer, is_shared);
    free(is_shared);
    sum_threads(threads);
    find_ranks(threads);
    bytes_map_free(&gatherer.site_rows);
    number_map_free(&gatherer.cell_rows);
    cache_give_back(profile, gatherer.classes);
    free(gatherer.standings);
    VEC_FREE(&gatherer.works);
    free(gatherer.work_of);
    free(gatherer.work_table);
    free(gatherer.cell_table);
    number_map_free(&gatherer.entries);
    number_map_free(&gatherer.work_rows);
    return threads->cells.count > 1 &&
           (threads->cpu_samples || !profile->metrics.at[threads->cpu_metric].present ||
            range.is_set);
}

void threads_free(struct threads *threads)
{
    VEC_FREE(&threads->sites);
    VEC_FREE(&threads->cells);
    free(threads->cell_of);
    free(threads->all);
}
