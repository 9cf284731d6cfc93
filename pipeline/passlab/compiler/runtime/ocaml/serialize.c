/* A writer's output, and the functions with which a custom block's `serialize` appends to it.
 * The output is in one piece, which moves when it grows. */
#include <stdlib.h>

#include "marshal.h"

enum { FIRST_OUTPUT_BYTES = 1000 };

struct writer *ml_writer;

void ml_stop_writing(struct writer *writer, value (*raise)(const char *), const char *message) {
    writer->raise = raise;
    writer->message = message;
    longjmp(writer->escape, 1);
}

void *ml_writer_resize(struct writer *writer, void *memory, size_t bytes) {
    memory = realloc(memory, bytes);
    if (memory == NULL) ml_stop_writing(writer, NULL, NULL);
    return memory;
}

void ml_grow_output(struct writer *writer, size_t bytes) {
    if (writer->start && !writer->output)
        ml_stop_writing(writer, ml_failwith, "Marshal.to_buffer: buffer overflow");
    size_t used = writer->next - writer->start, capacity = 2 * used + bytes + FIRST_OUTPUT_BYTES;
    writer->output = ml_writer_resize(writer, writer->output, sizeof *writer->output + capacity);
    writer->output->next = NULL;
    writer->start = writer->output->data;
    writer->next = writer->start + used;
    writer->limit = writer->start + capacity;
}

static inline void put_number(uint64_t number, size_t bytes) {
    ml_store_big_endian(ml_append(ml_writer, bytes), number, bytes);
}

static inline void put_numbers(const void *data, size_t count, size_t bytes) {
    ml_copy_swapped(ml_append(ml_writer, count * bytes), data, count, bytes);
}

void caml_serialize_int_1(int number) { put_number(number, 1); }
void caml_serialize_int_2(int number) { put_number(number, 2); }
void caml_serialize_int_4(int32_t number) { put_number(number, 4); }
void caml_serialize_int_8(int64_t number) { put_number(number, 8); }
void caml_serialize_float_4(float number) { put_numbers(&number, 1, 4); }
void caml_serialize_float_8(double number) { put_numbers(&number, 1, 8); }

void caml_serialize_block_1(void *data, intptr_t count) {
    memcpy(ml_append(ml_writer, count), data, count);
}

void caml_serialize_block_2(void *data, intptr_t count) { put_numbers(data, count, 2); }
void caml_serialize_block_4(void *data, intptr_t count) { put_numbers(data, count, 4); }
void caml_serialize_block_8(void *data, intptr_t count) { put_numbers(data, count, 8); }
void caml_serialize_block_float_8(void *data, intptr_t count) { put_numbers(data, count, 8); }
