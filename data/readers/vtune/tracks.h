/* Threads, processes and GPUs. A band (`dd_band`) is the lane that a measurement belongs to. */
#ifndef HOTPANE_DATA_READERS_VTUNE_TRACKS_H
#define HOTPANE_DATA_READERS_VTUNE_TRACKS_H

#include "data/readers/vtune/result.h"

void vtune_tracks_open(struct vtune_result *result);
void vtune_tracks_close(struct vtune_result *result);

/* These always give a track: a stand-in, where the result names none. */
uint32_t vtune_thread(struct vtune_result *result, int64_t thread);
uint32_t vtune_band_thread(struct vtune_result *result, int64_t band);
uint32_t vtune_band_device(struct vtune_result *result, int64_t band);

#endif
