(** Compiles expressions to closures. A layout names the columns of the rows that they will see. *)

val position : string list -> string -> int
val on_row : string list -> Query.expr -> Table.row -> Value.t

val on_group : string list -> Query.expr -> Table.row list -> Value.t
(** Outside an aggregate, a column has the value that it has in the group's first row. *)

val all_hold : string list -> Query.expr list -> Table.row -> bool
val has_aggregate : Query.expr -> bool
