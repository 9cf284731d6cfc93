/* The Boehm collector behind passlab's interface. It finds roots conservatively, in the stack,
 * registers and static data, so it needs neither frames nor barriers. */
#include "internal.h"

#define GC_THREADS /* only to turn parallel marking off */
#include <gc.h>
#include <gc/gc_mark.h>
#include <string.h>

static uint64_t allocated_words, collections, peak_heap_bytes;

static void on_event(GC_EventType event) {
    if (event == GC_EVENT_START) {
        peak_heap_bytes = MAX(peak_heap_bytes, GC_get_heap_size());
        passlab_begin_pause();
    } else if (event == GC_EVENT_RECLAIM_START) {
        EACH_KEEPER(keeper, forget_dead) keeper->forget_dead(PASSLAB_FULL);
    } else if (event == GC_EVENT_END) {
        collections++;
        passlab_end_pause();
    }
}

static GC_push_other_roots_proc push_stacks;

static void push_other_roots(void) {
    if (push_stacks) push_stacks();
    EACH_KEEPER(keeper, visit_roots) keeper->visit_roots(PASSLAB_FULL);
}

void passlab_visit_roots(const value *first, size_t count) {
    GC_push_all_eager((void *)first, (void *)(first + count));
}

bool passlab_is_marked(value v) {
    void *start = GC_base((void *)v);
    return !start || GC_is_marked(start);
}

/* The compiler refuses a program that can reach these, but the linker may still see its calls. */
void passlab_finish_marking(void) { __builtin_trap(); }
void passlab_enter_stack(struct passlab_stack *next) { (void)next, __builtin_trap(); }

void passlab_scan_waiting_stack(struct passlab_stack *stack, enum passlab_collection kind) {
    (void)stack, (void)kind, __builtin_trap();
}

void passlab_start_collector(void *stack_top) {
    if (passlab_options.nursery_bytes)
        passlab_fail(EXIT_USAGE, "PASSLAB_GC: this collector has no nursery");
    GC_set_markers_count(1);
    GC_set_all_interior_pointers(1);
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_INIT();
    GC_set_stackbottom(NULL, &(struct GC_stack_base){.mem_base = stack_top});
    GC_set_on_collection_event(on_event);
    push_stacks = GC_get_push_other_roots();
    GC_set_push_other_roots(push_other_roots);
    /* Start as large as passlab's own collectors do, or small programs collect all the time. */
    size_t wanted = passlab_options.heap_bytes ? passlab_options.heap_bytes : (size_t)3 << 20;
    if (passlab_options.heap_bytes) {
        if (wanted < GC_get_heap_size()) passlab_out_of_heap(0);
        GC_set_max_heap_size(wanted);
        GC_set_max_retries(1);
    }
    GC_disable(); /* the program's stack is not yet in use */
    if (wanted > GC_get_heap_size()) GC_expand_hp((wanted - GC_get_heap_size()) & -(size_t)4096);
    GC_enable();
}

void passlab_collect(enum passlab_collection kind) {
    (void)kind;
    GC_gcollect();
}

value passlab_alloc_raw(size_t words, unsigned tag) {
    static uint64_t allocations;
    if (UNLIKELY(passlab_options.stress) && ++allocations % passlab_options.stress == 0)
        GC_gcollect();
    if (UNLIKELY(words > Wosize_hd(~(header_t)0))) passlab_out_of_heap(words);
    size_t bytes = (words + 1) * sizeof(value);
    header_t *header = tag >= No_scan_tag ? GC_MALLOC_ATOMIC(bytes) : GC_MALLOC(bytes);
    if (UNLIKELY(!header)) passlab_out_of_heap(words);
    allocated_words += words + 1;
    *header = Make_header(words, tag);
    return (value)(header + 1);
}

value passlab_alloc(size_t words, unsigned tag) {
    value block = passlab_alloc_raw(words, tag);
    if (tag >= No_scan_tag) memset((void *)block, 0, words * sizeof(value));
    return block;
}

void passlab_write(value parent, size_t index, value child) { Field(parent, index) = child; }

void passlab_wrote(value parent, size_t first, size_t count) {
    (void)parent, (void)first, (void)count;
}

void passlab_wrote_field(value *field) { (void)field; }

void passlab_forget_stack(void) {
    passlab_top_frame = NULL;
    passlab_stack->foreign = NULL;
}

void passlab_add_root(value *root) { GC_add_roots(root, root + 1); }

/* It sweeps lazily, so just after a collection it knows neither. */
struct passlab_census passlab_census(void) {
    return (struct passlab_census){PASSLAB_UNCOUNTED, PASSLAB_UNCOUNTED};
}

struct passlab_counters passlab_counters(void) {
    return (struct passlab_counters){
        .full_collections = collections,
        .allocated_words = allocated_words,
        .promoted_words = PASSLAB_UNCOUNTED,
        .live_words = GC_get_memory_use() / sizeof(value),
        .heap_bytes = GC_get_heap_size(),
        .peak_heap_bytes = MAX(peak_heap_bytes, GC_get_heap_size()),
        .roots_scanned = PASSLAB_UNCOUNTED,
    };
}
