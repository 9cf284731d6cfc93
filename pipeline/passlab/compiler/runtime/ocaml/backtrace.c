/* Printexc's backtraces, which are always empty: compiled code keeps no table of locations. */
#include "values.h"

static value recording = Val_false;

PRIMITIVE value caml_record_backtrace(value enabled) {
    recording = enabled;
    return Val_unit;
}

PRIMITIVE value caml_backtrace_status(UNUSED value unit) { return recording; }
PRIMITIVE value caml_ml_debug_info_status(UNUSED value unit) { return Val_long(1); }
PRIMITIVE value caml_get_exception_raw_backtrace(UNUSED value unit) { return Atom(0); }
PRIMITIVE value caml_get_current_callstack(UNUSED value depth) { return Atom(0); }
PRIMITIVE value caml_convert_raw_backtrace(UNUSED value backtrace) { return Atom(0); }
PRIMITIVE value caml_raw_backtrace_next_slot(UNUSED value slot) { return Val_none; }

PRIMITIVE value caml_restore_raw_backtrace(UNUSED value exception, UNUSED value backtrace) {
    return Val_unit;
}

PRIMITIVE value caml_raw_backtrace_slot(UNUSED value backtrace, UNUSED value index) {
    return ml_invalid_argument("Printexc.get_raw_backtrace_slot: index out of bounds");
}

PRIMITIVE value caml_convert_raw_backtrace_slot(UNUSED value slot) {
    return ml_failwith("No debug information available");
}
