/* The functions with which a custom block's `deserialize` takes a reader's input, and the ways in
 * which reading stops. Nothing is read past the end of the message. */
#include <stdarg.h>
#include <stdio.h>

#include "marshal.h"

struct reader *ml_reader;

void ml_stop_reading(struct reader *reader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->message, sizeof reader->message, format, arguments);
    va_end(arguments);
    longjmp(reader->escape, 1);
}

void ml_reader_out_of_memory(struct reader *reader) {
    reader->out_of_memory = true;
    longjmp(reader->escape, 1);
}

void ml_ill_formed(struct reader *reader) {
    ml_stop_reading(reader, "%s: ill-formed message", reader->name);
}

void caml_deserialize_error(const char *message) { ml_stop_reading(ml_reader, "%s", message); }

static inline void take_numbers(void *data, size_t count, size_t bytes) {
    ml_copy_swapped(data, ml_take(ml_reader, count, bytes), count, bytes);
}

int caml_deserialize_uint_1(void) { return (uint8_t)ml_take_number(ml_reader, 1); }
int caml_deserialize_sint_1(void) { return (int8_t)ml_take_number(ml_reader, 1); }
int caml_deserialize_uint_2(void) { return (uint16_t)ml_take_number(ml_reader, 2); }
int caml_deserialize_sint_2(void) { return (int16_t)ml_take_number(ml_reader, 2); }
uint32_t caml_deserialize_uint_4(void) { return (uint32_t)ml_take_number(ml_reader, 4); }
int32_t caml_deserialize_sint_4(void) { return (int32_t)ml_take_number(ml_reader, 4); }
uint64_t caml_deserialize_uint_8(void) { return ml_take_number(ml_reader, 8); }
int64_t caml_deserialize_sint_8(void) { return (int64_t)ml_take_number(ml_reader, 8); }

float caml_deserialize_float_4(void) {
    float number;
    take_numbers(&number, 1, 4);
    return number;
}

double caml_deserialize_float_8(void) {
    double number;
    take_numbers(&number, 1, 8);
    return number;
}

void caml_deserialize_block_1(void *data, intptr_t count) {
    memcpy(data, ml_take(ml_reader, count, 1), count);
}

void caml_deserialize_block_2(void *data, intptr_t count) { take_numbers(data, count, 2); }
void caml_deserialize_block_4(void *data, intptr_t count) { take_numbers(data, count, 4); }
void caml_deserialize_block_8(void *data, intptr_t count) { take_numbers(data, count, 8); }
void caml_deserialize_block_float_8(void *data, intptr_t count) { take_numbers(data, count, 8); }
