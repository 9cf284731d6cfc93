(** Reads terms that end in full stops. *)

exception Syntax_error of string

type sentence = { term : Term.t; variables : (string * Term.t) list }

val sentences : string -> sentence list
