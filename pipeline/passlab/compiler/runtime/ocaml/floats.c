/* Float: the C library's mathematics under OCaml's names, and printing and parsing. */
#include <math.h>
#include <stdlib.h>

#include "values.h"

/* The standard library calls these in the C library directly. */
PRIMITIVE double acos(double);
PRIMITIVE double asin(double);
PRIMITIVE double atan(double);
PRIMITIVE double ceil(double);
PRIMITIVE double cos(double);
PRIMITIVE double cosh(double);
PRIMITIVE double exp(double);
PRIMITIVE double floor(double);
PRIMITIVE double log(double);
PRIMITIVE double log10(double);
PRIMITIVE double sin(double);
PRIMITIVE double sinh(double);
PRIMITIVE double sqrt(double);
PRIMITIVE double tan(double);
PRIMITIVE double tanh(double);
PRIMITIVE double atan2(double, double);
PRIMITIVE double fmod(double, double);
PRIMITIVE double pow(double, double);

PRIMITIVE double caml_acosh(double x) { return acosh(x); }
PRIMITIVE double caml_asinh(double x) { return asinh(x); }
PRIMITIVE double caml_atanh(double x) { return atanh(x); }
PRIMITIVE double caml_cbrt(double x) { return cbrt(x); }
PRIMITIVE double caml_erf(double x) { return erf(x); }
PRIMITIVE double caml_erfc(double x) { return erfc(x); }
PRIMITIVE double caml_exp2(double x) { return exp2(x); }
PRIMITIVE double caml_expm1(double x) { return expm1(x); }
PRIMITIVE double caml_log1p(double x) { return log1p(x); }
PRIMITIVE double caml_log2(double x) { return log2(x); }
PRIMITIVE double caml_round(double x) { return round(x); }
PRIMITIVE double caml_trunc(double x) { return trunc(x); }
PRIMITIVE double caml_copysign(double x, double y) { return copysign(x, y); }
PRIMITIVE double caml_hypot(double x, double y) { return hypot(x, y); }
PRIMITIVE double caml_nextafter(double x, double y) { return nextafter(x, y); }
PRIMITIVE double caml_fma(double x, double y, double z) { return fma(x, y, z); }
PRIMITIVE value caml_signbit(double x) { return Val_bool(signbit(x)); }

PRIMITIVE double caml_ldexp_float_unboxed(double x, intptr_t exponent) {
    return ldexp(x, (int)exponent);
}

/* The numbers are those of the constructors of Stdlib.fpclass. */
PRIMITIVE value caml_classify_float_unboxed(double x) {
    return Val_long(__builtin_fpclassify(4, 3, 0, 1, 2, x));
}

PRIMITIVE value caml_frexp_float(value box) {
    int exponent;
    value fraction = ml_box_float(frexp(Double_val(box), &exponent));
    PASSLAB_ROOTS(&fraction);
    return ML_BLOCK(0, fraction, Val_long(exponent));
}

PRIMITIVE value caml_modf_float(value box) {
    double integral;
    value fraction = ml_box_float(modf(Double_val(box), &integral)), whole = Val_unit;
    PASSLAB_ROOTS(&fraction, &whole);
    whole = ml_box_float(integral);
    return ML_BLOCK(0, fraction, whole);
}

PRIMITIVE value caml_format_float(value format, value box) {
    return ml_sprintf(String_val(format), Double_val(box));
}

/* Printf's %h. A negative precision asks for as many digits as it takes, in C as in OCaml. */
PRIMITIVE value caml_hexstring_of_float(value box, value precision, value style) {
    double x = Double_val(box);
    const char *plus = style == Val_long('+') ? "+" : style == Val_long(' ') ? " " : "";
    const char *sign = signbit(x) ? "-" : plus;
    if (!isfinite(x)) return ml_sprintf("%s%s", sign, isnan(x) ? "nan" : "infinity");
    return ml_sprintf("%s%.*a", sign, (int)Long_val(precision), fabs(x));
}

PRIMITIVE value caml_float_of_string(value string) {
    size_t length = ml_length(string), kept = 0;
    char *text = ml_resize(NULL, length + 1), *end;
    for (size_t i = 0; i < length; i++)
        if (String_val(string)[i] != '_') text[kept++] = String_val(string)[i];
    text[kept] = '\0';
    double number = strtod(text, &end);
    bool whole = kept > 0 && end == text + kept;
    free(text);
    return whole ? ml_box_float(number) : ml_failwith("float_of_string");
}
