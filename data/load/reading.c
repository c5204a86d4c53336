/* Large ranks are read apart, each into a profile of its own, and those are merged in the order
 * given. Which are read so depends only on the inputs, and never on the number of threads. */
#include "data/load/reading.h"

#include "data/diagnosis/causes.h"
#include "data/diagnosis/times.h"
#include "data/load/crew.h"
#include "data/load/run_key.h"
#include "data/load/together.h"
#include "data/store/store.h"
#include "model/profile/builder.h"

enum {
    /* Some 1 ms of reading. Below it, a profile's set-up and merging cost over a tenth more. */
    APART_FROM_SIZE = 256 * 1024
};

/* A part that is read apart. */
struct piece_of_work {
    uint32_t part;
    struct load *load; /* once it is read, until it is merged */
    bool is_read;
};

struct rank_reading {
    struct load *load;
    part_list *parts;
    VEC(struct piece_of_work) pieces;
    struct agreement agreement;
    struct error first_error;
    bool has_read;
};

/* A reader that fails leaves no costs behind: half a rank would be a wrong total. */
static bool run_reader(struct load *load, const struct bundle *bundle)
{
    struct profile *profile = load->profile;
    const struct profile before = *profile;
    if (bundle->reader->read(load, bundle))
        return true;
    while (profile->series.count > before.series.count) {
        struct series *series = &profile->series.at[--profile->series.count];
        VEC_FREE(&series->points);
    }
    profile->samples.count = before.samples.count;
    profile->values.count = before.values.count;
    profile->launches.count = before.launches.count;
    profile->spans.count = before.spans.count;
    return false;
}

static void note_changes(struct profile *profile, const struct bundle *bundle)
{
    for (uint32_t i = 0; i < bundle->inputs.count; i++) {
        const struct input *input = bundle->inputs.at[i];
        if (!input->status || input_is_copied(input) ||
            !file_has_changed(input->path, input->status))
            continue;
        const uint32_t gap = gap_open(profile, CAUSE_RESULT_TRUNCATED, input->name);
        gap_set_cause(profile, gap, "The file changed while it was being read.");
        gap_set_fix(profile, gap, "Wait until it is written, and open it again.");
    }
}

/* All of it, in this load's holdings. NULL with the load's error set. */
static const struct input *take_input(struct load *load, const struct input *given)
{
    if (!given->is_head) {
        struct input *copy = arena_alloc(&load->holdings.arena, sizeof *copy);
        *copy = *given;
        copy->memory = given->holdings == &load->holdings ? given->memory : NULL;
        copy->holdings = &load->holdings;
        return copy;
    }
    struct input *input = input_map(&load->holdings, given->origin, &load->error);
    if (!input)
        return NULL;
    input->name = given->name;
    if (!input_unpack(input, load_unpacking_watcher(load), &load->error))
        return NULL;
    load_note_doubt(load, input);
    return input;
}

static bool read_bundle(struct load *load, const struct bundle *given)
{
    const uint32_t held_before = load->holdings.kept.count;
    struct bundle bundle = {given->reader};
    bool is_read = true;
    for (uint32_t i = 0; i < given->inputs.count && is_read; i++) {
        const struct input *input = take_input(load, given->inputs.at[i]);
        VEC_PUSH(&bundle.inputs, input);
        is_read = input != NULL;
    }
    is_read = is_read && run_reader(load, &bundle);
    if (is_read)
        note_changes(load->profile, &bundle);
    if (bundle.reader->is_self_contained)
        holdings_release_to(&load->holdings, held_before);
    VEC_FREE(&bundle.inputs);
    return is_read;
}

static bool merge_piece(struct load *load, struct piece_of_work *piece)
{
    struct load *own = piece->load;
    if (own->holdings.no_room)
        load->holdings.no_room = arena_string(&load->holdings.arena, own->holdings.no_room);
    load->error = own->error;
    profile_merge(load->profile, own->profile);
    profile_free(own->profile);
    piece->load = NULL;
    return piece->is_read;
}

/* `piece` is NULL unless it was read apart. */
static void add_part(struct rank_reading *reading, struct part *part, struct piece_of_work *piece)
{
    struct load *load = reading->load;
    struct profile *profile = load->profile;
    part->first_run = profile->runs.count;
    agreement_open(&reading->agreement, profile);
    const bool is_read =
        piece ? merge_piece(load, piece) : !part->failure && read_bundle(load, &part->bundle);
    if (reading->parts->count > 1)
        agreement_close(&reading->agreement, profile);
    /* One that fails keeps its place, so that the ranks after it keep their numbers. */
    if (!is_read && profile->runs.count == part->first_run)
        profile_add_run(profile, &(struct run){.name = part->name});
    part->run_count = profile->runs.count - part->first_run;
    reading->has_read |= is_read;
    if (is_read)
        return;
    const char *message = part->failure ? part->failure : load->error.message;
    if (!reading->first_error.message[0])
        error_set(&reading->first_error, "%s", message);
    gap_add_evidence(profile, gap_open(profile, CAUSE_RANK_UNREADABLE, part->name), "%s", message);
}

static bool goes_on(struct load *load)
{
    return load_progress(load, "Reading", 0, 0);
}

/* Those before `end` that are not added yet. False if the load is cancelled. */
static bool add_parts_until(struct rank_reading *reading, uint32_t end)
{
    struct load *load = reading->load;
    for (; goes_on(load) && load->parts_read < end; load->parts_read++)
        add_part(reading, &reading->parts->at[load->parts_read], NULL);
    return !load->is_cancelled;
}

static void prepare_piece(void *context, uint32_t index, const struct load_options *options)
{
    const struct rank_reading *reading = context;
    struct piece_of_work *piece = &reading->pieces.at[index];
    struct part *part = &reading->parts->at[piece->part];
    piece->load = load_new(options);
    piece->is_read = read_bundle(piece->load, &part->bundle);
    if (reading->pieces.count < reading->parts->count)
        return;
    times_check(piece->load->profile);
    part->has_checked_times = true;
    part->keys = piece->is_read ? run_keys(piece->load->profile) : NULL;
}

static bool take_piece(void *context, uint32_t index)
{
    struct rank_reading *reading = context;
    struct piece_of_work *piece = &reading->pieces.at[index];
    if (!add_parts_until(reading, piece->part))
        return false;
    add_part(reading, &reading->parts->at[reading->load->parts_read++], piece);
    return goes_on(reading->load);
}

static bool is_read_apart(const struct part *part)
{
    if (part->failure || !part->bundle.reader->is_self_contained)
        return false;
    const struct input *input = part->bundle.inputs.at[0];
    return input->is_head || input->size >= APART_FROM_SIZE;
}

static bool tell_load(void *load, const char *step, double share)
{
    (void)share;
    return load_progress(load, step, 0, 0);
}

bool read_parts(struct load *load, part_list *parts)
{
    struct rank_reading reading = {load, parts};
    for (uint32_t i = 0; i < parts->count; i++)
        if (is_read_apart(&parts->at[i]))
            VEC_PUSH(&reading.pieces, (struct piece_of_work){i});
    struct load_options options = *load->options;
    options.progress = tell_load;
    options.progress_context = load;
    load->part_count = parts->count;
    if (reading.pieces.count > 1)
        crew_run(&(struct crew_work){reading.pieces.count, prepare_piece, take_piece, &reading},
                 &options);
    const bool is_done = add_parts_until(&reading, parts->count);
    load->part_count = 0;
    for (uint32_t i = 0; i < reading.pieces.count; i++)
        if (reading.pieces.at[i].load)
            profile_free(reading.pieces.at[i].load->profile);
    VEC_FREE(&reading.pieces);
    agreement_free(&reading.agreement);
    if (is_done && !reading.has_read)
        load->error = reading.first_error;
    return is_done && reading.has_read;
}
