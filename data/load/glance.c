#include "data/load/glance.h"

#include "data/io/database.h"
#include "data/io/json.h"
#include "data/load/readers.h"
#include "data/load/strays.h"
#include "data/readers/unitrace/files.h"

enum {
    /* All the traces of a job, mapped at once, can exceed `ulimit -v`. A small one takes little
     * more than its head would. */
    WAITS_FROM_SIZE = 16 * GLANCE_SIZE
};

/* A trace's events may follow a long header, and a log of JSON lines has many short objects. */
static bool starts_long_object(const struct input *head)
{
    struct json_stream json = json_open(head);
    if (!json_enter_object(&json))
        return false;
    bool has_member = false;
    while (json_next_member(&json))
        has_member = true;
    return has_member && json.fault;
}

/* Whether a reader might know it by more than its head. */
static bool may_become_result(const struct input *head)
{
    return name_is_a_results(head->name) || database_recognises(head) ||
           (head->is_head &&
            (starts_long_object(head) || input_mentions(head, "vtune: ", head->size)));
}

static bool is_telling_entry(const struct input *entry)
{
    static const char *const of_vtune[] = {"sqlite-db/", "/data.0/", ".vtune",
                                           "config/analysis_type.cfg", "config/collection.cfg"};
    return STRING_ANY(string_contains, entry->name, of_vtune) || may_become_result(entry) ||
           unpack_is_needed(entry) || reader_for(entry) < reader_count;
}

static enum glance_outcome judge_archive(const struct preview *preview)
{
    for (uint32_t i = 0; i < preview->files.count; i++)
        if (is_telling_entry(&preview->files.at[i]))
            return GLANCE_OPEN_IT;
    return preview->is_whole ? GLANCE_OPEN_IT : GLANCE_NO_SIGN;
}

/* What came out of an archive shares that one's limit on its unpacked size. */
static bool can_wait(const struct input *file, uint32_t reader)
{
    return reader < reader_count && readers[reader]->is_self_contained && !readers[reader]->joins &&
           !scratch_holds(file->holdings, file->origin);
}

static enum glance_outcome judge_compressed(const struct input *file, const struct input *head)
{
    const uint32_t reader = reader_for(head);
    if (can_wait(file, reader))
        return GLANCE_FOR_LATER;
    return reader < reader_count || may_become_result(head) ? GLANCE_OPEN_IT : GLANCE_NO_SIGN;
}

/* unitrace prints its tables after all of the program's own output. */
static bool ends_as_result(const struct input *file)
{
    const struct input tail = {file->name, .data = file->data + file->size - GLANCE_SIZE,
                               .size = GLANCE_SIZE};
    return input_mentions(&tail, "Kernel", tail.size) && unitrace_is_log(&tail);
}

static enum glance_outcome judge_plain(const struct input *file, const struct input *head)
{
    const uint32_t reader = reader_for(head);
    if (file->size >= WAITS_FROM_SIZE && can_wait(file, reader))
        return GLANCE_FOR_LATER;
    return reader < reader_count || may_become_result(head) || ends_as_result(file)
               ? GLANCE_OPEN_IT
               : GLANCE_NO_SIGN;
}

struct glance glance_at(const struct input *file, bool is_wanted)
{
    struct glance glance = {
        GLANCE_OPEN_IT,
        {file->name, file->origin, .is_no_link = file->is_no_link, .holdings = file->holdings}};
    struct input *head = &glance.head;
    struct preview *preview = &glance.preview;
    head->data = file->data;
    head->is_head = true;
    if (!unpack_is_needed(file)) {
        head->size = GLANCE_SIZE;
        if (file->size >= (is_wanted ? WAITS_FROM_SIZE : GLANCE_SIZE + 1))
            glance.outcome = judge_plain(file, head);
    } else if (!unpack_preview(file, GLANCE_SIZE, preview) || !preview->files.count) {
        return glance;
    } else if (preview->is_archive) {
        glance.outcome = is_wanted ? GLANCE_OPEN_IT : judge_archive(preview);
    } else {
        head->data = preview->files.at[0].data;
        head->size = preview->files.at[0].size;
        head->is_head = preview->files.at[0].is_head;
        glance.outcome = judge_compressed(file, head);
    }
    if (is_wanted && glance.outcome == GLANCE_NO_SIGN)
        glance.outcome = GLANCE_OPEN_IT;
    return glance;
}

void glance_free(struct glance *glance)
{
    VEC_FREE(&glance->preview.files);
    arena_free(&glance->preview.arena);
}
