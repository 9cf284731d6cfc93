/* Where a traced task is when it has stopped, and how it came to be in the kernel. */
#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

enum whereabouts { IN_PROGRAM = 'u', IN_SYSTEM_CALL = 's', IN_PAGE_FAULT = 'f', GONE = 0 };
enum { RESUME_FLAG = 1 << 16, REPEAT_PREFIX = 0xf3 };

/* A fault sets the resume flag. So does an interrupt within a repeated string instruction, whose
 * own faults therefore count as the program's time. */
static inline enum whereabouts stopped_at(pid_t task, unsigned long *address) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, task, 0, &registers)) return GONE;
    *address = registers.rip;
    if ((long long)registers.orig_rax >= 0) return IN_SYSTEM_CALL;
    if (!(registers.eflags & RESUME_FLAG)) return IN_PROGRAM;
    long code = ptrace(PTRACE_PEEKTEXT, task, registers.rip, 0);
    return (code & 0xff) == REPEAT_PREFIX ? IN_PROGRAM : IN_PAGE_FAULT;
}
