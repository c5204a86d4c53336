#include "model/timeline/derive.h"

#include <ctype.h>
#include <math.h>

#include "model/base/text.h"
#include "model/profile/builder.h"
#include "model/timeline/intervals.h"
#include "model/timeline/steps.h"

static enum work_kind work_kind_of(const struct task *task)
{
    /* NCCL and RCCL, oneCCL, NVSHMEM, and the all-reduce of vLLM. */
    static const char *const collectives[] = {"nccl", "rccl", "oneccl", "nvshmem",
                                              "cross_device_reduce"};
    static const char *const fills[] = {"memset", "fill"};
    if (task->kind == TASK_OTHER)
        return WORK_NONE;
    if (task->kind == TASK_TRANSFER)
        return STRING_ANY(string_mentions, task->name, fills) ? WORK_FILL : WORK_COPY;
    /* ROCm copies with kernels of its own. */
    if (string_starts_with(task->name, "__amd_rocclr_copyBuffer"))
        return WORK_COPY;
    return STRING_ANY(string_mentions, task->name, collectives) ? WORK_COLLECTIVE : WORK_KERNEL;
}

enum work_kind *work_kinds(const struct profile *profile)
{
    enum work_kind *kinds = alloc_zeroed(profile->tasks.count, sizeof *kinds);
    for (uint32_t i = 1; i < profile->tasks.count; i++)
        kinds[i] = work_kind_of(&profile->tasks.at[i]);
    return kinds;
}

static uint32_t stack_by_name(struct profile *profile, const struct span *span,
                              struct number_map *locations)
{
    const bool is_call = span->kind == SPAN_CALL || span->kind == SPAN_WAIT;
    uint32_t *location = number_map_slot(locations, (uintptr_t)span->name);
    if (!*location)
        *location = profile_frame_location(
            profile,
            (struct frame){
                profile_function(profile, &(struct function){span->name, .is_system = is_call})},
            LINE_EXACT);
    return profile_stack(profile, profile->spans.at[span->parent].stack, *location);
}

static void give_spans_stacks(struct profile *profile)
{
    struct span *spans = profile->spans.at;
    struct number_map locations = {0};
    index_list pending = {0};
    for (uint32_t i = 1; i < profile->spans.count; i++) {
        for (uint32_t at = i;
             at && !spans[at].stack && profile->tracks.at[spans[at].track].kind <= TRACK_THREAD;
             at = spans[at].parent)
            VEC_PUSH(&pending, at);
        while (pending.count) {
            struct span *span = &spans[pending.at[--pending.count]];
            span->stack = stack_by_name(profile, span, &locations);
        }
        if (spans[i].kind != SPAN_RANGE)
            continue;
        const uint32_t function = profile_stack_frame(profile, spans[i].stack).function;
        profile->functions.at[function].is_range = function != 0;
    }
    number_map_free(&locations);
    VEC_FREE(&pending);
}

/* By its name, since a version 1 pack has nothing else: "f (app.py:3)", "len (built-in)". */
static bool is_python_frame(const char *name)
{
    static const char *const starts[] = {"<", "nn.Module: "};
    const char *place = string_ends_with(name, ")") ? strrchr(name, ':') : NULL;
    return STRING_ANY(string_starts_with, name, starts) || string_ends_with(name, " (built-in)") ||
           (place && string_contains(name, " (") && isdigit((unsigned char)place[1]) &&
            string_equal(place + 1 + strspn(place + 1, "0123456789"), ")"));
}

/* None for what cannot be an operator. Stacks have a range's name without its serial numbers. */
static uint32_t operator_of_span(struct profile *profile, const struct span *span)
{
    if (span->kind == SPAN_CALL || span->kind == SPAN_WAIT || span->step_mark ||
        string_starts_with(span->name, PYTORCH_STEP_PREFIX) || is_python_frame(span->name))
        return 0;
    const struct function *function =
        &profile->functions.at[profile_stack_frame(profile, span->stack).function];
    return profile_operator(
        profile, (function->any_step ? &profile->functions.at[function->any_step] : function)->name,
        NULL);
}

/* For a run whose reader knows no operators: whatever encloses the call, such as an NVTX range. */
static void give_launches_operators(struct profile *profile)
{
    const struct span *spans = profile->spans.at;
    bool *knows = alloc_zeroed(profile->runs.count, sizeof *knows);
    struct number_map by_name = {0}; /* counted from 1 */
    for (uint32_t i = 1; profile->operators.count > 1 && i < profile->launches.count; i++)
        knows[profile->tracks.at[profile->launches.at[i].track].run] |=
            profile->launches.at[i].tensor_operator;
    for (struct launch *launch = profile->launches.at + 1;
         launch < profile->launches.at + profile->launches.count; launch++) {
        uint32_t span = knows[profile->tracks.at[launch->track].run] ? 0 : launch->call;
        for (; span && !launch->tensor_operator; span = spans[span].parent) {
            uint32_t *known = number_map_slot(&by_name, (uintptr_t)spans[span].name);
            *known = *known ? *known : operator_of_span(profile, &spans[span]) + 1;
            launch->tensor_operator = *known - 1;
        }
    }
    number_map_free(&by_name);
    free(knows);
}

/* `stack` with the mark's frame put in, after the frames that it shares with the mark's callers. */
static uint32_t stack_with_mark(struct profile *profile, uint32_t stack, uint32_t mark,
                                index_list *inner)
{
    /* A stack's parent has the lower index. */
    for (uint32_t outer = profile->stacks.at[mark].parent; stack != outer;) {
        if (stack < outer) {
            outer = profile->stacks.at[outer].parent;
        } else {
            VEC_PUSH(inner, profile->stacks.at[stack].location);
            stack = profile->stacks.at[stack].parent;
        }
    }
    stack = profile_stack(profile, stack, profile->stacks.at[mark].location);
    while (inner->count)
        stack = profile_stack(profile, stack, inner->at[--inner->count]);
    return stack;
}

/* A step owns what was launched during its mark. The mark is missing from a launch's stack if that
 * was on another thread, or in a function that runs on into the next step. */
static void put_launches_under_steps(struct profile *profile)
{
    const struct span *spans = profile->spans.at;
    bool *has_mark = alloc_zeroed(profile->stacks.count, sizeof *has_mark);
    struct number_map marked = {0};
    index_list inner = {0};
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        const struct stack stack = profile->stacks.at[i];
        has_mark[i] =
            has_mark[stack.parent] ||
            profile->functions.at[profile_frame(profile, stack.location, 0).function].any_step;
    }
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        struct launch *launch = &profile->launches.at[i];
        if (has_mark[launch->stack] || !launch->call)
            continue;
        const struct span *call = &spans[launch->call];
        const struct span *mark = &spans[profile->steps.at[profile_launch_step(profile, i)].mark];
        if (!mark->stack || call->start < mark->start ||
            profile->tracks.at[call->track].parent != profile->tracks.at[mark->track].parent)
            continue;
        uint32_t *stack = number_map_slot(&marked, pair_key(launch->stack, mark->stack));
        launch->stack = *stack =
            *stack ? *stack : stack_with_mark(profile, launch->stack, mark->stack, &inner);
    }
    VEC_FREE(&inner);
    number_map_free(&marked);
    free(has_mark);
}

struct device_work {
    struct intervals computing;
    int64_t communicated_until;
};

static struct device_work *work_of(const struct profile *profile, struct device_work *devices,
                                   uint32_t launch)
{
    return &devices[profile_launch_device(profile, launch)];
}

/* Overlapping collectives share their exposed time out, so that the launches add up to the union.
 */
static void measure_exposure(struct profile *profile, const enum work_kind *kinds, uint32_t metric)
{
    struct device_work *devices = alloc_zeroed(profile->tracks.count, sizeof *devices);
    mark_list marks = {0};
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        if (launch->is_timed && !launch->total_of &&
            !profile->runs.at[profile->tracks.at[launch->track].run].is_replayed)
            VEC_PUSH(&marks,
                     (struct mark){launch->start, launch->start + launch->duration, .row = i});
        work_of(profile, devices, i)->communicated_until = INT64_MIN;
    }
    marks_sort(&marks);
    for (const struct mark *mark = marks.at; mark < VEC_END(&marks); mark++) {
        const enum work_kind kind = kinds[profile->launches.at[mark->row].task];
        if (kind == WORK_KERNEL || kind == WORK_FILL)
            intervals_cover(&work_of(profile, devices, mark->row)->computing, mark->start,
                            mark->end);
    }
    for (const struct mark *mark = marks.at; mark < VEC_END(&marks); mark++) {
        const struct launch *launch = &profile->launches.at[mark->row];
        struct device_work *device = work_of(profile, devices, mark->row);
        if (kinds[launch->task] != WORK_COLLECTIVE ||
            !isnan(profile_value(profile, launch->values, metric)))
            continue;
        const int64_t start = MIN(MAX(mark->start, device->communicated_until), mark->end);
        const int64_t exposed =
            mark->end - start - intervals_coverage(&device->computing, start, mark->end).covered;
        profile_add_launch_value(profile, mark->row, (struct value){metric, to_seconds(exposed)});
        device->communicated_until = MAX(device->communicated_until, mark->end);
    }
    for (uint32_t i = 0; i < profile->tracks.count; i++)
        VEC_FREE(&devices[i].computing.marks);
    VEC_FREE(&marks);
    free(devices);
}

/* All of the launch's `whole` is also its `part`, unless it has that already, as from a pack. */
static void count_as_part(struct profile *profile, uint32_t launch, uint32_t part, uint32_t whole)
{
    const struct values values = profile->launches.at[launch].values;
    if (isnan(profile_value(profile, values, part)))
        profile_add_launch_value(profile, launch,
                                 (struct value){part, profile_value(profile, values, whole)});
}

static void measure_communication(struct profile *profile, const enum work_kind *kinds)
{
    static const struct metric all = {COMMUNICATION_ID,
                                      "Communication",
                                      "Time",
                                      "GPU time in collectives, waiting for other ranks included.",
                                      .unit = UNIT_SECONDS,
                                      .prominence = SHOW_HEADLINE,
                                      .is_late_column = true};
    static const struct metric exposed = {
        EXPOSED_COMMUNICATION_ID,
        "Exposed comm.",
        "Time",
        "The part of the collectives that no computing on their GPU hides.",
        .unit = UNIT_SECONDS,
        .prominence = SHOW_HEADLINE,
        .is_late_column = true};
    uint32_t metric = METRIC_NONE;
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        if (kinds[launch->task] != WORK_COLLECTIVE)
            continue;
        metric = metric ? metric : profile_metric(profile, &all);
        count_as_part(profile, i, metric, METRIC_GPU_TIME);
    }
    if (metric)
        measure_exposure(profile, kinds, profile_metric(profile, &exposed));
}

/* A ratio of sums is true only if every transfer has both of its parts. */
static void define_transfer_rate(struct profile *profile)
{
    static const struct metric rate = {"transfer_rate",
                                       "Rate",
                                       "Work",
                                       "Bytes copied or filled, over the time that it took.",
                                       .unit = UNIT_BYTES_PER_SECOND,
                                       .combine = COMBINE_RATIO,
                                       .numerator = METRIC_BYTES,
                                       .denominator = METRIC_TRANSFER_TIME,
                                       .prominence = SHOW_COLUMN,
                                       .is_late_column = true};
    bool has_transfer = false;
    for (const struct launch *launch = profile->launches.at + 1;
         launch < profile->launches.at + profile->launches.count; launch++) {
        const bool has_time = !isnan(profile_value(profile, launch->values, METRIC_TRANSFER_TIME));
        const double bytes = profile_value(profile, launch->values, METRIC_BYTES);
        if (has_time ? isnan(bytes) : bytes > 0) {
            /* A pack among the inputs may have brought it along. */
            profile->metrics.at[profile_find_metric(profile, rate.id)].prominence = SHOW_NEVER;
            return;
        }
        has_transfer |= has_time;
    }
    if (has_transfer)
        profile_metric(profile, &rate);
}

static void count_copies(struct profile *profile)
{
    static const struct metric copies = {COPIES_ID,
                                         "Copies",
                                         "Launch",
                                         "How many of `launches` are copies or fills.",
                                         .unit = UNIT_COUNT,
                                         .prominence = SHOW_COLUMN,
                                         .is_late_column = true};
    uint32_t metric = METRIC_NONE;
    for (uint32_t i = 1; i < profile->launches.count; i++) {
        const struct launch *launch = &profile->launches.at[i];
        if (profile->tasks.at[launch->task].kind != TASK_TRANSFER)
            continue;
        metric = metric ? metric : profile_metric(profile, &copies);
        count_as_part(profile, i, metric, METRIC_LAUNCHES);
    }
}

void timeline_derive(struct profile *profile)
{
    enum work_kind *kinds = work_kinds(profile);
    give_spans_stacks(profile);
    measure_communication(profile, kinds);
    define_transfer_rate(profile);
    count_copies(profile);
    steps_find(profile);
    give_launches_operators(profile);
    if (profile->steps.count > 1)
        put_launches_under_steps(profile);
    free(kinds);
}
