(** The infix operators. A higher priority binds more loosely. *)

type t = { priority : int; left : int; right : int }
(** [left] and [right] are the highest priorities that the operands may have. *)

val find : string -> t option
val argument_priority : int
val clause_priority : int
