(** Splits source text into tokens. Comments run from [#] to the end of the line. *)

type token = Word of string | Digits of int | Sign of string

val tokenise : string -> token list
val describe : token -> string
