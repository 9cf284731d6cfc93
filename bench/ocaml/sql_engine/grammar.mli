(** Parses one statement, with keywords in capitals. Raises [Query.Error]. *)

val statement : string -> Query.statement
