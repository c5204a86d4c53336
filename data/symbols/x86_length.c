/* Capstone 4 does not know many AVX-512 instructions, nor AMX or VNNI, which are just what hot
 * loops are made of. Their lengths follow from the encoding, so a listing can go on after one. */
#include "data/symbols/binary.h"

enum {
    PREFIX_VEX2 = 0xc5,
    PREFIX_VEX3 = 0xc4,
    PREFIX_EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F3A = 3,
};

static bool has_immediate(uint8_t map, uint8_t opcode)
{
    return map == MAP_0F3A ||
           (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                              (opcode >= 0xc4 && opcode <= 0xc6)));
}

size_t x86_vector_instruction_size(struct cursor code)
{
    const size_t available = code.left;
    const uint8_t prefix = cursor_byte(&code);
    const uint8_t payload = cursor_byte(&code);
    if (prefix != PREFIX_VEX2 && prefix != PREFIX_VEX3 && prefix != PREFIX_EVEX)
        return 0;
    const uint8_t map = prefix == PREFIX_VEX2 ? MAP_0F : payload & 7;
    cursor_skip(&code, prefix == PREFIX_EVEX ? 2 : prefix == PREFIX_VEX3);
    const uint8_t opcode = cursor_byte(&code);
    const uint8_t operand = cursor_byte(&code);
    const int mode = operand >> 6;
    const int base = mode != 3 && (operand & 7) == 4 ? cursor_byte(&code) & 7 : operand & 7;
    cursor_skip(&code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    cursor_skip(&code, has_immediate(map, opcode));
    return code.has_failed ? 0 : available - code.left;
}
