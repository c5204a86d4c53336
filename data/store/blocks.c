#include "data/store/blocks.h"

#include <math.h>

enum {
    FIELD_LIMIT = 16,
    NUMBER_SIZE_LIMIT = 10,
    PLAIN_SIZE_LIMIT = BLOCK_ROWS * FIELD_LIMIT * NUMBER_SIZE_LIMIT,
    COMPRESSION_LEVEL = 3,
};

static bool is_fit_real(const struct field *field, uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return isfinite(real) || (field->may_be_absent && isnan(real));
}

/* Similar reals differ in their first bytes and round ones end in zeroes, hence the swap. */
static uint64_t difference(const struct field *field, uint64_t value, uint64_t before)
{
    if (field->kind == FIELD_REAL)
        return __builtin_bswap64(value ^ before);
    const uint64_t step = value - before;
    return step << 1 ^ (0 - (step >> 63));
}

static uint64_t undo_difference(const struct field *field, uint64_t stored, uint64_t before)
{
    if (field->kind == FIELD_REAL)
        return __builtin_bswap64(stored) ^ before;
    return before + (stored >> 1 ^ (0 - (stored & 1)));
}

static uint32_t number_of(struct block_coder *coder, const char *text)
{
    if (!text)
        return 0;
    if (!coder->strings.count)
        VEC_PUSH(&coder->strings, NULL);
    uint32_t *number = number_map_slot(&coder->numbers, (uintptr_t)text);
    if (!*number)
        *number = VEC_PUSH(&coder->strings, text);
    return *number;
}

static void start_compressor(struct block_coder *coder)
{
    coder->compressor = ZSTD_createCCtx();
    if (!coder->compressor)
        alloc_fail();
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_checksumFlag, 1);
    coder->plain = alloc_zeroed(PLAIN_SIZE_LIMIT, 1);
    coder->packed = alloc_zeroed(ZSTD_compressBound(PLAIN_SIZE_LIMIT), 1);
}

struct bytes block_encode(struct block_coder *coder, const struct table_layout *layout,
                          const char *rows, uint32_t count)
{
    if (!coder->compressor)
        start_compressor(coder);
    uint8_t *next = coder->plain;
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        uint64_t before = 0;
        for (uint32_t i = 0; i < count; i++) {
            const char *row = rows + i * layout->row_size;
            const uint64_t value = field_is_text(field)
                                       ? number_of(coder, field_get_text(field, row))
                                       : (uint64_t)field_get(field, row);
            uint64_t rest = difference(field, value, before);
            for (; rest >= 0x80; rest >>= 7)
                *next++ = (uint8_t)(rest | 0x80);
            *next++ = (uint8_t)rest;
            before = value;
        }
    }
    const size_t size =
        ZSTD_compress2(coder->compressor, coder->packed, ZSTD_compressBound(PLAIN_SIZE_LIMIT),
                       coder->plain, (size_t)(next - coder->plain));
    /* With room for the worst case, only memory can run out. */
    if (ZSTD_isError(size))
        alloc_fail();
    const size_t padded = MAX(size, count / ROWS_PER_BYTE);
    memset(coder->packed + size, 0, padded - size);
    return (struct bytes){(const char *)coder->packed, padded};
}

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
};

static inline bool take_number(struct cursor *cursor, uint64_t *number)
{
    if (cursor->next < cursor->end && *cursor->next < 0x80) {
        *number = *cursor->next++;
        return true;
    }
    *number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        const uint8_t byte = *cursor->next++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The field and the cursor are copies, so that writing a row is seen not to change them. */
__attribute__((always_inline)) static inline bool
decode_values(const struct block_coder *coder, const struct field field, size_t row_size,
              struct cursor *position, char *rows, uint32_t count)
{
    struct cursor cursor = *position;
    uint64_t value = 0;
    for (char *row = rows; row < rows + count * row_size; row += row_size) {
        uint64_t stored;
        if (!take_number(&cursor, &stored))
            return false;
        value = undo_difference(&field, stored, value);
        if (field_is_text(&field)) {
            if (value >= coder->strings.count)
                return false;
            field_set_text(&field, row, coder->strings.at[value]);
            continue;
        }
        if (field.kind == FIELD_REAL ? !is_fit_real(&field, value)
                                     : (int64_t)value < field.least || (int64_t)value > field.most)
            return false;
        field_set(&field, row, (int64_t)value);
    }
    *position = cursor;
    return true;
}

/* With the kind and size as constants, the loop for the commonest columns has no tests of them. */
static bool decode_column(const struct block_coder *coder, const struct field *field,
                          size_t row_size, struct cursor *position, char *rows, uint32_t count)
{
    const bool is_integer = !field_is_text(field) && field->kind != FIELD_REAL;
    struct field known = {
        .offset = field->offset, .kind = FIELD_INTEGER, .least = field->least, .most = field->most};
    if (is_integer && field->size == sizeof(uint32_t)) {
        known.size = sizeof(uint32_t);
        return decode_values(coder, known, row_size, position, rows, count);
    }
    if (is_integer && field->size == sizeof(uint64_t)) {
        known.size = sizeof(uint64_t);
        return decode_values(coder, known, row_size, position, rows, count);
    }
    return decode_values(coder, *field, row_size, position, rows, count);
}

const char *block_decode(struct block_coder *coder, const struct table_layout *layout,
                         const struct field *fields, struct bytes block, char *rows, uint32_t count)
{
    if (!coder->decompressor) {
        coder->decompressor = ZSTD_createDCtx();
        coder->plain = alloc_zeroed(PLAIN_SIZE_LIMIT, 1);
    }
    if (!coder->decompressor)
        alloc_fail();
    const size_t frame_size = ZSTD_findFrameCompressedSize(block.at, block.size);
    const size_t size = ZSTD_isError(frame_size)
                            ? frame_size
                            : ZSTD_decompressDCtx(coder->decompressor, coder->plain,
                                                  PLAIN_SIZE_LIMIT, block.at, frame_size);
    if (ZSTD_isError(size))
        return "data";
    struct cursor cursor = {coder->plain, coder->plain + size};
    for (size_t i = 0; i < layout->field_count; i++)
        if (!decode_column(coder, &fields[i], layout->row_size, &cursor, rows, count))
            return fields[i].name;
    return cursor.next == cursor.end ? NULL : "data";
}

void block_coder_free(struct block_coder *coder)
{
    VEC_FREE(&coder->strings);
    number_map_free(&coder->numbers);
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    free(coder->plain);
    free(coder->packed);
}
