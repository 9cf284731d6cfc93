(** Clauses by name and arity. A clause is stored as a template with numbered variables. *)

type t
type clause

val create : unit -> t
val add : t -> Term.t -> unit
val find : t -> string -> int -> clause list option

val resolve : clause -> Term.t array -> Term.t option
(** The clause's body, if its head unifies with the arguments. *)
