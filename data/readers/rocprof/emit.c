/* A recording's host calls, dispatches and copies as spans and launches. */
#include <inttypes.h>
#include <math.h>

#include "data/context/names.h"
#include "data/diagnosis/causes.h"
#include "data/readers/host_stacks.h"
#include "data/readers/rocprof/recording.h"
#include "data/readers/unmeasured.h"
#include "model/base/text.h"
#include "model/profile/builder.h"

#define BOOT_NS INT64_C(10000000000)

enum {
    COPY_QUEUE = -1,
    DISPATCHES_AT_A_TIME = 1 << 16,
};

/* The tracks of a piece of work, which the next mostly shares. */
struct lanes {
    const char *agent;
    int64_t queue_id;
    uint64_t thread_id;
    uint32_t queue;
    uint32_t thread;
};

struct emitter {
    struct recording *recording;
    struct profile *profile;
    struct number_map calls;            /* from a correlation id to a span */
    struct number_map first_dispatches; /* by queue track */
    uint32_t resources[RESOURCE_KINDS];
    uint32_t untimed;
    uint32_t unnamed_kernel;
    value_list values;
    struct lanes last;
};

uint32_t emit_kernel(struct recording *recording, const char *name, uint32_t module)
{
    struct profile *profile = recording->profile;
    const uint32_t task = profile_task(profile, &(struct task){name, TASK_KERNEL});
    if (!task || profile->tasks.at[task].function)
        return task;
    if (!module)
        module = profile_module(profile, &(struct module){"GPU code", .kind = MODULE_GPU});
    const struct function function = {name, .module = module,
                                      .is_system = string_starts_with(name, "__amd_rocclr_")};
    profile->tasks.at[task].function = profile_function(profile, &function);
    return task;
}

uint32_t emit_device(struct recording *recording, const char *agent)
{
    struct profile *profile = recording->profile;
    const char *number = agent ? agent + strcspn(agent, "0123456789") : "";
    const int64_t id = *number ? strtoll(number, NULL, 10) : -1;
    const uint32_t track =
        profile_track(profile, &(struct track){recording->run, TRACK_DEVICE, .id = id});
    if (!profile->tracks.at[track].name) {
        const char *product = recording_product(recording, agent);
        profile->tracks.at[track].name = product
                                             ? profile_printf(profile, "%s (%s)", agent, product)
                                             : profile_intern(profile, string_or(agent, "GPU"));
        profile_add_fact(profile, recording->run, "GPU", product);
    }
    return track;
}

static uint32_t thread_track(const struct emitter *emitter, uint64_t thread)
{
    const struct recording *recording = emitter->recording;
    const struct track process = {recording->run, TRACK_PROCESS, .id = (int64_t)recording->pid};
    const uint32_t parent = recording->pid ? profile_track(emitter->profile, &process) : 0;
    if (!thread && parent)
        return parent;
    return profile_track(emitter->profile,
                         &(struct track){recording->run, TRACK_THREAD, parent, (int64_t)thread});
}

static void emit_calls(struct emitter *emitter)
{
    for (uint32_t i = 0; i < emitter->recording->calls.count; i++) {
        const struct call *call = &emitter->recording->calls.at[i];
        const struct span span = {thread_track(emitter, call->thread),
                                  .kind = call->is_marker ? SPAN_RANGE : host_call_kind(call->name),
                                  call->name, call->time.start, call->time.end};
        const uint32_t index = profile_add_span(emitter->profile, &span);
        if (call->correlation)
            *number_map_slot(&emitter->calls, call->correlation) = index;
    }
}

static struct launch launch_of(struct emitter *emitter, const struct work *work, struct track queue)
{
    struct lanes *last = &emitter->last;
    if (!last->queue || last->agent != work->agent || last->queue_id != queue.id ||
        last->thread_id != work->thread) {
        queue.run = emitter->recording->run;
        queue.kind = TRACK_QUEUE;
        queue.parent = emit_device(emitter->recording, work->agent);
        *last = (struct lanes){work->agent, queue.id, work->thread,
                               profile_track(emitter->profile, &queue)};
        last->thread =
            work->thread || emitter->recording->pid ? thread_track(emitter, work->thread) : 0;
    }
    return (struct launch){.track = last->queue, .thread = last->thread};
}

static void time_launch(struct emitter *emitter, struct launch *launch, uint64_t correlation,
                        struct interval time)
{
    /* No machine launches a kernel so soon after it boots: with a later end, a start of 0 is
     * missing. */
    const bool has_start = time.start > 0 || (time.start == 0 && time.end < BOOT_NS);
    const bool is_measured = has_start && time.end > 0 && time.end >= time.start;
    emitter->untimed += !is_measured;
    launch->call = number_map_get(&emitter->calls, correlation);
    launch->is_timed = is_measured;
    launch->is_unmeasured = !is_measured;
    launch->start = time.start;
    launch->duration = is_measured ? time.end - time.start : 0;
}

static const char *size_text(struct profile *profile, const uint64_t size[3])
{
    if (!size[1])
        return size[0] ? profile_printf(profile, "%" PRIu64, size[0]) : NULL;
    return name_of_size(profile, size);
}

ORDER(by_dispatch_and_metric, struct counter_value, RISING(dispatch), RISING(metric))

/* A counter has a reading for each instance of its hardware block. Returns the next to use. */
static uint32_t add_readings(struct emitter *emitter, uint32_t dispatch, uint32_t next)
{
    const struct counter_value *readings = emitter->recording->readings.at;
    const uint32_t count = emitter->recording->readings.count;
    while (next < count && readings[next].dispatch == dispatch) {
        const uint32_t first = next;
        const enum combine combine = emitter->profile->metrics.at[readings[first].metric].combine;
        double amount = readings[next++].amount;
        for (; next < count && !by_dispatch_and_metric(&readings[first], &readings[next], NULL);
             next++)
            amount = combine == COMBINE_MAXIMUM ? MAX(amount, readings[next].amount)
                                                : amount + readings[next].amount;
        if (combine == COMBINE_MEAN)
            amount /= next - first;
        VEC_PUSH(&emitter->values, (struct value){readings[first].metric, amount});
    }
    return next;
}

static uint32_t unnamed_kernel(struct emitter *emitter)
{
    if (emitter->unnamed_kernel)
        return emitter->unnamed_kernel;
    struct profile *profile = emitter->profile;
    const uint32_t task = emit_kernel(emitter->recording, "[Unnamed kernel]", 0);
    struct function *function = &profile->functions.at[profile->tasks.at[task].function];
    const uint32_t gap = gap_open(profile, CAUSE_NOT_RECORDED, "[Unnamed kernel]");
    gap_set_cause(profile, gap,
                  "These dispatches are of a kernel that the result has no symbol for.");
    gap_set_fix(profile, gap, "Record again, and let the program exit normally.");
    gap_add_evidence(profile, gap, "%s has dispatches with no kernel name.",
                     emitter->recording->name);
    function->is_placeholder = true;
    profile_attach_gap(profile, &function->gaps, gap);
    return emitter->unnamed_kernel = task;
}

/* HIP spreads its streams over a few hardware queues. One is in order while it has only one. */
static void note_stream(struct emitter *emitter, uint32_t index, uint32_t queue)
{
    const struct dispatch *dispatches = emitter->recording->dispatch_kinds.at;
    bool *is_in_order = &emitter->profile->tracks.at[queue].is_in_order;
    uint32_t *first = number_map_slot(&emitter->first_dispatches, queue);
    *is_in_order =
        dispatches[index].has_stream &&
        (!*first || (*is_in_order && dispatches[*first].stream == dispatches[index].stream));
    *first = *first ? *first : index;
}

/* What all launches of a kind start from. */
static struct launch launch_of_kind(struct emitter *emitter, uint32_t kind)
{
    const struct dispatch *dispatch = &emitter->recording->dispatch_kinds.at[kind];
    struct launch launch =
        launch_of(emitter, &dispatch->work, (struct track){.id = (int64_t)dispatch->queue});
    note_stream(emitter, kind, launch.track);
    launch.task = dispatch->work.name
                      ? emit_kernel(emitter->recording, dispatch->work.name, dispatch->module)
                      : unnamed_kernel(emitter);
    launch.global_size = size_text(emitter->profile, dispatch->grid);
    launch.local_size = size_text(emitter->profile, dispatch->workgroup);
    return launch;
}

static bool emit_dispatches(struct emitter *emitter)
{
    struct recording *recording = emitter->recording;
    struct launch *kinds = alloc_zeroed(recording->dispatch_kinds.count, sizeof *kinds);
    for (uint32_t i = 1; i < recording->dispatch_kinds.count; i++)
        kinds[i] = launch_of_kind(emitter, i);
    VEC_SORT(&recording->readings, by_dispatch_and_metric, NULL);
    recording->first_launch = emitter->profile->launches.count;
    for (uint32_t i = 1, next_reading = 0; i < recording->dispatches.count; i++) {
        const struct kept_dispatch *dispatch = &recording->dispatches.at[i];
        if (i % DISPATCHES_AT_A_TIME == 0) {
            if (!load_progress(recording->load, "Adding dispatches", i,
                               recording->dispatches.count))
                break;
            /* Only the costs in code would look at them again. */
            if (!recording->samples.count && !recording->listing.count)
                alloc_discard(recording->dispatches.at, i * sizeof *dispatch);
        }
        struct launch launch = kinds[dispatch->kind];
        time_launch(emitter, &launch, dispatch->correlation, dispatch->time);
        const double *resources = recording->dispatch_kinds.at[dispatch->kind].resources;
        emitter->values.count = 0;
        for (size_t r = 0; r < RESOURCE_KINDS; r++)
            VEC_PUSH(&emitter->values, (struct value){emitter->resources[r], resources[r]});
        next_reading = add_readings(emitter, i, next_reading);
        profile_add_interned_launch(emitter->profile, &launch, emitter->values.at,
                                    emitter->values.count);
    }
    free(kinds);
    return !recording->load->is_cancelled;
}

static void emit_copies(struct emitter *emitter)
{
    for (uint32_t i = 0; i < emitter->recording->copies.count; i++) {
        const struct copy *copy = &emitter->recording->copies.at[i];
        struct launch launch =
            launch_of(emitter, &copy->work, (struct track){.id = COPY_QUEUE, .name = "Copies"});
        time_launch(emitter, &launch, copy->work.correlation, copy->work.time);
        launch.task =
            profile_task(emitter->profile, &(struct task){copy->work.name, TASK_TRANSFER});
        profile_add_launch(emitter->profile, &launch, &(struct value){METRIC_BYTES, copy->bytes},
                           1);
    }
}

/* Statistics repeat a trace, so they stand in only for one that is missing. Returns the kernels. */
static uint32_t emit_totals(struct recording *recording)
{
    uint32_t kernels = 0;
    for (uint32_t i = 0; i < recording->totals.count; i++) {
        const struct amd_total *total = &recording->totals.at[i];
        const bool is_kernel = total->kind == TASK_KERNEL;
        if (is_kernel ? recording->dispatches.count > 1 : recording->copies.count > 0)
            continue;
        const struct launch launch = {
            is_kernel ? emit_kernel(recording, total->name, 0)
                      : profile_task(recording->profile, &(struct task){total->name, total->kind}),
            emit_device(recording, NULL), .total_of = (uint32_t)MIN(total->calls, UINT32_MAX),
            .duration = total->duration};
        profile_add_launch(recording->profile, &launch, NULL, 0);
        kernels += is_kernel;
    }
    return kernels;
}

/* A trace that was cut between two rows looks whole, but its statistics count more. */
static void check_against_totals(struct recording *recording)
{
    uint64_t calls = 0;
    double stated = 0;
    for (uint32_t i = 0; i < recording->totals.count; i++) {
        const struct amd_total *total = &recording->totals.at[i];
        calls += total->is_certain ? MIN(total->calls, UINT32_MAX) : 0;
        stated += total->is_certain ? (double)total->duration : 0;
    }
    const uint32_t count = recording->dispatches.count - 1;
    if (!count || calls <= count)
        return;
    struct profile *profile = recording->profile;
    double traced = 0;
    for (uint32_t i = 1; i <= count; i++)
        traced += (double)profile->launches.at[recording_dispatch_launch(recording, i)].duration;
    const uint32_t gap =
        gap_skip(profile, "dispatches that only kernel_stats.csv has", calls - count,
                 stated > traced ? 1 - traced / stated : NAN,
                 "The run's statistics count more dispatches than its trace holds.");
    gap_set_fix(profile, gap,
                "Copy kernel_trace.csv again, whole, or open kernel_stats.csv alone.");
}

static void count_unused(const struct recording *recording)
{
    struct profile *profile = recording->profile;
    if (recording->unused_calls)
        gap_skip(profile, "host calls", recording->unused_calls, 0,
                 "Some host calls or ranges have no name or no start.");
    if (recording->unused_readings)
        gap_skip(profile, "counter values", recording->unused_readings, 0,
                 "Some counter values have no dispatch, no name or no number.");
    if (recording->call_totals && !recording->calls.count)
        gap_skip(profile, "statistics of host calls", recording->call_totals, 0,
                 "Host calls are read from their trace, which is not here.");
}

static void explain_no_kernels(struct recording *recording)
{
    struct profile *profile = recording->profile;
    const uint32_t gap = gap_open(profile, CAUSE_NO_GPU_WORK, recording->name);
    gap_add_evidence(profile, gap,
                     "%s has no dispatches, %" PRIu32 " copies and %" PRIu32 " host calls.",
                     recording->name, recording->copies.count, recording->calls.count);
    if (recording->has_thread_trace) {
        gap_set_cause(profile, gap,
                      "This run took a thread trace, whose data is not in this file.");
        gap_set_fix(profile, gap,
                    "Open the thread-trace folder that was written beside it: "
                    "`hotpane ui_output_agent_*_dispatch_*`.");
        return;
    }
    gap_set_cause(profile, gap,
                  "The result holds no kernel dispatch: kernels were not traced, none ran, or they "
                  "are in another file.");
    gap_set_fix(profile, gap,
                "Open the run's whole folder, or record with `rocprofv3 --kernel-trace -- APP`. "
                "Check that no kernel filter excludes them, and that workers exit normally.");
}

static void explain(struct emitter *emitter, bool has_kernels)
{
    struct recording *recording = emitter->recording;
    struct profile *profile = emitter->profile;
    const bool has_code_costs = recording->samples.count || recording->listing.count;
    if (!has_kernels && !has_code_costs)
        explain_no_kernels(recording);
    if (has_kernels && !has_code_costs) {
        const uint32_t gap = gap_open(profile, CAUSE_NO_SOURCE_COUNTERS, recording->name);
        gap_add_evidence(profile, gap, "%s has kernels, but no PC samples and no thread trace.",
                         recording->name);
        if (recording->has_thread_trace)
            gap_set_fix(profile, gap,
                        "This run took a thread trace: open the folder that holds both this file "
                        "and its ui_output_agent_* folders.");
        else
            gap_set_fix(profile, gap,
                        "Build with `hipcc -O3 -g`, and record with `" PC_SAMPLING_COMMAND
                        "` or `rocprofv3 --att -- APP`.");
        profile_attach_gap(profile, &profile->runs.at[recording->run].gaps, gap);
    }
    if (emitter->untimed) {
        const uint32_t gap = gap_open(profile, CAUSE_UNTIMED_EVENTS, recording->name);
        gap_set_cause(
            profile, gap,
            "Some dispatches or copies have no usable times: they are counted, but add no time.");
        gap_set_fix(profile, gap, "Record with `rocprofv3 --kernel-trace -- APP` for their times.");
        gap_add_evidence(profile, gap, "%" PRIu32 " have no time stamps, or end before they start.",
                         emitter->untimed);
    }
    if (recording->counters.over_limit) {
        const uint32_t gap = gap_open(profile, CAUSE_UNEXPECTED_LAYOUT, "counters");
        profile->gaps.at[gap].skipped_count += recording->counters.over_limit;
        gap_mark_harmless(profile, gap);
        gap_set_cause(profile, gap, "Only the first %d counters of a run are read.", COUNTER_LIMIT);
        gap_set_fix(profile, gap, "Record fewer counters at a time.");
        gap_add_evidence(profile, gap, "%s has more.", recording->name);
    }
}

bool recording_emit(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct emitter emitter = {recording, profile};
    const uint32_t first_span = profile->spans.count;
    const uint32_t first_launch = profile->launches.count;
    for (enum resource resource = 0; resource < RESOURCE_KINDS; resource++)
        emitter.resources[resource] = resource_metric(profile, resource);
    /* To count for each dispatch, the profiler lets only one run at a time. */
    profile->runs.at[recording->run].is_replayed = recording->readings.count > 0;

    emit_calls(&emitter);
    const bool is_done = emit_dispatches(&emitter) && emit_code_costs(recording);
    if (is_done) {
        emit_copies(&emitter);
        const uint32_t summed_kernels = emit_totals(recording);
        host_stacks_build(profile, first_span, first_launch);
        explain(&emitter, recording->dispatches.count > 1 || summed_kernels);
        unmeasured_launches_skip(profile, first_launch);
        check_against_totals(recording);
        count_unused(recording);
    }
    number_map_free(&emitter.calls);
    number_map_free(&emitter.first_dispatches);
    VEC_FREE(&emitter.values);
    return is_done;
}
