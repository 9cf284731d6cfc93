(** Recursive descent, with precedence climbing for operators. Raises [Syntax.Error]. *)

val program : Lexer.token list -> Syntax.definition list
