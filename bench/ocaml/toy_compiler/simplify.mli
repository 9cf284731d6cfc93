(** Folds constants and removes code that cannot run. *)

val definition : Syntax.definition -> Syntax.definition
