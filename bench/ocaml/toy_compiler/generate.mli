(** Translates checked definitions to routines, in the same order. *)

val program : Syntax.definition list -> Machine.routine array
