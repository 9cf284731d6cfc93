(** Terms with mutable variables, and unification that a trail can undo. *)

type t = Atom of string | Int of int | Var of variable | Compound of string * t array
and variable = { id : int; mutable binding : t option }

val fresh : unit -> t

val deref : t -> t
(** Follows bindings to a term that is not a bound variable. *)

val of_list : t list -> t
val to_list : t -> t list

val copy : t -> t
(** The same term with new variables. Later bindings do not reach it. *)

val compare : t -> t -> int
(** The standard order: variables, numbers, atoms, then compound terms. *)

type mark

val mark : unit -> mark
val undo_to : mark -> unit

val unify : t -> t -> bool
(** On failure some bindings may remain, to be undone by the caller. *)
