(** Checks scopes and types. Raises [Syntax.Error]. *)

val program : Syntax.definition list -> unit
