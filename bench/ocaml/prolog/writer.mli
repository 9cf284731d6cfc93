(** Writes terms with operators and list brackets, and with the fewest parentheses. *)

val to_string : Term.t -> string
