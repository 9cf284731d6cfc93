(** Runs statements. Tables are joined in the order written, through an index where one fits, and
    each condition is applied as soon as its columns are there. *)

val statement : (string * Table.t) list -> Query.statement -> Value.t list list
