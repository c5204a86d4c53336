/* Threads, processes and GPUs. A band (`dd_band`) is the lane that a measurement belongs to. */
#include "data/readers/vtune/result.h"

#include <inttypes.h>

struct vtune_tracks {
    sqlite3_stmt *thread;
    sqlite3_stmt *band_thread;
    sqlite3_stmt *band_tile;
    sqlite3_stmt *tile;
    int64_t only_tile; /* NO_ROW unless all the GPU's bands are of one tile */
    struct number_map threads;
    struct number_map band_threads;
    struct number_map band_devices;
};

void vtune_tracks_open(struct vtune_result *result)
{
    struct vtune_tracks *tracks = arena_alloc(&result->arena, sizeof *tracks);
    result->tracks = tracks;
    tracks->thread =
        vtune_query(result, "SELECT t.thread_id, t.name, p.rowid, p.pid, p.name FROM dd_thread t"
                            " LEFT JOIN dd_process p ON p.rowid = t.process WHERE t.rowid = ?");
    tracks->band_thread = vtune_query(result, "SELECT dd_thread FROM dd_band WHERE rowid = ?");
}

static void open_devices(struct vtune_result *result)
{
    static const char band_tiles[] = "FROM dd_band b JOIN dd_gpu_node n ON n.rowid = b.dd_gpu_node";
    struct vtune_tracks *tracks = result->tracks;
    tracks->band_tile = vtune_query(result, "SELECT n.tile %s WHERE b.rowid = ?", band_tiles);
    tracks->tile =
        vtune_query(result, "SELECT a.device_name, t.id, (SELECT count(*) FROM dd_gpu_tile"
                            " WHERE adapter = t.adapter) FROM dd_gpu_tile t"
                            " JOIN dd_gpu_adapter a ON a.rowid = t.adapter WHERE t.rowid = ?");
    sqlite3_stmt *used = vtune_query(result, "SELECT min(n.tile), max(n.tile) %s", band_tiles);
    const bool is_one = vtune_next(result, used) && vtune_row(used, 0) == vtune_row(used, 1);
    tracks->only_tile = is_one ? vtune_row(used, 0) : NO_ROW;
}

void vtune_tracks_close(struct vtune_result *result)
{
    number_map_free(&result->tracks->threads);
    number_map_free(&result->tracks->band_threads);
    number_map_free(&result->tracks->band_devices);
}

/* A process keeps its number through exec, and numbers are used again: the row tells them apart. */
static uint32_t distinct_track(struct profile *profile, struct track track, int64_t row)
{
    const uint32_t first = profile_track(profile, &track);
    if (!track.name || string_equal(profile->tracks.at[first].name, track.name))
        return first;
    track.id = (int64_t)pair_key((uint32_t)row & INT32_MAX, (uint32_t)track.id);
    return profile_track(profile, &track);
}

static uint32_t add_thread(struct vtune_result *result, int64_t row)
{
    sqlite3_stmt *found = result->tracks->thread;
    if (!vtune_find(result, found, row))
        return profile_track(result->profile, &(struct track){result->run, TRACK_THREAD, .id = -1,
                                                              .name = "Unknown thread"});
    struct track thread = {result->run, TRACK_THREAD, .id = sqlite3_column_int64(found, 0),
                           .name = database_text(found, 1)};
    if (vtune_row(found, 2) != NO_ROW) {
        struct track process = {result->run, TRACK_PROCESS, .id = sqlite3_column_int64(found, 3)};
        process.name = arena_printf(&result->arena, "%s (PID: %" PRId64 ")",
                                    string_or(database_text(found, 4), "Process"), process.id);
        thread.parent = distinct_track(result->profile, process, vtune_row(found, 2));
    }
    return distinct_track(result->profile, thread, row);
}

uint32_t vtune_thread(struct vtune_result *result, int64_t thread)
{
    uint32_t *track = number_map_slot(&result->tracks->threads, (uint64_t)thread);
    if (!*track)
        *track = add_thread(result, thread);
    return *track;
}

uint32_t vtune_band_thread(struct vtune_result *result, int64_t band)
{
    sqlite3_stmt *found = result->tracks->band_thread;
    uint32_t *track = number_map_slot(&result->tracks->band_threads, (uint64_t)band);
    if (!*track)
        *track =
            vtune_thread(result, vtune_find(result, found, band) ? vtune_row(found, 0) : NO_ROW);
    return *track;
}

static uint32_t add_device(struct vtune_result *result, int64_t tile)
{
    struct track device = {result->run, TRACK_DEVICE, .id = MAX(tile, 0)};
    sqlite3_stmt *found = result->tracks->tile;
    if (!vtune_find(result, found, tile) || !database_text(found, 0))
        device.name = tile == NO_ROW ? vtune_setting(result, "gpuAdapterName") : NULL;
    else if (sqlite3_column_int64(found, 2) > 1)
        device.name = arena_printf(&result->arena, "%s, stack %d", database_text(found, 0),
                                   sqlite3_column_int(found, 1));
    else
        device.name = database_text(found, 0);
    return profile_track(result->profile, &device);
}

uint32_t vtune_band_device(struct vtune_result *result, int64_t band)
{
    struct vtune_tracks *tracks = result->tracks;
    if (!tracks->band_devices.count)
        open_devices(result);
    uint32_t *track = number_map_slot(&tracks->band_devices, (uint64_t)band);
    if (!*track)
        *track = add_device(result, vtune_find(result, tracks->band_tile, band)
                                        ? vtune_row(tracks->band_tile, 0)
                                        : tracks->only_tile);
    return *track;
}
