/* Compresses generated prose and records with Zstandard, as whole frames at several levels and as
   short messages with a dictionary, and checks that each comes back. Arguments: SEED KILOBYTES. */
#include "../_shared/data.h"
#include "zstd.h"

enum { READS = 4, MESSAGE_BYTES = 2048 };

/* Slower levels take a smaller part of the input, so that none dominates. */
static const struct {
    int level, divisor;
} plan[] = {{-3, 1}, {1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {7, 2}, {9, 2}, {13, 8}, {19, 16}};

struct codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    char *packed, *unpacked;
    size_t capacity, bytes_in, bytes_out;
    uint32_t sum;
};

static size_t checked(size_t result) {
    require(!ZSTD_isError(result), ZSTD_getErrorName(result));
    return result;
}

/* Data is read more often than it is written, so each frame is decompressed several times. */
static void round_trip(struct codec *codec, const char *bytes, size_t size) {
    size_t packed =
        checked(ZSTD_compress2(codec->compressor, codec->packed, codec->capacity, bytes, size));
    memset(codec->unpacked, 0, size);
    for (int i = 0; i < READS; i++) {
        size_t unpacked = checked(
            ZSTD_decompressDCtx(codec->decompressor, codec->unpacked, size, codec->packed, packed));
        require(unpacked == size, "the size after a round trip");
    }
    require(memcmp(codec->unpacked, bytes, size) == 0, "the bytes after a round trip");
    codec->bytes_in += size;
    codec->bytes_out += packed;
    codec->sum = checksum(codec->sum, codec->packed, packed);
}

static void run(const char *name, struct text input) {
    struct codec codec = {.compressor = ZSTD_createCCtx(),
                          .decompressor = ZSTD_createDCtx(),
                          .capacity = ZSTD_compressBound(input.size)};
    require(codec.compressor && codec.decompressor, "creating contexts");
    codec.packed = allocate(codec.capacity);
    codec.unpacked = allocate(input.size);

    checked(ZSTD_CCtx_setParameter(codec.compressor, ZSTD_c_checksumFlag, 1));
    for (size_t i = 0; i < sizeof plan / sizeof *plan; i++) {
        checked(ZSTD_CCtx_setParameter(codec.compressor, ZSTD_c_compressionLevel, plan[i].level));
        round_trip(&codec, input.bytes, input.size / plan[i].divisor);
    }

    size_t dictionary = input.size / 16;
    checked(ZSTD_CCtx_setParameter(codec.compressor, ZSTD_c_compressionLevel, 3));
    checked(ZSTD_CCtx_loadDictionary(codec.compressor, input.bytes, dictionary));
    checked(ZSTD_DCtx_loadDictionary(codec.decompressor, input.bytes, dictionary));
    for (size_t at = input.size / 2; at + MESSAGE_BYTES <= input.size; at += MESSAGE_BYTES)
        round_trip(&codec, input.bytes + at, MESSAGE_BYTES);

    printf("%s: %zu bytes to %zu, checksum %08x\n", name, codec.bytes_in, codec.bytes_out,
           codec.sum);
    ZSTD_freeCCtx(codec.compressor);
    ZSTD_freeDCtx(codec.decompressor);
    free(codec.packed);
    free(codec.unpacked);
    free(input.bytes);
}

int main(int argc, char **argv) {
    require(argc == 3 && atoi(argv[2]) > 0, "reading the arguments SEED KILOBYTES");
    size_t size = (size_t)atoi(argv[2]) * 1024;
    seed_data(atoi(argv[1]));
    run("prose", make_prose(size));
    run("records", make_records(size));
    return 0;
}
