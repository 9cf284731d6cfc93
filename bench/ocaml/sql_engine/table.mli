(** Rows in the order of insertion, with indexes on some columns. *)

type row = Value.t array
type t

val create : columns:string list -> indexed:string list -> t
val columns : t -> string list
val insert : t -> row -> unit
val scan : t -> row Seq.t

val index : t -> string -> (Value.t -> row list) option
(** Looks rows up by a column, if that column is indexed. *)
