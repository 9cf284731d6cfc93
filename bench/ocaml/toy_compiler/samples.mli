(** Source texts. In each, the first definition takes a size and returns a number. *)

val classics : (string * string) list
val faulty : string list

val generated : int -> string
(** A random program of that many functions. *)
