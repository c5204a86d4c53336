#include "data/readers/vtune/xml.h"

#include <expat.h>

#include "model/base/text.h"

enum {
    XML_SIZE_LIMIT = 64 << 20
};

struct walk {
    struct xml_visitor visitor;
    struct text text;
};

static const char *without_prefix(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static void on_open(void *context, const char *name, const char **attributes)
{
    struct walk *walk = context;
    text_truncate(&walk->text, 0);
    if (walk->visitor.open)
        walk->visitor.open(walk->visitor.context, without_prefix(name), attributes);
}

static void on_close(void *context, const char *name)
{
    struct walk *walk = context;
    if (walk->visitor.close)
        walk->visitor.close(walk->visitor.context, without_prefix(name), text_string(&walk->text));
    text_truncate(&walk->text, 0);
}

static void on_text(void *context, const char *text, int size)
{
    text_add_bytes(&((struct walk *)context)->text, text, (size_t)size);
}

bool vtune_walk_xml(const struct input *file, struct xml_visitor visitor)
{
    if (!file || file->is_directory || file->size > XML_SIZE_LIMIT)
        return false;
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        alloc_fail();
    struct walk walk = {.visitor = visitor};
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, on_open, on_close);
    XML_SetCharacterDataHandler(parser, on_text);
    const bool is_whole =
        XML_Parse(parser, (const char *)file->data, (int)file->size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(parser);
    text_free(&walk.text);
    return is_whole;
}

const char *vtune_xml_attribute(const char **attributes, const char *name)
{
    for (; attributes[0]; attributes += 2)
        if (string_equal(without_prefix(attributes[0]), name))
            return attributes[1][0] ? attributes[1] : NULL;
    return NULL;
}
