/* What results.json and code.json have in common. */
#ifndef HOTPANE_DATA_READERS_ROCPROF_JSON_PARTS_H
#define HOTPANE_DATA_READERS_ROCPROF_JSON_PARTS_H

#include "data/io/json.h"
#include "data/readers/rocprof/recording.h"

/* 0 if it is absent. */
static inline uint64_t whole_of(struct json_text text)
{
    uint64_t value = 0;
    json_uint64(text, &value);
    return value;
}

/* After a walk: a file that is cut short gets a gap, and any other fault is an error. */
bool accept_json(struct recording *recording, const struct input *input,
                 const struct json_stream *json);

#endif
