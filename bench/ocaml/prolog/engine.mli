(** Depth-first resolution with success continuations. To fail is to return, and a cut is an
    exception that passes the alternatives by. *)

val first_solution : Database.t -> Term.t -> Term.t option
(** A copy of the goal as its first solution binds it. Raises [Builtins.Thrown]. *)

val inferences : unit -> int
