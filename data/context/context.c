#include "data/context/context.h"

#include <math.h>

#include "data/diagnosis/causes.h"
#include "model/profile/builder.h"

static void disassemble(void *context, uint32_t function)
{
    const struct load *load = context;
    const uint32_t module = load->profile->functions.at[function].module;
    if (module < load->disassemblers.count && load->disassemblers.at[module].run)
        load->disassemblers.at[module].run(load->disassemblers.at[module].context, function);
}

static void release(void *context)
{
    struct load *load = context;
    holdings_free(&load->holdings);
    VEC_FREE(&load->origins);
    VEC_FREE(&load->directories);
    VEC_FREE(&load->disassemblers);
    number_map_free(&load->kernel_tasks);
    number_map_free(&load->changed_modules);
    number_map_free(&load->source_hashes);
    free(load);
}

static void note_unread(void *context, const char *path, const char *fault)
{
    struct profile *profile = ((struct load *)context)->profile;
    const char *kind = profile_printf(profile, "file %s", path);
    const uint32_t gap = gap_skip(profile, kind, 1, NAN, "%s", fault);
    /* Several steps may ask for one file. */
    profile->gaps.at[gap].skipped_count = 1;
    profile->gaps.at[gap].evidence.count = 0;
    gap_add_evidence(profile, gap, "%s belongs to the result.", path);
    gap_set_fix(profile, gap, "Make the file readable, or copy the result again, whole.");
}

struct load *load_new(const struct load_options *options)
{
    struct load *load = alloc_zeroed(1, sizeof *load);
    *load = (struct load){profile_new(), options, {options->scratch_root}};
    load->holdings.on_unread = note_unread;
    load->holdings.context = load;
    load->profile->origin = (struct origin){load, .disassemble = disassemble, .release = release};
    return load;
}

bool load_progress(struct load *load, const char *step, uint64_t done, uint64_t total)
{
    const struct load_options *options = load->options;
    load->is_cancelled |= load->holdings.no_room != NULL;
    double share = total ? (double)done / (double)total : -1;
    if (load->part_count > 1)
        share = (load->parts_read + MAX(share, 0)) / load->part_count;
    if (!load->is_cancelled && options->progress)
        load->is_cancelled = !options->progress(options->progress_context, step, share);
    return !load->is_cancelled ||
           error_set(&load->error, "%s", string_or(load->holdings.no_room, "cancelled"));
}

static bool tell_unpacking(void *load, uint64_t done, uint64_t total)
{
    return load_progress(load, "Unpacking", done, total);
}

struct unpack_watcher load_unpacking_watcher(struct load *load)
{
    return (struct unpack_watcher){tell_unpacking, load};
}

void load_note_doubt(struct load *load, const struct input *input)
{
    if (input->is_cut_short || input->doubt)
        gap_add_evidence(load->profile,
                         gap_open(load->profile, CAUSE_RESULT_TRUNCATED, input->name), "%s",
                         string_or(input->doubt, "Unpacking stopped at damaged or missing data."));
}

void load_offer_disassembler(struct load *load, uint32_t module, struct disassembler disassembler)
{
    while (load->disassemblers.count <= module)
        VEC_PUSH(&load->disassemblers, (struct disassembler){0});
    if (!load->disassemblers.at[module].run)
        load->disassemblers.at[module] = disassembler;
}

bool load_may_disassemble(struct load *load, uint32_t function, uint32_t module, const char *path,
                          const struct stat *seen)
{
    struct profile *profile = load->profile;
    if (!seen || !file_has_changed(path, seen))
        return true;
    load->change = profile_printf(
        profile, "A file has changed since it was opened, so its assembly is not read: %s", path);
    if ((*number_map_slot(&load->changed_modules, module))++)
        return false;
    const char *stand_in = profile_intern(profile, "(not read: the file has changed)");
    for (uint32_t i = 1; i < profile->locations.count; i++) {
        struct location *location = &profile->locations.at[i];
        const uint32_t owner = profile_outer_frame(profile, i).function;
        if (location->module == module && location->has_address && !location->instruction &&
            (owner == function || !profile->functions.at[owner].is_disassembled))
            location->instruction = stand_in;
    }
    return false;
}

const char *load_change(const struct profile *profile)
{
    const struct load *load = profile->origin.context;
    return load ? load->change : NULL;
}
