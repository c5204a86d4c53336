/* What the GPUs did: kernels, copies, fills and graphs. */
#include <inttypes.h>

#include "data/context/names.h"
#include "data/diagnosis/causes.h"
#include "data/readers/nsys/capture.h"
#include "data/readers/nvidia_gpu.h"

void capture_map_device(struct capture *capture, uint32_t pid, uint32_t ordinal, uint32_t gpu)
{
    *number_map_slot(&capture->gpu.ids, pair_key(pid, ordinal)) = gpu + 1;
}

static uint32_t stream_track(struct capture *capture, const struct gpu_event *work)
{
    struct profile *profile = capture->profile;
    const uint32_t pid = pid_of(work->process);
    const uint64_t id = pair_key(pid, work->stream);
    uint32_t *last = number_map_slot(&capture->gpu.streams, id);
    if (*last && number_map_get(&capture->gpu.ordinals, *last) == work->device)
        return *last;
    const uint32_t mapped = number_map_get(&capture->gpu.ids, pair_key(pid, work->device));
    const uint32_t gpu = mapped ? mapped - 1 : work->device;
    const uint32_t track =
        profile_track(profile, &(struct track){capture->run, TRACK_QUEUE,
                                               capture_gpu_track(capture, gpu), (int64_t)id});
    if (!profile->tracks.at[track].name) {
        profile->tracks.at[track].name = profile_printf(profile, "Stream %" PRIu32, work->stream);
        profile->tracks.at[track].is_in_order = work->has_stream;
        profile_add_fact(profile, capture->run, "GPU", capture_gpu_name(capture, gpu));
    }
    *number_map_slot(&capture->gpu.ordinals, track) = work->device;
    return *last = track;
}

static struct launch *add_launch(struct capture *capture, const struct gpu_event *work,
                                 uint32_t task, const struct value *values, uint32_t count)
{
    const bool is_measured = work->has_times && work->end >= work->start;
    const struct launch launch = {task,
                                  stream_track(capture, work),
                                  .is_timed = is_measured,
                                  .is_unmeasured = !is_measured,
                                  .start = work->start,
                                  .duration = work->end - work->start};
    capture->gpu.untimed += !is_measured;
    VEC_PUSH(&capture->gpu.origins,
             (struct launch_origin){pid_of(work->process), work->correlation});
    const uint32_t index = profile_add_interned_launch(capture->profile, &launch, values, count);
    return &capture->profile->launches.at[index];
}

/* Nsight Systems' own demangled names are not C++: "(int)16", "const T1 *", "<unnamed>". */
static uint32_t kernel_task(struct capture *capture, const char *mangled, const char *shown)
{
    struct profile *profile = capture->profile;
    uint32_t *task =
        number_map_slot(&capture->load->kernel_tasks, (uintptr_t)string_or(mangled, shown));
    if (*task)
        return *task;
    const char *name = mangled ? nvidia_function_name(profile, mangled) : NULL;
    if (shown && (!name || string_starts_with(name, "_Z")))
        name = nvidia_function_name(profile, shown);
    name = string_or(name, "[Unnamed kernel]");
    const struct function function = {
        name, mangled,
        .module = profile_module(profile, &(struct module){"GPU code", .kind = MODULE_GPU}),
        .is_system = nvidia_is_library_kernel(name), .is_placeholder = !mangled && !shown};
    return *task = profile_task(
               profile, &(struct task){name, TASK_KERNEL, profile_function(profile, &function)});
}

static const char *size_text(struct capture *capture, const struct launch_size *size)
{
    if (!size->is_known)
        return NULL;
    uint32_t *known = bytes_map_slot(&capture->gpu.sizes, size->along, sizeof size->along);
    if (!*known)
        *known = VEC_PUSH(&capture->strings, name_of_size(capture->profile, size->along));
    return capture->strings.at[*known];
}

void capture_add_kernel(struct capture *capture, const struct kernel_event *kernel)
{
    const struct value values[] = {
        {capture->gpu.registers, kernel->registers},
        {capture->gpu.shared_memory, kernel->shared_memory},
        {capture->gpu.local_memory, kernel->local_memory},
    };
    struct launch *launch =
        add_launch(capture, &kernel->work, kernel_task(capture, kernel->mangled, kernel->shown),
                   values, COUNT_OF(values));
    launch->global_size = size_text(capture, &kernel->grid);
    launch->local_size = size_text(capture, &kernel->block);
    /* The branches of a graph run side by side, whichever stream they are listed under. */
    if (kernel->is_graph_node)
        capture->profile->tracks.at[launch->track].is_in_order = false;
    capture->gpu.kernel_count++;
}

/* Kept for later, so that rows of equal cost have one order however the kinds were mixed. */
void capture_add_command(struct capture *capture, const struct command_event *command)
{
    VEC_PUSH(&capture->gpu.commands, *command);
}

static void add_transfer(struct capture *capture, const struct command_event *transfer)
{
    /* By copyKind, as `nsys stats` names them. */
    static const char *const names[] = {
        "[CUDA memcpy]",
        "[CUDA memcpy Host-to-Device]",
        "[CUDA memcpy Device-to-Host]",
        "[CUDA memcpy Host-to-Array]",
        "[CUDA memcpy Array-to-Host]",
        "[CUDA memcpy Array-to-Array]",
        "[CUDA memcpy Array-to-Device]",
        "[CUDA memcpy Device-to-Array]",
        "[CUDA memcpy Device-to-Device]",
        "[CUDA memcpy Host-to-Host]",
        "[CUDA memcpy Peer-to-Peer]",
        "[CUDA memcpy Unified Host-to-Device]",
        "[CUDA memcpy Unified Device-to-Host]",
        "[CUDA memcpy Unified Device-to-Device]",
    };
    const char *name = transfer->kind == COMMAND_FILL
                           ? "[CUDA memset]"
                           : names[transfer->number < COUNT_OF(names) ? transfer->number : 0];
    const uint32_t task = profile_task(capture->profile, &(struct task){name, TASK_TRANSFER});
    add_launch(capture, &transfer->work, task, &(struct value){METRIC_BYTES, transfer->bytes}, 1);
    pageable_add(&capture->gpu.pageable, capture->profile, task, transfer->bytes,
                 transfer->is_pageable);
}

static void add_graph(struct capture *capture, const struct command_event *graph)
{
    struct profile *profile = capture->profile;
    const char *name = profile_printf(profile, "[CUDA graph %" PRIu64 "]", graph->number);
    const uint32_t function =
        profile_function(profile, &(struct function){name, .is_placeholder = true});
    const uint32_t task = profile_task(profile, &(struct task){name, TASK_KERNEL, function});
    add_launch(capture, &graph->work, task, NULL, 0);
    capture->gpu.kernel_count++;
    if (profile->tasks.at[task].gaps)
        return;
    const uint32_t gap = gap_open(profile, CAUSE_NOT_RECORDED, name);
    profile->gaps.at[gap].severity = SEVERITY_WARNING;
    gap_set_cause(
        profile, gap,
        "CUDA graphs were timed as a whole, so their kernels and copies are not told apart.");
    gap_set_fix(profile, gap, "Record with `nsys profile --cuda-graph-trace=node APP`.");
    gap_add_evidence(profile, gap, "%s was recorded without its nodes.", name);
    profile_attach_gap(profile, &profile->tasks.at[task].gaps, gap);
}

static uint32_t launch_metric(struct profile *profile, struct metric metric)
{
    metric.group = "Launch";
    metric.combine = COMBINE_MAXIMUM;
    return profile_metric(profile, &metric);
}

void capture_open_gpu(struct capture *capture)
{
    struct profile *profile = capture->profile;
    capture->gpu.registers = launch_metric(
        profile, (struct metric){"registers", "Registers", .meaning = "Registers of one thread."});
    capture->gpu.shared_memory = launch_metric(
        profile, (struct metric){"shared_memory", "Shared memory",
                                 .meaning = "Static and dynamic shared memory of one block.",
                                 .unit = UNIT_BYTES});
    capture->gpu.local_memory = launch_metric(
        profile,
        (struct metric){"local_memory", "Local memory",
                        .meaning = "Device memory reserved for one thread's stack and spills.",
                        .unit = UNIT_BYTES});
}

void capture_finish_gpu(struct capture *capture)
{
    struct profile *profile = capture->profile;
    const struct capture_gpu *gpu = &capture->gpu;
    for (enum command_kind kind = 0; kind < COMMAND_KINDS; kind++)
        for (uint32_t i = 0; i < gpu->commands.count; i++)
            if (gpu->commands.at[i].kind == kind)
                (kind == COMMAND_GRAPH ? add_graph : add_transfer)(capture, &gpu->commands.at[i]);
    uint32_t process = 0;
    for (uint32_t i = 0; i < gpu->origins.count; i++) {
        const struct launch_origin origin = gpu->origins.at[i];
        struct launch *launch = &profile->launches.at[capture->first_launch + i];
        launch->call = capture_call(capture, origin.pid, origin.correlation);
        if (!launch->call && (!process || profile->tracks.at[process].id != origin.pid))
            process = capture_process_track(capture, origin.pid);
        launch->thread = launch->call ? profile->spans.at[launch->call].track : process;
    }
    if (gpu->untimed) {
        const uint32_t gap = gap_open(profile, CAUSE_UNTIMED_EVENTS, capture->input->name);
        gap_add_evidence(profile, gap,
                         "%" PRIu32 " kernels or copies end before they start, or have no times.",
                         gpu->untimed);
    }
}
