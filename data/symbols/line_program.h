/* The opcodes of a DWARF line program. The extended ones, which vendors add to, are left to the
 * caller. */
#ifndef HOTPANE_DATA_SYMBOLS_LINE_PROGRAM_H
#define HOTPANE_DATA_SYMBOLS_LINE_PROGRAM_H

#include "data/symbols/cursor.h"

struct line_program {
    struct cursor code; /* what is left to run */
    struct cursor operand_counts;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
};

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

#define LINE_SEQUENCE_START ((struct line_row){.file = 1, .line = 1})

enum line_stop {
    LINE_STOP_END,
    LINE_STOP_ROW,
    LINE_STOP_EXTENDED,
};

/* Reads a unit's header from after its length up to its directories. False if no program can be run
 * with what it says. */
bool line_program_read_encoding(struct line_program *program, struct cursor *header,
                                uint64_t version);
/* Runs until `row` is one of the table's, or up to an extended opcode: `extended` then holds that
 * opcode and its operands. */
enum line_stop line_program_run(struct line_program *program, struct line_row *row,
                                struct cursor *extended);

#endif
