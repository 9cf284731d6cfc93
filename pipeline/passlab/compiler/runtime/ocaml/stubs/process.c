/* What stubs, and Unix's among them, expect of a runtime with one thread and no signal handlers. */
#include "../values.h"

void caml_enter_blocking_section(void) {}
void caml_enter_blocking_section_no_pending(void) {}
void caml_leave_blocking_section(void) {}
void caml_process_pending_actions(void) {}
value caml_process_pending_actions_exn(void) { return Val_unit; }
int caml_check_pending_actions(void) { return false; }
uintptr_t caml_pending_signals[2];

const char *caml_strerror(int number, UNUSED char *buffer, UNUSED size_t bytes) {
    return strerror(number);
}

/* Unix.fork tells the debugger, the event log and other domains, of which there are none. */
static void nothing(void) {}
void (*caml_atfork_hook)(void) = nothing;
int caml_debugger_in_use, caml_debugger_fork_mode;
bool caml_domain_is_multicore(void) { return false; }
void caml_debugger_cleanup_fork(void) {}
void caml_runtime_events_post_fork(void) {}
void caml_ev_lifecycle(UNUSED int event, UNUSED int64_t data) {}
