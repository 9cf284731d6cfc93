(** The contents of a cell. Arithmetic on [Null] gives [Null], which sorts first. *)

type t = Null | Int of int | Real of float | Text of string

val compare : t -> t -> int
val arithmetic : char -> t -> t -> t
val of_bool : bool -> t
val is_true : t -> bool
val to_string : t -> string
