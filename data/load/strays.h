/* The entries of a folder or archive that gave no result. Most are sources, programs and logs; one
 * that is named as a result is, may be a rank that is lost. */
#ifndef HOTPANE_DATA_LOAD_STRAYS_H
#define HOTPANE_DATA_LOAD_STRAYS_H

#include "data/io/input.h"
#include "data/load/foreign.h"
#include "model/base/text.h"
#include "model/profile/profile.h"

enum stray_kind {
    STRAY_OPENED,     /* no reader recognises it */
    STRAY_GLANCED,    /* only its start was read, which shows no sign of a result */
    STRAY_UNREADABLE, /* it cannot be opened */
    STRAY_LEFT_OUT,   /* a link that leads nowhere, or an entry that was not unpacked */
    STRAY_NAMELESS,   /* the same, and not even its name can be read */
    STRAY_TOO_DEEP,   /* only its name was looked at */
};

struct stray {
    enum stray_kind kind;
    const char *name;
    const char *message;       /* for all that were not opened */
    const struct input *input; /* for those that were */
    uint32_t inner_count;      /* of the strays just before it, which lie in it */
    enum foreign_kind foreign; /* these two: for one that was glanced at */
    bool is_archive;
};

/* All zeroes is none. */
struct strays {
    VEC(struct stray) list;
    struct bytes_map result_names; /* in the forms that strays are compared by */
    const char *last_result;
};

/* True of equal names too. */
bool names_differ_in_numbers(const char *a, const char *b);
/* A file or folder that is a result, or holds one. The name must outlive the strays. */
void strays_note_result(struct strays *strays, const char *name);
/* Whether only numbers set it apart from one of those, as with the ranks of a job. */
bool strays_is_named_like_result(const struct strays *strays, const char *name);
/* Adds the gaps for those that may hold cost. */
void strays_report(const struct strays *strays, struct profile *profile);
/* For a folder with no result: sets the message from the most telling one, if there is any. */
void strays_explain(const struct strays *strays, const char *name, struct error *error);
void strays_free(struct strays *strays);
/* Whether it ends as only the name of a result does. */
bool name_is_a_results(const char *name);
/* Without ".gz" or the like. */
size_t name_unpacked_length(const char *name);
/* Adds that much of it, with each number as 0: what the ranks of a job have in common. */
void name_add_without_numbers(struct text *text, const char *name);

#endif
