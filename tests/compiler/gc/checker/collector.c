/* A collector for generated functions, behind Julia's runtime interface.
 *
 * It collects at every safepoint, poisons what it cannot reach, and never reuses memory. It also
 * checks write barriers. Each case runs in its own process and prints a digest of what it saw.
 * With the argument "idle" it never collects, which gives the digests to expect.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POISON = -1, OLD = 3, CAPACITY = 1 << 14, PATHS = 6, BRANCHES = 24 };

typedef struct object {
    struct object *fixed, *changing;
    int64_t id, *data;
} object;

struct cell {
    uintptr_t tag;
    object object;
    int64_t data;
    int marked, queued, dead;
};

struct frame {
    uintptr_t shape;
    struct frame *previous;
    object *slots[];
};

struct handler {
    jmp_buf buffer;
    struct frame *frames;
};

static struct cell heap[CAPACITY];
static struct handler handlers[16];
static struct { struct frame *frames; void *unused, *thread; } task;
static int used, depth, collecting, fuel;
static uint64_t digest, random_state;
static object **kept;
object *permanent, *mutable_root;

/* Only ever reached through derived pointers, so `mark` refuses one that gets into a root. */
object statics[4] = {{.id = 101}, {.id = 102}, {.id = 103}, {.id = 104}};
object *const table[4] = {statics + 2, statics, statics + 3, statics + 1};
object *const other_table[4] = {statics + 1, statics + 1, statics, statics + 2};

static _Noreturn void fail(const char *why) {
    printf("%s\n", why);
    exit(0);
}

static struct cell *cell_of(object *o) { return (struct cell *)((uintptr_t *)o - 1); }

static void mark(object *o) {
    if (!o) return;
    uintptr_t offset = (uintptr_t)cell_of(o) - (uintptr_t)heap;
    if (offset >= used * sizeof *heap || offset % sizeof *heap) fail("garbage in a root");
    if (cell_of(o)->dead) fail("stale root");
    if (cell_of(o)->marked++) return;
    mark(o->fixed);
    mark(o->changing);
}

static int is_young(object *o) { return o && (cell_of(o)->tag & OLD) != OLD; }

void collect(void) {
    if (!collecting) return;
    for (struct cell *c = heap; c < heap + used; c++)
        if (!c->dead && !c->queued && !is_young(&c->object) && is_young(c->object.changing))
            fail("missing write barrier");
    mark(permanent);
    mark(mutable_root);
    for (struct frame *f = task.frames; f; f = f->previous)
        for (uintptr_t slot = 0; slot < f->shape >> 2; slot++) mark(f->slots[slot]);
    for (struct cell *c = heap; c < heap + used; c++) {
        if (!c->marked) c->dead = 1, c->object.id = c->data = POISON;
        c->tag |= OLD;
        c->marked = c->queued = 0;
    }
}

void observe(int64_t id) {
    if (id == POISON) fail("use after free");
    digest = digest * 1000003 + (uint64_t)id;
}

int choose(int count) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return fuel-- > 0 ? (int)((random_state >> 33) % count) : 0;
}

void initialise(object *o) {
    o->id = cell_of(o)->data = cell_of(o) - heap;
    o->data = &cell_of(o)->data;
}

static object *fresh(object *fixed, object *changing) {
    if (used == CAPACITY) fail("out of cells");
    object *o = &heap[used++].object;
    *cell_of(o) = (struct cell){.tag = 16};
    o->fixed = fixed ? fixed : o;
    o->changing = changing ? changing : o;
    initialise(o);
    return o;
}

object *make(object *fixed, object *changing) {
    collect();
    if (fixed) observe(fixed->id);
    if (changing) observe(changing->id);
    return fresh(fixed, changing);
}

/* Collects with `root` in a frame of its own. */
static void collect_keeping(object *root) {
    struct { uintptr_t shape; struct frame *previous; object *slot; } frame = {4, task.frames, root};
    task.frames = (struct frame *)&frame;
    collect();
    task.frames = frame.previous;
}

struct tagged { object *object; char selector; };
struct mixed { object *first; int64_t number; object *second; };

struct tagged make_union(void) { return (struct tagged){make(0, 0), 1}; }

/* As Julia's callees do, these write their results after their last safepoint. */
void make_pair(object **result) {
    collect();
    result[0] = fresh(0, 0), result[1] = fresh(0, 0);
}

void make_mixed(struct mixed *result, object **roots) {
    make_pair(roots);
    *result = (struct mixed){roots[0], 7, roots[1]};
}

void read_derived(object *o) { collect(), observe(o->id); }
void read_raw(object *o) { collect(), observe(o->id); }
void read_rooting(object *o) { collect_keeping(o), observe(o->id); }

void read_buffer(object **buffer, int64_t count) {
    collect();
    for (int64_t i = 0; i < count; i++) observe(buffer[i]->id);
}

void keep_address(object **buffer) { kept = buffer; }
void read_kept(void) { read_buffer(kept, 1); }

object *j1_reader(object *f, object **arguments, int count) {
    read_buffer(arguments, count);
    observe(f->id);
    return fresh(0, 0);
}

object *ijl_invoke(object *f, object **arguments, int count, object *instance) {
    object *result = j1_reader(f, arguments, count);
    observe(instance->id);
    return result;
}

/* Overwrites its arguments and collects again, as dispatch to `apply_type` can. */
object *ijl_apply_generic(object *f, object **arguments, int count) {
    object *result = j1_reader(f, arguments, count);
    for (int i = 0; i < count; i++) arguments[i] = result;
    collect_keeping(result);
    return result;
}

void *enter_handler(void) {
    collect();
    handlers[depth].frames = task.frames;
    return handlers[depth++].buffer;
}

void leave_handler(void) { depth--, collect(); }

static _Noreturn void unwind(void) {
    task.frames = handlers[depth - 1].frames;
    _longjmp(handlers[depth - 1].buffer, 1);
}

void maybe_throw(void) {
    collect();
    if (choose(2)) unwind();
}

_Noreturn void throw(object *o) { read_derived(o), unwind(); }

void *jl_get_pgcstack(void) { return &task.frames; }
void ijl_gc_queue_root(object *o) { cell_of(o)->queued = 1; }

object *ijl_gc_small_alloc(void *thread, int pool, int size, uintptr_t tag) {
    (void)thread, (void)pool, (void)size, (void)tag;
    return make(0, 0);
}

/* The intrinsics as plain functions, for running IR whose roots were never placed. */

typedef object *callee(object *, object **, int, object *);

static object *call_with(callee *function, object *extra, object *f, va_list list) {
    object *arguments[16];
    int count = 0;
    while ((arguments[count] = va_arg(list, object *))) count++;
    return function(f, arguments, count, extra);
}

object *plain_call(callee *function, object *f, ...) {
    va_list list;
    va_start(list, f);
    return call_with(function, 0, f, list);
}

object *plain_call2(callee *function, object *extra, object *f, ...) {
    va_list list;
    va_start(list, f);
    return call_with(function, extra, f, list);
}

void *plain_pointer_from_objref(void *o) { return o; }
void *plain_gc_loaded(object *owner, void *data) { return (void)owner, data; }

extern object *(*const cases[])(void);

/* So that an uninitialised slot holds garbage. */
__attribute__((noinline)) static void dirty_the_stack(void) {
    volatile char below[1 << 14];
    for (size_t i = 0; i < sizeof below; i++) below[i] = 0x5a;
}

static void run_path(object *(*function)(void), int path) {
    used = depth = 0, fuel = BRANCHES, random_state = path, task.frames = 0;
    permanent = fresh(0, 0), mutable_root = fresh(0, 0);
    if (_setjmp(enter_handler())) return;
    dirty_the_stack();
    observe(function()->id);
    if (task.frames) fail("frame left pushed");
}

int main(int argc, char **argv) {
    collecting = argc < 2 || strcmp(argv[1], "idle");
    setvbuf(stdout, 0, _IONBF, 0);
    for (int index = 0, status; cases[index]; index++) {
        if (fork() == 0) {
            alarm(20);
            for (int path = 0; path < PATHS; path++) run_path(cases[index], path);
            printf("ok %016llx\n", (unsigned long long)digest);
            return 0;
        }
        if (wait(&status) < 0 || status) printf("crashed\n");
    }
    return 0;
}
