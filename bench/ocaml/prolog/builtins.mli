(** The predicates that succeed at most once, and the errors that they throw. *)

exception Thrown of Term.t

val throw_error : string -> Term.t -> 'a
val find : string -> int -> (Term.t array -> bool) option
