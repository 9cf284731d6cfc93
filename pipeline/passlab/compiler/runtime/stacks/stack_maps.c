/* `rooting: statepoint`: walking the native stack with the records of .llvm_stackmaps.
 *
 * The walk follows frame pointers, and steps over foreign code, which may have none. Every
 * so often it replaces a return address by the return barrier; while that address is in place, the
 * caller has not run, and a minor collection stops there.
 */
#include "internal.h"
#include "native_frame.h"

#include <stdlib.h>

#define FRAMES_PER_BARRIER 64

/* Version 3 of LLVM's stack map format. */
struct map_header {
    uint8_t version, reserved[3];
    uint32_t functions, constants, records;
};
struct function {
    uint64_t address, stack_bytes, records;
};
struct location {
    uint8_t kind, reserved;
    uint16_t bytes, dwarf_register, reserved_too;
    int32_t offset;
};
struct record {
    uint64_t id;
    uint32_t offset;
    uint16_t reserved, count;
    struct location locations[];
};
enum { INDIRECT = 3, CONSTANT = 4, CONSTANT_INDEX = 5 };

extern const char passlab_stackmaps_start[] __attribute__((weak));
extern const char passlab_stackmaps_end[] __attribute__((weak));

/* Pairs of a caller's frame and the return address into it, outermost first. return_barrier.S
 * pops them. */
struct passlab_list passlab_barriers;
void passlab_return_barrier(void);

/* Records by return address, with open addressing. */
static struct site {
    uintptr_t return_address;
    const struct record *record;
} *sites;
static size_t site_mask;

static struct site *find_site(uintptr_t return_address) {
    size_t index = return_address * 0x9E3779B97F4A7C15 >> 32 & site_mask;
    while (sites[index].record && sites[index].return_address != return_address)
        index = (index + 1) & site_mask;
    return &sites[index];
}

static const void *aligned(const void *address) {
    return (const void *)(((uintptr_t)address + 7) & -(uintptr_t)8);
}

static const struct record *next_record(const struct record *record) {
    const uint16_t *live_outs = aligned(record->locations + record->count);
    return aligned(live_outs + 2 + 2 * live_outs[1]);
}

/* Returns the end of the map, where the next object file's may start. */
static const void *index_map(const struct map_header *header) {
    if (header->version != 3)
        passlab_fail(EXIT_USAGE, "cannot read stack maps of version %d", header->version);
    const struct function *functions = (const void *)(header + 1);
    const uint64_t *constants = (const void *)(functions + header->functions);
    const struct record *record = (const void *)(constants + header->constants);
    for (uint32_t i = 0; i < header->functions; i++)
        for (uint64_t j = 0; j < functions[i].records; j++, record = next_record(record)) {
            uintptr_t return_address = functions[i].address + record->offset;
            *find_site(return_address) = (struct site){return_address, record};
        }
    return record;
}

static void index_sites(void) {
    size_t most = (size_t)(passlab_stackmaps_end - passlab_stackmaps_start) / 56; /* least record */
    while (site_mask <= most + most / 2) site_mask = site_mask << 1 | 1;
    sites = calloc(site_mask + 1, sizeof *sites);
    if (!sites) passlab_out_of_heap(2 * site_mask);
    for (const char *map = aligned(passlab_stackmaps_start); map < passlab_stackmaps_end;)
        map = index_map((const void *)map);
}

static void scan_location(const struct location *where, const struct native_frame *callee) {
    if (where->kind == CONSTANT || where->kind == CONSTANT_INDEX) return;
    const void *base = stack_register(where->dwarf_register, callee);
    if (where->kind != INDIRECT || !base)
        passlab_fail(EXIT_USAGE, "a stack map has a root that is not in a stack slot");
    passlab_visit_roots((const value *)((const char *)base + where->offset),
                        where->bytes / sizeof(value));
}

/* A statepoint's locations: three constants, the "deopt" values, then base and derived pairs. */
static void scan_record(const struct record *record, const struct native_frame *callee) {
    size_t pairs = 3 + (size_t)record->locations[2].offset;
    for (size_t i = 3; i < record->count; i += i < pairs ? 1 : 2)
        scan_location(&record->locations[i], callee);
}

/* Also drops the barriers above `frame`'s, which a longjmp has passed over. */
static uintptr_t *find_barrier(const struct native_frame *frame) {
    while (passlab_barriers.items[passlab_barriers.count - 2] != (uintptr_t)frame->caller)
        passlab_barriers.count -= 2;
    return &passlab_barriers.items[passlab_barriers.count - 2];
}

static void place_barrier(struct native_frame *frame) {
    passlab_append(&passlab_barriers, (uintptr_t)frame->caller);
    passlab_append(&passlab_barriers, frame->return_address);
    frame->return_address = (uintptr_t)passlab_return_barrier;
}

void passlab_scan_stack(enum passlab_collection kind) {
    static struct passlab_list chosen;
    if (!sites) index_sites();
    const struct passlab_foreign *foreign = passlab_stack->foreign;
    struct native_frame *frame = passlab_stack->native_frame ?: __builtin_frame_address(0);
    for (size_t scanned = 0;; frame = frame->caller) {
        if (foreign && (!foreign->callback || foreign->callback == frame)) {
            frame = foreign->frame;
            foreign = foreign->previous;
        }
        if (!frame->caller) break;
        if (frame->return_address == (uintptr_t)passlab_return_barrier) {
            uintptr_t *barrier = find_barrier(frame);
            if (kind == PASSLAB_MINOR) break;
            frame->return_address = barrier[1];
            passlab_barriers.count -= 2;
        }
        const struct record *record = find_site(frame->return_address)->record;
        if (!record) continue;
        scan_record(record, frame);
        if (++scanned % FRAMES_PER_BARRIER == 0) passlab_append(&chosen, (uintptr_t)frame);
    }
    if (!frame->caller) passlab_barriers.count = 0;
    while (chosen.count) place_barrier((struct native_frame *)chosen.items[--chosen.count]);
}

void passlab_swap_scanned(struct passlab_stack *left, struct passlab_stack *next) {
    left->barriers = passlab_barriers;
    passlab_barriers = next->barriers;
}

void passlab_forget_scanned(void) { passlab_barriers.count = 0; }
