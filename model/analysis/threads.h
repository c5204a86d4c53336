/* The samples of a CPU result by thread and by site, and which threads work together. */
#ifndef HOTPANE_MODEL_ANALYSIS_THREADS_H
#define HOTPANE_MODEL_ANALYSIS_THREADS_H

#include "model/analysis/ledger.h"
#include "model/analysis/waits.h"
#include "model/profile/builder.h"
#include "model/query/scope.h"

/* A line of the user's with what it called, or else a function or library. A key: no padding. */
struct site {
    struct frame user;
    uint32_t callee; /* this and the module: the callee of `user`, or without one what ran */
    uint32_t module;
    uint32_t is_in_library;
};

/* What one thread did at one site, in one way. */
struct thread_cell {
    uint32_t site;
    uint32_t track;
    enum wait_reason kind;
    bool is_blocked;
    bool is_work;       /* else it is blocked, polls, or is in MPI */
    bool is_shared;     /* another thread does the same work */
    bool is_in_library; /* as its site is */
    double seconds;
    double doubted; /* the part whose callers are in doubt */
};

struct thread {
    uint32_t
        rank; /* the first thread of its run, or of its process where a run has several ranks */
    int64_t start; /* this and the next three: on the run's clock */
    int64_t end;
    int64_t first_work; /* in the user's code */
    int64_t last_work;
    double cpu; /* seconds, as are the rest */
    double blocked;
    double work;
    double shared_work;
    double own_waits; /* not for other threads or ranks */
    double mpi;
    bool is_openmp;
};

/* A sample, cut to the range. */
struct stretch {
    int64_t start;
    int64_t end;
    double seconds;
};

struct threads {
    struct profile *profile;
    struct time_range range;
    uint32_t wait_metric; /* none if waits were not recorded */
    uint32_t cpu_metric;
    double cpu_scale;    /* seconds for each unit of it */
    struct values usual; /* as a rule, most CPU samples share this list */
    double usual_seconds;
    uint32_t cpu_samples;
    bool sees_kernel; /* some are in it */
    VEC(struct site) sites;
    VEC(struct thread_cell) cells;
    uint32_t *cell_of;  /* by sample; none for one that does not count */
    struct thread *all; /* by track; one with no samples has no rank */
};

/* False if the samples have no times, or measure no time. Free it in either case. */
bool threads_gather(struct threads *threads, struct profile *profile, struct time_range range);
void threads_free(struct threads *threads);

__attribute__((always_inline)) static inline struct stretch
threads_stretch(const struct threads *threads, const struct sample *sample, bool is_blocked)
{
    const struct profile *profile = threads->profile;
    const struct run *run = &profile->runs.at[profile->tracks.at[sample->track].run];
    const double seconds =
        is_blocked ? profile_value(profile, sample->values, threads->wait_metric)
        : values_are_shared(sample->values, threads->usual)
            ? threads->usual_seconds
            : profile_value(profile, sample->values, threads->cpu_metric) * threads->cpu_scale;
    if (!(seconds > 0))
        return (struct stretch){0};
    const double nanoseconds = seconds * NS_PER_SECOND;
    const int64_t length = (int64_t)MIN(nanoseconds, (double)(TIME_LIMIT >> 2)) + 1;
    /* A wait has the time of its start, a sample that of its end, and a sum of waits none. */
    const int64_t end = !sample->is_timed ? run->end : sample->time + (is_blocked ? length : 0);
    const int64_t start = sample->is_timed ? end - length : run->start;
    if (!threads->range.is_set)
        return (struct stretch){start, end, seconds};
    const int64_t span = run->end - run->start;
    const int64_t from = MAX(start, run->start + MIN(threads->range.from, span));
    const int64_t to = MIN(end, run->start + MIN(threads->range.to, span));
    return (struct stretch){from, to,
                            to > from ? seconds * (double)(to - from) / (double)(end - start) : 0};
}

#endif
