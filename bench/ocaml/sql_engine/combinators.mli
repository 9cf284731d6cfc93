(** Backtracking parser combinators over characters. Every token skips the blanks after it. *)

type 'a t

val return : 'a -> 'a t
val ( let* ) : 'a t -> ('a -> 'b t) -> 'b t
val ( let+ ) : 'a t -> ('a -> 'b) -> 'b t
val ( *> ) : 'a t -> 'b t -> 'b t
val ( <* ) : 'a t -> 'b t -> 'a t
val ( <|> ) : 'a t -> 'a t -> 'a t
val fix : ('a t -> 'a t) -> 'a t

val token : (char -> bool) -> string t
(** The longest run of such characters, which must not be empty. *)

val literal : string -> string t
val one_of : string list -> string t
val separated : by:string -> 'a t -> 'a list t

val chain : 'a t -> ('a -> 'a -> 'a) t -> 'a t
(** Operands with left-associative operators between them. *)

val parse : 'a t -> string -> 'a option
