#include "data/symbols/line_program.h"

#include <dwarf.h>

bool line_program_read_encoding(struct line_program *program, struct cursor *header,
                                uint64_t version)
{
    program->instruction_size = cursor_byte(header);
    cursor_skip(header, version >= 4 ? 2 : 1); /* operations in a bundle; is_stmt */
    program->line_base = (int8_t)cursor_byte(header);
    program->line_range = cursor_byte(header);
    program->operand_counts = cursor_take(header, (uint64_t)cursor_byte(header) - 1);
    return !header->has_failed && program->line_range;
}

/* Moves the address as a special opcode does, and returns its change of line. */
static int advance(const struct line_program *program, struct line_row *row, uint8_t opcode)
{
    const size_t step = opcode - program->operand_counts.left - 1;
    row->address += step / program->line_range * program->instruction_size;
    return program->line_base + (int)(step % program->line_range);
}

static void run_standard(struct line_program *program, struct line_row *row, uint8_t opcode)
{
    struct cursor *code = &program->code;
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(code) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_leb128(code, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(code);
        break;
    case DW_LNS_const_add_pc:
        advance(program, row, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_fixed(code, 2);
        break;
    default:
        for (int i = 0; i < program->operand_counts.at[opcode - 1]; i++)
            cursor_uleb(code);
    }
}

enum line_stop line_program_run(struct line_program *program, struct line_row *row,
                                struct cursor *extended)
{
    while (program->code.left) {
        const uint8_t opcode = cursor_byte(&program->code);
        if (opcode > program->operand_counts.left) {
            row->line += (uint32_t)advance(program, row, opcode);
            return LINE_STOP_ROW;
        }
        if (opcode == DW_LNS_copy)
            return LINE_STOP_ROW;
        if (!opcode) {
            *extended = cursor_take(&program->code, cursor_uleb(&program->code));
            return LINE_STOP_EXTENDED;
        }
        run_standard(program, row, opcode);
    }
    return LINE_STOP_END;
}
