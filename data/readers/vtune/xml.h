/* VTune's XML files, one element at a time. Names lose their type prefix: "int:severity". */
#ifndef HOTPANE_DATA_READERS_VTUNE_XML_H
#define HOTPANE_DATA_READERS_VTUNE_XML_H

#include "data/io/input.h"

/* Either callback may be NULL. `text` is what an element holds after its last child. */
struct xml_visitor {
    void (*open)(void *context, const char *name, const char **attributes);
    void (*close)(void *context, const char *name, const char *text);
    void *context;
};

/* False if the file is NULL, too large or malformed; what came before the fault was visited. */
bool vtune_walk_xml(const struct input *file, struct xml_visitor visitor);
/* NULL if it is missing or empty. */
const char *vtune_xml_attribute(const char **attributes, const char *name);

#endif
