/* Compresses generated prose and records with Brotli at several qualities, and checks that each
   comes back, decoded both at once and as a stream. Arguments: SEED KILOBYTES. */
#include <brotli/decode.h>
#include <brotli/encode.h>

#include "../_shared/data.h"

enum { WINDOW_BITS = 20, CHUNK_BYTES = 4096 };

/* Slower qualities take a smaller part of the input, so that none dominates. */
static const struct {
    int quality, divisor;
} plan[] = {{0, 1}, {1, 1}, {2, 1}, {4, 1}, {5, 1}, {7, 2}, {11, 32}};

static void check_whole(const uint8_t *packed, size_t packed_size, const uint8_t *original,
                        size_t size) {
    uint8_t *unpacked = allocate(size);
    size_t unpacked_size = size;
    BrotliDecoderResult result =
        BrotliDecoderDecompress(packed_size, packed, &unpacked_size, unpacked);
    require(result == BROTLI_DECODER_RESULT_SUCCESS && unpacked_size == size, "decoding");
    require(memcmp(unpacked, original, size) == 0, "the bytes after a round trip");
    free(unpacked);
}

static void check_stream(const uint8_t *packed, size_t packed_size, const uint8_t *original,
                         size_t size) {
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    require(decoder != NULL, "creating a decoder");
    const uint8_t *end = packed + packed_size;
    size_t done = 0;
    while (!BrotliDecoderIsFinished(decoder)) {
        uint8_t chunk[CHUNK_BYTES], *next = chunk;
        size_t offered = end - packed < CHUNK_BYTES ? (size_t)(end - packed) : CHUNK_BYTES;
        size_t unread = offered, room = sizeof chunk;
        BrotliDecoderResult result =
            BrotliDecoderDecompressStream(decoder, &unread, &packed, &room, &next, NULL);
        size_t got = sizeof chunk - room;
        require(result != BROTLI_DECODER_RESULT_ERROR && offered + got > 0, "decoding a stream");
        require(got <= size - done && memcmp(chunk, original + done, got) == 0, "a stream's bytes");
        done += got;
    }
    require(done == size, "a stream's size");
    BrotliDecoderDestroyInstance(decoder);
}

static void run(const char *name, BrotliEncoderMode mode, struct text input) {
    const uint8_t *bytes = (const uint8_t *)input.bytes;
    size_t capacity = BrotliEncoderMaxCompressedSize(input.size), bytes_in = 0, bytes_out = 0;
    uint8_t *packed = allocate(capacity);
    uint32_t sum = 0;
    for (size_t i = 0; i < sizeof plan / sizeof *plan; i++) {
        size_t size = input.size / plan[i].divisor, packed_size = capacity;
        require(BrotliEncoderCompress(plan[i].quality, WINDOW_BITS, mode, size, bytes, &packed_size,
                                      packed),
                "encoding");
        check_whole(packed, packed_size, bytes, size);
        check_stream(packed, packed_size, bytes, size);
        bytes_in += size;
        bytes_out += packed_size;
        sum = checksum(sum, packed, packed_size);
    }
    printf("%s: %zu bytes to %zu, checksum %08x\n", name, bytes_in, bytes_out, sum);
    free(packed);
    free(input.bytes);
}

int main(int argc, char **argv) {
    require(argc == 3 && atoi(argv[2]) > 0, "reading the arguments SEED KILOBYTES");
    size_t size = (size_t)atoi(argv[2]) * 1024;
    seed_data(atoi(argv[1]));
    run("prose", BROTLI_MODE_TEXT, make_prose(size));
    run("records", BROTLI_MODE_GENERIC, make_records(size));
    return 0;
}
