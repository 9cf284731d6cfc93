/* Domain, Atomic, Mutex and Condition for a program that has one domain and one thread. */
#include <errno.h>

#include "values.h"

PRIMITIVE value caml_ml_domain_id(UNUSED value unit) { return Val_long(0); }
PRIMITIVE value caml_ml_domain_index(UNUSED value unit) { return Val_long(0); }
PRIMITIVE value caml_ml_domain_cpu_relax(UNUSED value unit) { return Val_unit; }
PRIMITIVE value caml_recommended_domain_count(UNUSED value unit) { return Val_long(1); }
PRIMITIVE value caml_atomic_make_contended(value v) { return ML_BLOCK(0, v); }

/* Zero until it is a root. */
static value local_storage;

PRIMITIVE value caml_domain_dls_get(UNUSED value unit) {
    return local_storage ? local_storage : Val_unit;
}

PRIMITIVE value caml_domain_dls_set(value storage) {
    if (!local_storage) passlab_add_root(&local_storage);
    local_storage = storage;
    return Val_unit;
}

PRIMITIVE value caml_domain_dls_compare_and_set(value expected, value storage) {
    if (local_storage != expected) return Val_false;
    local_storage = storage;
    return Val_true;
}

static const struct custom_operations mutex_ops = IDENTITY_OPERATIONS("_mutex");
static const struct custom_operations condition_ops = IDENTITY_OPERATIONS("_condition");
#define Is_locked(mutex) (*(bool *)Custom_data(mutex))

static value misuse(const char *function, int error) {
    errno = error;
    return ml_sys_error(function);
}

PRIMITIVE value caml_ml_mutex_new(UNUSED value unit) {
    return ml_new_custom(&mutex_ops, sizeof(bool));
}

PRIMITIVE value caml_ml_mutex_try_lock(value mutex) {
    bool was_free = !Is_locked(mutex);
    Is_locked(mutex) = true;
    return Val_bool(was_free);
}

PRIMITIVE value caml_ml_mutex_lock(value mutex) {
    return caml_ml_mutex_try_lock(mutex) == Val_true ? Val_unit : misuse("Mutex.lock", EDEADLK);
}

PRIMITIVE value caml_ml_mutex_unlock(value mutex) {
    if (!Is_locked(mutex)) return misuse("Mutex.unlock", EPERM);
    Is_locked(mutex) = false;
    return Val_unit;
}

PRIMITIVE value caml_ml_condition_new(UNUSED value unit) {
    return ml_new_custom(&condition_ops, 0);
}

/* Nobody can be waiting. */
PRIMITIVE value caml_ml_condition_signal(UNUSED value condition) { return Val_unit; }
PRIMITIVE value caml_ml_condition_broadcast(UNUSED value condition) { return Val_unit; }

PRIMITIVE value caml_ml_condition_wait(UNUSED value condition, value mutex) {
    if (!Is_locked(mutex)) return misuse("Condition.wait", EPERM);
    passlab_fail(2, "Condition.wait would never return: the program has one thread");
}
