/* The running executable, as marshalled closures refer to it. It is linked at a fixed address, so
 * its code addresses and its read-only segments are the same in every run. */
#include <elf.h>
#include <sys/auxv.h>

#include "hash.h"
#include "marshal.h"

static const Elf64_Phdr *segments(void) { return (const Elf64_Phdr *)getauxval(AT_PHDR); }

const unsigned char *ml_executable_identity(void) {
    enum { LANES = IDENTITY_BYTES / sizeof(uint32_t) };
    static uint32_t lanes[LANES];
    static bool known;
    for (size_t i = 0; !known && i < getauxval(AT_PHNUM); i++) {
        const Elf64_Phdr *segment = &segments()[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) continue;
        const uint32_t *words = (const uint32_t *)segment->p_vaddr;
        for (size_t at = 0; at < segment->p_filesz / sizeof *words; at++)
            lanes[at % LANES] = caml_hash_mix_uint32(lanes[at % LANES], words[at]);
    }
    known = true;
    return (const unsigned char *)lanes;
}

bool ml_is_code_address(uintptr_t address) {
    const Elf64_Phdr *segment = segments(), *end = segment + getauxval(AT_PHNUM);
    for (; segment < end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            address - segment->p_vaddr < segment->p_filesz)
            return true;
    return false;
}
