/* Obj, and what compiled code needs for lazy values, recursive values, objects and constants.
 * A header's colour belongs to the collector: only the tag byte is ever rewritten here. */

#include "values.h"

enum { INT_TAG = 1000, UNALIGNED_TAG = 1002 };

PRIMITIVE value caml_obj_tag(value v) {
    if (Is_long(v)) return Val_long(INT_TAG);
    return Val_long(v % sizeof(value) ? UNALIGNED_TAG : Tag_val(v));
}

static value block_of_units(size_t size, unsigned tag) {
    if (size == 0) return Atom(tag);
    if (size > Max_allocated_words) return ml_raise(Exception(Out_of_memory));
    value block = passlab_alloc_raw(size, tag);
    for (size_t i = 0; i < size; i++) Field(block, i) = Val_unit;
    return block;
}

PRIMITIVE value caml_obj_block(value tag_number, value word_count) {
    unsigned tag = Long_val(tag_number) & 0xFF;
    size_t size = Long_val(word_count);
    if (tag == Custom_tag || (tag == Closure_tag && size < 2) || (tag == String_tag && size == 0))
        return ml_invalid_argument("Obj.new_block");
    value block = block_of_units(size, tag);
    if (block == RAISED) return RAISED;
    if (tag == Closure_tag) Field(block, 1) = Val_long(2); /* no arity; values start at field 2 */
    if (tag == String_tag) Field(block, size - 1) = 0;
    return block;
}

PRIMITIVE value caml_obj_with_tag(value tag, value block) {
    if (Wosize_val(block) == 0) return Atom(Long_val(tag) & 0xFF);
    return ml_block(Long_val(tag) & 0xFF, Wosize_val(block), &Field(block, 0));
}

PRIMITIVE value caml_obj_dup(value v) {
    if (Is_long(v)) return v;
    size_t offset = Tag_val(v) == Infix_tag ? Infix_offset_val(v) : 0;
    /* A static set captures nothing, and the inner headers of a copy would hide it from barriers. */
    if (offset && (Hd_val(v) & PASSLAB_COLOUR) == PASSLAB_STATIC) return v;
    return caml_obj_with_tag(Val_long(Tag_val(v - offset)), v - offset) + offset;
}

PRIMITIVE value caml_obj_raw_field(value block, value index) {
    return ml_box_integer(&caml_nativeint_ops, Field(block, Long_val(index)));
}

PRIMITIVE value caml_obj_set_raw_field(value block, value index, value bits) {
    Field(block, Long_val(index)) = Boxed_integer(bits);
    return Val_unit;
}

PRIMITIVE value caml_obj_add_offset(value v, value offset) { return v + Boxed_integer(offset); }

/* Lazy values. */

PRIMITIVE value caml_lazy_make_forward(value v) { return ML_BLOCK(Forward_tag, v); }

/* Zero if the caller may now run the suspension. */
PRIMITIVE value caml_lazy_update_to_forcing(value v) {
    if (Is_long(v) || Tag_val(v) != Lazy_tag) return Val_long(1);
    Tag_val(v) = Forcing_tag;
    return Val_long(0);
}

PRIMITIVE value caml_lazy_reset_to_lazy(value block) {
    Tag_val(block) = Lazy_tag;
    return Val_unit;
}

PRIMITIVE value caml_lazy_update_to_forward(value block) {
    Tag_val(block) = Forward_tag;
    return Val_unit;
}

/* A recursive value is allocated as a dummy, and overwritten once its definition has a value. */

PRIMITIVE value caml_alloc_dummy(value size) { return block_of_units(Long_val(size), 0); }

PRIMITIVE value caml_alloc_dummy_float(value size) {
    return Long_val(size) ? block_of_units(Long_val(size), Double_array_tag) : Atom(0);
}

PRIMITIVE value caml_update_dummy(value dummy, value definition) {
    size_t size = Wosize_val(dummy);
    if (size == 0) return Val_unit;
    if (size != Wosize_val(definition) || Tag_val(definition) == Infix_tag)
        passlab_fail(2, "a recursive value does not have the size reserved for it");
    Tag_val(dummy) = Tag_val(definition);
    memcpy((void *)dummy, (void *)definition, size * sizeof(value));
    if (Tag_val(dummy) < No_scan_tag) passlab_wrote(dummy, 0, size);
    return Val_unit;
}

/* Objects and extension constructors draw their identities from one counter. */

PRIMITIVE value caml_fresh_oo_id(UNUSED value unit) {
    static intptr_t next_id;
    return Val_long(next_id++);
}

PRIMITIVE value caml_set_oo_id(value object) {
    Field(object, 1) = caml_fresh_oo_id(Val_unit);
    return object;
}

/* A method table holds a count, a mask, then pairs of closure and label, sorted by label. */
/* A label is mostly where it was last found, so the search is seldom needed. */
PRIMITIVE value caml_get_public_method(value object, value label) {
    static uint32_t last_found[1024];
    uint32_t *hint = &last_found[(uintptr_t)label / 2 % 1024];
    value table = Field(object, 0);
    const value *first = &Field(table, 2), *pairs = first;
    if (*hint < 2 * Long_val(Field(table, 0)) && first[*hint + 1] == label) return first[*hint];
    for (size_t count = Long_val(Field(table, 0)); count > 1;) {
        size_t half = count / 2;
        if (pairs[2 * half + 1] <= label) pairs += 2 * half;
        count -= half;
    }
    *hint = (uint32_t)(pairs - first);
    return pairs[1] == label ? pairs[0] : Val_unit;
}
